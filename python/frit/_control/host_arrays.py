"""NumPy's arrays, where they meet traced values.

An array that the function makes is NumPy's own, until a traced value has to go into it. The
function is then traced again, with the expression that made it promoted to give one of frit's.
"""

import sys
import weakref
from typing import Any

import numpy as np

from frit import _core
from frit._control.attempts import (
    Retrace,
    RunTimeLength,
    Unrecordable,
    is_argument,
    is_traced,
    local,
)
from frit._control.leaves import is_numeric, root_of
from frit._control.rewriting import Site
from frit._core import _regions


def _references(value: object) -> int:
    return sys.getrefcount(value)


def _references_of_new(_: object, value: object) -> int:
    return _references(value)


_UNSHARED = _references_of_new(None, object())


def made(site: Site, value: Any) -> Any:
    attempt = local.attempt
    if type(value) is not np.ndarray or attempt is None or value.base is not None:
        return value
    if _references(value) > _UNSHARED or not is_numeric(value):
        return value
    if site in attempt.lessons.promoted:
        return _as_frits(value)
    known = attempt.host_arrays.get(id(value))
    if known is None or known[0]() is not value:
        attempt.host_arrays[id(value)] = weakref.ref(value), site
    return value


def _as_frits(array: np.ndarray) -> Any:
    """The program fills an array of one value itself, and need not keep a copy."""
    if array.size and array.itemsize <= 8 and array.flags.c_contiguous:
        bits = array.view(f"u{array.itemsize}")
        if bits.min() == bits.max():
            return _core.full(array.shape, array.flat[0].item(), array.dtype)
    if array.flags.c_contiguous and not array.reshape(-1).view(np.uint8).any():
        return _core.zeros(array.shape, array.dtype)
    return _core.array(array)


def promote(array: object) -> None:
    """Starts the trace again, if this is a NumPy array that the function has made."""
    attempt = local.attempt
    if attempt is None or type(array) is not np.ndarray:
        return
    root = root_of(array)
    reference, site = attempt.host_arrays.get(id(root), (None, None))
    if reference is not None and site is not None and reference() is root:
        attempt.unroll_if_short("it fills a small NumPy array")
        attempt.lessons.promoted.add(site)
        raise Retrace


def holds_traced(value: Any) -> bool:
    kind = type(value)
    if kind is slice:
        return holds_traced((value.start, value.stop))
    if kind is tuple or kind is list:
        return any(map(holds_traced, value))
    return is_traced(value) or isinstance(value, RunTimeLength)


def _needs_frit(key: Any) -> bool:
    """A number among `jit`'s arguments becomes static instead."""
    if type(key) is slice:
        return _needs_frit((key.start, key.stop))
    if type(key) is tuple:
        return any(map(_needs_frit, key))
    return holds_traced(key) and not (is_traced(key) and is_argument(key))


class _Array:
    def __init__(self, array: np.ndarray) -> None:
        self._array = array

    def __getitem__(self, key: Any) -> Any:
        array = self._array
        if not _needs_frit(key):
            return array[key]
        part = _core.asarray(array)[key]
        view = part.viewed() if isinstance(part, RunTimeLength) else part.base
        if view is not None:
            # A view of the copy would not see a write to the array, nor pass one on.
            promote(array)
            getattr(part, "memory", part)._freeze()
        return part

    def __setitem__(self, key: Any, value: Any) -> None:
        array, attempt = self._array, local.attempt
        if attempt is not None and attempt.aliases is not None:
            attempt.aliases.guard(root_of(array))
        if _needs_frit(key) or holds_traced(value):
            promote(array)
            if not (is_traced(value) and is_argument(value)):
                remedy = "Pass it as an argument, or make it with frit.asarray"
                raise Unrecordable("it writes a traced value to a NumPy array from outside", remedy)
        array[key] = value


class _Sequence:
    def __init__(self, items: Any) -> None:
        self._items = items

    def __getitem__(self, key: Any) -> Any:
        items = self._items
        is_position = is_traced(key) and key.ndim == 0 and _needs_frit(key)
        if is_position and set(map(type, items)) in ({bool}, {int}, {float}, {complex}):
            return _regions.value(_core.asarray(items)[key], True)
        return items[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._items[key] = value

    def __delitem__(self, key: Any) -> None:
        del self._items[key]


def indexed(value: Any) -> Any:
    """What a subscript is applied to."""
    kind = type(value)
    if kind is np.ndarray and value.dtype.kind in "biufc":
        return _Array(value)
    return _Sequence(value) if kind is list or kind is tuple else value
