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
    current,
    is_argument,
    is_traced,
    local,
)
from frit._control.leaves import is_numeric, kind_of, root_of
from frit._control.rewriting import Site
from frit._core import Array, _regions


def _references(value: object) -> int:
    return sys.getrefcount(value)


def _references_of_new(_: object, value: object) -> int:
    return _references(value)


def _references_of_base(view: np.ndarray) -> int:
    return sys.getrefcount(view.base)


def _references_of_items(items: Any) -> list[int]:
    return list(map(sys.getrefcount, items))


# The counts of an object that nothing else refers to.
_NEW = _references_of_new(None, object())
_NEW_BASE = _references_of_base(np.zeros(1)[:])
_NEW_ITEMS = _references_of_items([object()])


def made(site: Site, value: Any) -> Any:
    """The value of an expression that may have made NumPy arrays."""
    kind = type(value)
    if kind not in (np.ndarray, tuple) or local.attempt is None or _references(value) > _NEW:
        return value
    if kind is np.ndarray:
        return _noted(site, value)
    are_new = value and _references_of_items(value) == _NEW_ITEMS * len(value)
    if are_new and all(type(each) is np.ndarray for each in value):
        return tuple(_noted(site, each) for each in value)
    return value


def _noted(site: Site, array: np.ndarray) -> Any:
    base, attempt = array.base is None or type(array.base) is np.ndarray, current()
    if not base or not is_numeric(array) or not array.flags.writeable:
        return array
    if array.base is not None and (
        array.base.base is not None or _references_of_base(array) > _NEW_BASE
    ):
        return array
    if site in attempt.lessons.promoted:
        own = _as_frits(array)
        attempt.promoted[id(own)] = weakref.ref(own)
        return own
    root = root_of(array)
    known = attempt.host_arrays.get(id(root))
    if known is None or known[0]() is not root:
        attempt.host_arrays[id(root)] = weakref.ref(root), site
    return array


def is_promoted(value: Any) -> bool:
    """Whether it is, or is a view of, an array that the function takes for NumPy's."""
    if type(value) is not Array or local.attempt is None:
        return False
    root = root_of(value)
    reference = local.attempt.promoted.get(id(root))
    return reference is not None and reference() is root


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
        array = self._array
        if _needs_frit(key) or holds_traced(value):
            promote(array)
            if not (is_traced(value) and is_argument(value)):
                remedy = "Pass it as an argument, or make it with frit.asarray"
                raise Unrecordable("it writes a traced value to a NumPy array from outside", remedy)
        array[key] = value


class _Flat:
    def __init__(self, flat: Any) -> None:
        self._flat, self._vector = flat, _Array(flat.base.reshape(-1))

    def __getitem__(self, key: Any) -> Any:
        return (self._vector if _needs_frit(key) else self._flat)[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        (self._vector if holds_traced((key, value)) else self._flat)[key] = value


def _look_up(items: Any, position: Array) -> Any:
    """For numbers of one type, or short rows of them. A row is a tuple, since it is a copy."""
    if items and all(
        type(row) in (tuple, list) and len(row) == len(items[0]) <= 16 for row in items
    ):
        columns = tuple(_look_up(column, position) for column in zip(*items, strict=True))
        return None if any(each is None for each in columns) else columns
    kinds = {kind_of(x) if is_numeric(x) else None for x in items}
    if len(kinds) != 1 or (kind := kinds.pop()) is None or kind.shape:
        return None
    ints = [each for each in items if type(each) is int]
    is_signed = min(ints, default=0) >= -(2**63) and max(ints, default=0) < 2**63
    if not is_signed and not (len(ints) == len(items) and min(ints) >= 0 and max(ints) < 2**64):
        return None
    table = _core.asarray(items, kind.dtype if is_signed else np.uint64)
    return _regions.value(table[position], kind.is_weak)


class _Sequence:
    def __init__(self, items: Any) -> None:
        self._items = items

    def __getitem__(self, key: Any) -> Any:
        items = self._items
        is_position = is_traced(key) and key.ndim == 0 and _needs_frit(key)
        if is_position and (found := _look_up(items, key)) is not None:
            return found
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
    if kind is np.flatiter and value.base.flags.c_contiguous and is_numeric(value.base):
        return _Flat(value)
    return _Sequence(value) if kind is list or kind is tuple else value
