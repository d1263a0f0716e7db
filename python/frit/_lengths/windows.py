"""Strided parts of an array, whose starts and lengths may be traced."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from frit import _core
from frit._control import numbers
from frit._control.attempts import is_traced
from frit._control.raises import raise_if
from frit._core import Array, _regions
from frit._lengths.sizes import Length, Sizes, length_of


class Window(NamedTuple):
    """Along one axis of an array. Without a length it is one position, and the axis is dropped."""

    start: Any
    step: int
    length: Length | None


# It has no axis of the array's.
NEW_AXIS = Window(None, 1, Length(1, 1))


def whole(lengths: Sequence[Length]) -> tuple[Window, ...]:
    return tuple(Window(0, 1, length) for length in lengths)


def _from_front(position: Any, length: Any) -> Any:
    low, high = numbers.bounds(position)
    if low >= 0 or high < 0:
        return position if low >= 0 else position + length
    position = numbers.within(numbers.least(position, 2**62), -(2**63), 2**62)
    return numbers.select(position < 0, position + length, position)


def _integer(value: Any) -> Any:
    return numbers.as_int(value) if is_traced(value) else value.__index__()


def at(window: Window, index: Any) -> Window:
    assert window.length is not None
    length, position = window.length.value, _from_front(_integer(index), window.length.value)
    low, high = numbers.bounds(position)
    if low < 0 or high >= numbers.bounds(length)[0]:
        error = IndexError("index is out of bounds for an axis")
        if not is_traced(position) and not is_traced(length):
            raise error
        raise_if((position < 0) | (position >= length), error)
    position = numbers.within(position + 0, 0, max(window.length.bound - 1, 0))
    return Window(_moved(window, position), 1, None)


def _moved(window: Window, offset: Any) -> Any:
    distance = offset if window.step == 1 else offset * window.step
    return (
        distance if not is_traced(window.start) and window.start == 0 else window.start + distance
    )


def part(window: Window, given: slice) -> Window:
    """As Python takes a slice of a sequence."""
    assert window.length is not None
    step = 1 if given.step is None else given.step.__index__()
    if step == 0:
        raise ValueError("slice step cannot be zero")
    length = window.length.value
    first, last = (0, length) if step > 0 else (-1, length - 1)
    ends = [None if each is None else _integer(each) for each in (given.start, given.stop)]

    def clamped(end: Any, otherwise: Any) -> Any:
        if end is None:
            return otherwise
        return numbers.least(numbers.greatest(_from_front(end, length), first), last)

    start, stop = (
        clamped(ends[0], first if step > 0 else last),
        clamped(ends[1], last if step > 0 else first),
    )
    known = _regions.difference(stop, start)
    distance = (
        (stop if not is_traced(start) and start == 0 else stop - start) if known is None else known
    )
    distance = distance if step > 0 else -distance
    count = numbers.greatest(distance if abs(step) == 1 else (distance - 1) // abs(step) + 1, 0)
    written = None if ends[0] is None or ends[1] is None else _regions.difference(ends[1], ends[0])
    # If only one of the ends counts from the back, the slice is empty.
    is_nominal = written is not None and written * step > 0 and is_traced(count)
    if is_nominal and written is not None:
        count = numbers.within(count + 0, 0, len(range(0, written, step)))
    return Window(_moved(window, start), window.step * step, length_of(count, is_nominal))


def block(array: Array, windows: Sequence[Window], sizes: Sizes) -> Array:
    """A view of so many positions along each window. Past the array's end, it reads its last
    elements and writes nothing."""
    kept = [each for each in windows if each.length is not None]
    if new_axes := tuple(axis for axis, each in enumerate(kept) if each is NEW_AXIS):
        own = tuple(size for axis, size in enumerate(sizes) if axis not in new_axes)
        return _core.expand_dims(
            block(array, [x for x in windows if x is not NEW_AXIS], own), new_axes
        )
    remaining = iter(sizes)
    counts = [None if each.length is None else next(remaining) for each in windows]
    key: list[Any] = []
    for (start, step, _), count, length in zip(windows, counts, array.shape, strict=True):
        if is_traced(start) or not 0 <= start + step * max((count or 1) - 1, 0) < length:
            return _picked(array, windows, counts)
        stop = start + step * (count or 0)
        key.append(start if count is None else slice(start, None if stop < 0 else stop, step))
    return array[*key, ...]


def _picked(array: Array, windows: Sequence[Window], counts: list[int | None]) -> Array:
    rank = len(windows)
    while not is_traced(windows[rank - 1].start) and windows[rank - 1][:2] == (0, 1):
        if counts[rank - 1] != array.shape[rank - 1] or rank == 1:
            break
        rank -= 1
    axes = [axis for axis in range(rank) if counts[axis] is not None]
    shape = [counts[axis] or 0 for axis in axes]
    positions = []
    for axis, (start, step, _) in enumerate(windows[:rank]):
        position = _core.asarray(start, "int64")
        if axis in axes:
            place = axes.index(axis)
            offsets = _core.arange(shape[place]).reshape(
                shape[place], *[1] * (len(axes) - 1 - place)
            )
            position = position + (offsets if step == 1 else offsets * step)
        positions.append(_core.broadcast_to(position, shape))
    if array.size == 0:
        return _core.zeros([each for each in counts if each is not None], array.dtype)
    return _regions.picked_view(array, positions, axes, [windows[axis].step for axis in axes])
