"""NumPy's dispatch protocols: frit's function where it has one, or else NumPy's on a host copy."""

import functools
import importlib
import sys
from collections.abc import Callable, Collection
from types import FrameType
from typing import Any

import numpy as np

import frit
from frit import _labels, _parameters, _views
from frit._core import Array, TracerError, _find_ufunc, asarray, stop_gradient

_UFUNC_OPTIONS = {"out", "dtype", "where", "casting", "order", "subok"}
_UFUNC_METHODS = {"reduce", "accumulate", "outer", "at"}
_KNOWN_TYPES = frozenset({Array, *Array.__subclasses__(), np.ndarray})
_LIKE = {np.array, np.asarray}
_AT_LEAST = {np.atleast_1d, np.atleast_2d, np.atleast_3d}

# NumPy's functions that update their first argument, with its name.
_UPDATING: dict[Any, str] = {
    np.copyto: "dst",
    np.fill_diagonal: "a",
    np.place: "arr",
    np.put: "a",
    np.put_along_axis: "arr",
    np.putmask: "a",
}


def array_ufunc(ufunc: Any, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    operands = inputs + options.get("out", ())
    if any(map(_has_own_dispatch, operands)):
        return NotImplemented
    _promote(operands[:1] if method == "at" else options.get("out", ()), inputs)
    if method == "at":
        operands = (inputs[0], *inputs[2:])
    if all(map(_is_operand, operands)) and _parameters.is_dtype(options.get("dtype")):
        name = ufunc.__name__
        own = _find_ufunc(name)
        if own is not None and method == "__call__" and options.keys() <= _UFUNC_OPTIONS:
            return own(*inputs, **options)
        if own is not None and method in _UFUNC_METHODS:
            return getattr(own, method)(*inputs, **options)
        # Those with core axes or two results are plain functions in frit.
        if (
            own is None
            and method == "__call__"
            and name in vars(frit)
            and vars(np).get(name) is ufunc
        ):
            result = _parameters.call_if_possible(vars(frit)[name], inputs, options)
            if result is not NotImplemented:
                return result
    function = ufunc if method == "__call__" else getattr(ufunc, method)
    return on_host(function, inputs, options, inputs[0] if method == "at" else None)


def array_function(
    _: Array,
    function: Callable[..., Any],
    types: Collection[type],
    arguments: tuple[Any, ...],
    options: dict[str, Any],
) -> Any:
    # frit's functions keep or refuse a mask, where most of NumPy's would drop it.
    is_known = _KNOWN_TYPES.issuperset(types) or set(types) <= _KNOWN_TYPES | {np.ma.MaskedArray}
    if not is_known and not all(issubclass(each, Array | np.ndarray) for each in types):
        return NotImplemented
    if function in _LIKE and "dask.array" in sys.modules:
        # Dask passes `like=` a chunk before it looks its type up, as for a percentile.
        importlib.import_module("frit.dask")
    if function in _AT_LEAST and _is_for_scipy(arguments, sys._getframe().f_back):
        return function(*(np.array(x) if isinstance(x, Array) else x for x in arguments))
    target = None
    if function in _UPDATING:
        target = arguments[0] if arguments else options[_UPDATING[function]]
    _promote((target, options.get("out")), arguments)
    own = _counterpart(function)
    if own is not None and is_known and not isinstance(target, np.ndarray):
        # frit has no subclasses for `subok` to keep.
        wanted = (
            {k: v for k, v in options.items() if k != "subok"} if "subok" in options else options
        )
        result = _parameters.call_if_possible(own, arguments, wanted)
        if result is not NotImplemented:
            return result
    return on_host(function, arguments, options, target)


def _promote(targets: tuple[Any, ...], operands: tuple[Any, ...]) -> None:
    """A NumPy array that a traced function has made becomes frit's, to take a traced result."""
    for target in targets:
        if type(target) is np.ndarray and any(
            isinstance(x, Array) and x._is_abstract for x in operands
        ):
            importlib.import_module("frit._control.host_arrays").promote(target)


def _is_for_scipy(arguments: tuple[Any, ...], caller: FrameType | None) -> bool:
    """SciPy calls `atleast_1d` on what a callback returns, and gives that to compiled code."""
    module = str(caller.f_globals.get("__name__")) if caller is not None else ""
    return module.startswith("scipy.") and not any(
        x._is_abstract or x._is_followed for x in arguments if isinstance(x, Array)
    )


def on_host(
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    options: dict[str, Any],
    target: Any = None,
) -> Any:
    """Call a NumPy function on host arrays. What it writes to `target` or `out` is copied back."""
    out = options.get("out")
    outputs = (target, *out) if isinstance(out, tuple) else (target, out)
    written = [
        (each, np.array(_read(function, each))) for each in outputs if isinstance(each, Array)
    ]
    # Results that are arguments must stay the objects that the caller passed.
    originals: dict[int, Any] = {id(copy): each for each, copy in written}
    originals |= {id(each): each for each in (*outputs, *arguments) if isinstance(each, np.ndarray)}
    copies = {id(each): copy for each, copy in written}
    followed: list[Array] = []
    lent: list[tuple[Any, Array]] = []  # Kept alive, so that no other object gets the same id.

    def to_host(value: Any) -> Any:
        if not isinstance(value, Array):
            return value
        if value._is_followed and value.dtype.kind in "fc":
            followed.append(value)
        if id(value) in copies:
            return copies[id(value)]
        host = _read(function, value)
        if value._is_scalar:
            return host[()]
        lent.append((host, value))
        originals[id(host)] = value
        return host

    def from_host(value: Any) -> Any:
        if id(value) in originals:
            return originals[id(value)]
        if type(value) is not np.ndarray or not _parameters.is_array(value):
            return value
        if not value.dtype.isnative:
            return value
        if value.flags.writeable:
            return asarray(value)
        # A read-only result views an argument. A write to a copy of it would be lost in silence.
        view = _views.view_like(value, lent)
        return value if view is None else view

    host_options = {name: _map_nested(to_host, value) for name, value in options.items()}
    result = function(*_map_nested(to_host, arguments), **host_options)
    if followed:
        _refuse_floats(function, [result, *copies.values()])
    for each, copy in written:
        each[...] = copy
    return _map_nested(from_host, result)


def _name_of(function: Any) -> str:
    owner = getattr(function, "__self__", None)
    if isinstance(owner, np.ufunc):
        return f"{owner.__name__}.{function.__name__}"
    return str(function.__name__)


def _read(function: Callable[..., Any], array: Array) -> Any:
    try:
        return np.asarray(stop_gradient(array) if array._is_followed else array)
    except TracerError:
        if not array._is_abstract:
            raise
    is_partial = getattr(function, "__name__", None) in vars(frit)
    raise TracerError(
        f"{_name_of(function)}: NumPy runs this on a host copy"
        f"{', since frit lacks an option or a dtype of this call' if is_partial else ''}, so it "
        f"cannot take a traced {array.dtype} array of shape {array.shape}. Call it outside the "
        "traced function and pass the result in, or write it with frit's own functions"
    )


def _refuse_floats(function: Callable[..., Any], results: list[Any]) -> None:
    """Positions and counts have no derivative, but that of a float would be lost."""

    def check(value: Any) -> None:
        is_numeric = isinstance(value, np.ndarray | np.generic | float)
        if is_numeric and np.result_type(value).kind in "fc":
            raise TracerError(
                f"{_name_of(function)}: NumPy runs this on a host copy, so it has no derivative. "
                "Use frit's own functions, or pass frit.stop_gradient(x) to treat x as a constant"
            )

    _map_nested(check, results)


@functools.cache
def _counterpart(function: Callable[..., Any]) -> Any:
    modules = {"numpy": frit, "numpy.lib.stride_tricks": frit, "numpy.linalg": frit.linalg}
    module = frit.fft if function.__module__ == "numpy.fft" else modules.get(function.__module__)
    own = None if module is None else vars(module).get(function.__name__)
    return None if own is function else own


def _map_nested(convert: Callable[[Any], Any], value: Any) -> Any:
    if not isinstance(value, list | tuple):
        return convert(value)
    items = [_map_nested(convert, item) for item in value]
    return getattr(value, "_make", tuple if isinstance(value, tuple) else list)(items)


def _has_own_dispatch(value: Any) -> bool:
    default = np.ndarray.__array_ufunc__
    handler = getattr(type(value), "__array_ufunc__", default)
    # pandas has it too, but leaves to frit whatever has a frit array in it.
    return not isinstance(value, Array) and handler is not default and not _labels.is_table(value)


def _is_operand(value: Any) -> bool:
    """A subclass of NumPy's array is left to NumPy."""
    if isinstance(value, np.ndarray) and type(value) is not np.ndarray:
        return False
    return _parameters.is_array(value)
