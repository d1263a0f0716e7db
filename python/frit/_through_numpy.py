"""What NumPy carries out on a host copy: reading and writing files, and whatever frit lacks.

These evaluate their arguments at the call, and so cannot be traced.
"""

import functools
import importlib
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from frit._core import Array
from frit._dispatch import on_host
from frit._hand_over import check_borrowed_call

__all__ = [
    "fromiter",
    "genfromtxt",
    "load",
    "loadtxt",
    "save",
    "savetxt",
    "savez",
    "savez_compressed",
]

# frit's own, which are imported at their first use.
_LAZY_MODULES = {"fft", "integrate", "ndimage", "nn", "optimize", "signal", "sparse", "testing"}
# They describe NumPy's own installation.
_NOT_LENT = {"core", "f2py", "get_include", "info", "show_config", "show_runtime", "test"}


@functools.cache
def _through_numpy(name: str, source: ModuleType = np) -> Callable[..., Any]:
    function = getattr(source, name)

    def call(*arguments: Any, **options: Any) -> Any:
        result = on_host(function, arguments, options)
        check_borrowed_call(name, arguments, options, result)
        return result

    call.__name__ = call.__qualname__ = name
    call.__module__ = source.__name__.replace("numpy", "frit")
    call.__doc__ = f"{source.__name__}.{name}, which NumPy runs on a host copy."
    call.__wrapped__ = function  # type: ignore[attr-defined]
    return call


fromiter = _through_numpy("fromiter")
load = _through_numpy("load")
loadtxt = _through_numpy("loadtxt")
save = _through_numpy("save")
savetxt = _through_numpy("savetxt")
savez = _through_numpy("savez")
genfromtxt = _through_numpy("genfromtxt")
savez_compressed = _through_numpy("savez_compressed")


def to_file(array: Array, *arguments: Any, **options: Any) -> None:
    np.asarray(array).tofile(*arguments, **options)


def borrow_name(name: str, source: ModuleType = np) -> Any:
    """The `__getattr__` of frit's counterpart to `source`, for the names that it lacks."""
    if source is np and name == "bfloat16":
        return importlib.import_module("ml_dtypes").bfloat16
    if source is np and name in _LAZY_MODULES:
        return importlib.import_module(f"frit.{name}")
    if name not in source.__all__ or name in _NOT_LENT:
        module = source.__name__.replace("numpy", "frit")
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    value = getattr(source, name)
    # Ufuncs, and the functions of other submodules, find their way back through NumPy's dispatch.
    is_function = inspect.isfunction(inspect.unwrap(value)) or inspect.isbuiltin(value)
    return _through_numpy(name, source) if is_function else value
