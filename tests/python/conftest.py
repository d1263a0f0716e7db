import contextlib
import os
import tempfile

import pytest

# Set before frit is imported, and inherited by the processes that tests start.
_cache = tempfile.TemporaryDirectory(prefix="frit-cache-")
os.environ["FRIT_CACHE_DIR"] = _cache.name

import frit  # noqa: E402


def pytest_unconfigure():
    _cache.cleanup()


@pytest.fixture(params=["reference", "compiled"])
def engine(request):
    """Runs a test once under each engine."""
    frit.set_engine(request.param)
    return request.param


@pytest.fixture(autouse=True)
def _restore_settings():
    with contextlib.ExitStack() as restore:
        restore.callback(frit.set_engine, frit.engine())
        restore.callback(frit.set_num_threads, frit.num_threads())
        restore.callback(frit.set_vector_bytes, frit.vector_bytes())
        yield
    # A later test may count compiles.
    frit.wait_for_compiles()
