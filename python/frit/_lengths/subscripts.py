"""Subscripts with a traced mask or a traced bound, and those of an array with a run-time length."""

from typing import Any

import numpy as np

from frit import _core
from frit._control import numbers
from frit._control.attempts import is_argument, is_traced, local
from frit._control.raises import raise_if
from frit._core import Array, TracerError, _regions
from frit._lengths import sizes, windows
from frit._lengths.sizes import Length, Sizes
from frit._lengths.varying import Selected, Varying, operand


def _entries(key: Any) -> tuple[Any, ...]:
    return key if type(key) is tuple else (key,)


def _is_mask(entry: Any) -> bool:
    return is_traced(entry) and entry.dtype == bool and entry.ndim > 0


def _is_basic(entry: Any) -> bool:
    if entry is None or entry is ... or type(entry) in (slice, int):
        return True
    return isinstance(entry, Array | np.integer) and entry.ndim == 0 and entry.dtype.kind in "iu"


def _has_traced_bounds(entries: tuple[Any, ...]) -> bool:
    """A number among `jit`'s arguments becomes static instead."""
    ends = (end for each in entries if type(each) is slice for end in (each.start, each.stop))
    return any(is_traced(end) and not is_argument(end) for end in ends)


def _whole(array: Array) -> Varying:
    return Varying(array, windows.whole([Length(each, each) for each in array.shape]))


def select(array: Array, key: Any) -> Any:
    entries = _entries(key)
    is_own = _has_traced_bounds(entries) or any(
        _is_mask(x) or isinstance(x, Varying) for x in entries
    )
    return part_of(_whole(array), key) if is_own and local.attempt is not None else NotImplemented


def assign(array: Array, key: Any, value: Any) -> bool:
    """Returns whether the assignment involves a run-time length, and so has been made."""
    entries = _entries(key)
    is_own = _has_traced_bounds(entries) or any(isinstance(x, Varying) for x in (*entries, value))
    is_own = is_own or (any(map(_is_mask, entries)) and np.size(value) != 1)
    if is_own and local.attempt is not None:
        write_part(_whole(array), key, value)
    return is_own and local.attempt is not None


def _basic(array: Varying, entries: tuple[Any, ...], key: Any) -> Any:
    named = sum(each is not None and each is not ... for each in entries)
    if named > array.ndim:
        raise IndexError(f"too many indices for an array with {array.ndim} axes")
    place = next((i for i, each in enumerate(entries) if each is ...), len(entries))
    pending = [*entries[:place], *[slice(None)] * (array.ndim - named), *entries[place + 1 :]]
    array = array.with_real_axes()
    parts = []
    for window in [*array.windows, None]:
        while pending and pending[0] is None:
            parts.append(windows.NEW_AXIS)
            pending.pop(0)
        if window is not None and window.length is not None:
            entry = pending.pop(0)
            is_whole = type(entry) is slice and entry.start is entry.stop is entry.step is None
            take = windows.part if type(entry) is slice else windows.at
            window = window if is_whole else take(window, entry)
        parts += [] if window is None else [window]
    return Varying(array.memory, parts, key)


def _settled(view: Varying) -> Any:
    if any(each.varies for each in view.lengths):
        return view
    part = windows.block(view.memory, view.windows, view.shape)
    return part if view.ndim else _regions.value(part, False)


def _split(array: Varying, entries: tuple[Any, ...]) -> tuple[Any, Varying]:
    """The one array among the indices, and what the others leave. It comes first in that."""
    index, *rest = entries
    while (
        _is_basic(index)
        and rest
        and type(index) is not slice
        and index is not None
        and index is not ...
    ):
        array, (index, *rest) = _basic(array, (index,), None), rest
    if _is_basic(index) or not all(map(_is_basic, rest)):
        raise TracerError(
            "index: beside a length that is known only when the function runs, a subscript can "
            "have one array, with only integers before it"
        )
    index = index if isinstance(index, Varying | Array) else _core.asarray(index)
    covered = index.ndim if index.dtype == bool else 1
    return index, _basic(array, (*[slice(None)] * covered, *rest), None)


def _under_mask(array: Varying, mask: Any) -> tuple[Array, Array]:
    """The elements and the mask, each with one axis for all of those that the mask covers."""
    own, block = operand(mask)
    try:
        lengths = tuple(map(_equal, array.lengths[: len(own)], own))
    except ValueError:
        raise IndexError("index: a boolean mask does not match the axes of the array") from None
    bounds = tuple(each.bound for each in (*lengths, *array.lengths[len(own) :]))
    flags = _core.logical_and(block(bounds[: len(own)]), sizes.live(lengths, bounds[: len(own)]))
    return array.now()(bounds).reshape(flags.size, *bounds[len(own) :]), flags.reshape(-1)


