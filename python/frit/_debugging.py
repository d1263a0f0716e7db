"""Finding where a NaN comes from."""

import contextlib
import functools
import linecache
import os
import sys
from collections.abc import Iterator
from types import FrameType

import numpy as np

from frit import _core

__all__ = ["debug_nans"]

_PACKAGE = os.path.dirname(__file__) + os.sep
_LIBRARIES = _PACKAGE, os.path.dirname(np.__file__) + os.sep


@functools.lru_cache
def _is_library(file: str) -> bool:
    return file.startswith(_LIBRARIES) and not file.startswith(_PACKAGE + "examples")


def _running_line() -> str:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and _is_library(frame.f_code.co_filename):
        frame = frame.f_back
    if frame is None:
        return "inside frit"
    file, line = frame.f_code.co_filename, frame.f_lineno
    source = linecache.getline(file, line, frame.f_globals).strip()
    place = f"at {file}:{line}, in {frame.f_code.co_name}\n    {source}".rstrip()
    # A file's name need not be UTF-8.
    return place.encode(errors="backslashreplace").decode()


@contextlib.contextmanager
def debug_nans(enabled: bool = True) -> Iterator[None]:
    """Within it, a NaN in a result or a gradient is a FloatingPointError.

    The error names the operation that made the first NaN, and its line. `jit` and `grad` raise it
    at once, and other results when they are read. A NaN that `where` leaves out is no error.
    """
    before = _core._exchange_locator(_running_line if enabled else None)
    try:
        yield
    finally:
        _core._exchange_locator(before)
