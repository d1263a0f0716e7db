"""NumPy's functions and methods, where NumPy would not offer them to a traced argument."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import frit
from frit import _core, _lengths
from frit._control.attempts import is_argument, is_traced
from frit._control.host_arrays import holds_traced, is_promoted, promote

Function = Callable[..., Any]

_CONVERSIONS = {"array", "asanyarray", "asarray", "ascontiguousarray"}
_UNDISPATCHED = {*_CONVERSIONS, "arange", "full"}
_UPDATING = {"fill", "partition", "put", "sort"}


def _has_data(value: Any) -> bool:
    """An int among `jit`'s arguments, as in a shape, is no reason to leave NumPy."""
    if type(value) in (list, tuple):
        return any(map(_has_data, value))
    is_size = is_traced(value) and value.dtype.kind in "iu" and is_argument(value)
    return holds_traced(value) and not is_size


def call_method(method: Any, /, *arguments: Any, **options: Any) -> Any:
    if not _has_data(arguments):
        return method(*arguments, **options)
    if method.__name__ in _UPDATING:
        promote(method.__self__)
        return method(*arguments, **options)
    return getattr(_core.asarray(method.__self__), method.__name__)(*arguments, **options)


def _call(plain: Function, name: str, /, *arguments: Any, **options: Any) -> Any:
    result = _lengths.create(name, arguments, options)
    if result is not NotImplemented:
        return result
    if name in _CONVERSIONS and arguments and is_promoted(arguments[0]):
        return getattr(frit, name)(*arguments, **options)
    given = *arguments, *options.values()
    if _has_data([x for x in given if name in _UNDISPATCHED or type(x) in (list, tuple)]):
        return getattr(frit, name)(*arguments, **options)
    # If the array is promoted, zeros show that it has nothing to keep.
    return (np.zeros if plain is np.empty else plain)(*arguments, **options)


def _call_frits(own: Function, name: str, /, *arguments: Any, **options: Any) -> Any:
    result = _lengths.create(name, arguments, options)
    return own(*arguments, **options) if result is NotImplemented else result


def replacements() -> Iterator[tuple[Function, Function]]:
    for name in vars(frit).keys() & set(np.__all__):
        plain, own = vars(np).get(name), vars(frit)[name]
        if callable(plain) and not isinstance(plain, type | np.ufunc) and own is not plain:
            yield plain, functools.partial(_call, plain, name)
    for name in _lengths.CREATORS:
        yield vars(frit)[name], functools.partial(_call_frits, vars(frit)[name], name)