def _equal(first: Length, second: Length) -> Length:
    if not first.varies and not second.varies and first.value != second.value:
        raise ValueError
    return sizes.agree(first, second)


def selection(values: Array, mask: Array, others: tuple[Length, ...]) -> Any:
    """`values[mask]`, which is compacted only if something needs it so."""
    count = numbers.within(_core.count_nonzero(mask), 0, mask.size)
    order = _core.zeros(mask.size + 1, np.int64)
    slots = _core.where(mask, _core.cumsum(mask) - 1, mask.size)
    _regions.picked_view(order, [slots], [0], [1])[...] = _core.arange(mask.size)

    def block(chosen: Sizes) -> Array:
        rows = _regions.picked_view(values, [order[: chosen[0]]], [0], [1])
        return rows[:, *map(slice, chosen[1:])]

    if mask.size == 0:
        return values
    return Varying.computed((Length(count, mask.size), *others), block, Selected(values, mask))


def _positions(index: Any, length: Length) -> tuple[tuple[Length, ...], Any]:
    if index.dtype.kind not in "iu":
        raise IndexError("arrays used as indices must be of integer (or boolean) type")
    outside = ((index < -length.value) | (index >= length.value)).any()
    raise_if(outside, IndexError("index is out of bounds for an axis"))
    lengths, block = operand(index)

    def positions(chosen: Sizes) -> Any:
        given = block(chosen).astype(np.int64)
        return _core.where(given < 0, given + length.value, given)

    return lengths, positions


def _bounds(array: Varying) -> Sizes:
    return tuple(each.bound for each in array.lengths)


def part_of(array: Varying, key: Any) -> Any:
    entries = _entries(key)
    if all(map(_is_basic, entries)):
        return _settled(_basic(array, entries, key))
    index, array = _split(array, entries)
    if index.dtype == bool:
        return selection(*_under_mask(array, index), array.lengths[index.ndim :])
    lengths, positions = _positions(index, array.lengths[0])
    source, rank = array.now(), len(lengths)

    def block(chosen: Sizes) -> Array:
        rows = source((array.lengths[0].bound, *chosen[rank:]))
        return _regions.picked_view(rows, [positions(chosen[:rank])], [0] * rank, [1] * rank)

    return Varying.computed((*lengths, *array.lengths[1:]), block)


def write_part(array: Varying, key: Any, value: Any) -> None:
    entries = _entries(key)
    if all(map(_is_basic, entries)):
        is_update = isinstance(value, Varying) and value.key is key
        if not (is_update and _regions.same_value(value.memory, array.memory)):
            _basic(array, entries, key).write(value)
        return
    index, array = _split(array, entries)
    if index.dtype == bool:
        _write_under_mask(array, index, value)
        return
    lengths, positions = _positions(index, array.lengths[0])
    if array.ndim > 1:
        array._refuse()
    own, block = operand(value)
    common = sizes.broadcast([lengths, own])

    def write(chosen: Sizes) -> None:
        places = _core.where(sizes.live(common, chosen), positions(chosen), -1)
        vector = windows.block(array.memory, array.windows, _bounds(array))
        target = _regions.picked_view(vector, [places], [0] * len(chosen), [1] * len(chosen))
        target[...] = block(chosen if own else ())

    sizes.in_blocks(common, write)


def _write_under_mask(array: Varying, index: Any, value: Any) -> None:
    old, mask = _under_mask(array, index)
    selected = value.selected if isinstance(value, Varying) else None
    lengths, block = operand(value)
    if selected is not None and _regions.same_value(selected.mask, mask):
        new = selected.values
    elif len(lengths) < old.ndim or lengths[0].is_one:
        new = block(tuple(each.bound for each in lengths))
    else:
        sizes.agree(
            lengths[0], Length(numbers.within(_core.count_nonzero(mask), 0, mask.size), mask.size)
        )
        rows = block(tuple(each.bound for each in lengths))
        new = _regions.picked_view(rows, [_core.cumsum(mask) - 1], [0], [1]) if len(rows) else old
    converted = _core.asarray(new).astype(array.dtype)
    merged = _core.where(mask.reshape(-1, *[1] * (old.ndim - 1)), converted, old)
    covered = [
        min(x.bound, y.bound) for x, y in zip(array.lengths, operand(index)[0], strict=False)
    ]
    chosen = (*covered, *_bounds(array)[len(covered) :])
    target = windows.block(array.memory, array.windows, chosen)
    target[...] = _core.where(sizes.live(array.lengths, chosen), merged.reshape(chosen), target)
