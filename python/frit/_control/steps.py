"""What a `for` can count its way through: ranges, arrays, and what the built-ins make of them."""

import builtins
import itertools
import math
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from frit import _lengths
from frit._control import numbers
from frit._control.attempts import current, is_argument, is_traced, make_static
from frit._control.host_arrays import indexed
from frit._control.leaves import is_mutable, is_numeric
from frit._control.raises import raise_if
from frit._core import _regions

ENDLESS = sys.maxsize


class Steps:
    """`item(counter)` for each counter from `lower` up to `upper`. Any of those may be traced."""

    def __init__(self, lower: Any, upper: Any, item: Callable[[Any], Any]) -> None:
        self.lower, self.upper, self.item = lower, upper, item

    def __iter__(self) -> Iterator[Any]:
        return map(self.item, range(self.lower, self.upper))

    @property
    def count(self) -> Any:
        return numbers.greatest(self.upper - self.lower, 0)

    def at(self, position: Any) -> Any:
        is_from_zero = not is_traced(self.lower) and self.lower == 0
        return self.item(position if is_from_zero else self.lower + position)


class Finite:
    """An iterator that only goes over collections, so that taking too many items does no harm."""

    def __init__(self, items: Iterator[Any]) -> None:
        self._items = items

    def __iter__(self) -> Iterator[Any]:
        return self._items


def is_finite(iterable: Any) -> bool:
    if type(iterable) is Steps:
        return bool(is_traced(iterable.upper) or iterable.upper != ENDLESS)
    is_collection = hasattr(iterable, "__len__") and not hasattr(iterable, "__next__")
    return is_collection or type(iterable) is Finite


def _over(items: Iterator[Any], *sources: Any) -> Any:
    return Finite(items) if all(map(is_finite, sources)) else items


def steps_of(iterable: Any) -> Steps | None:
    if type(iterable) is Steps:
        return iterable
    if type(iterable) is range:
        return _range(iterable.start, iterable.stop, iterable.step)
    if isinstance(iterable, _lengths.Varying):
        return Steps(0, iterable.shape[0], iterable.__getitem__)
    if is_mutable(iterable) and is_numeric(iterable) and iterable.ndim > 0:
        return Steps(0, len(iterable), lambda position: indexed(iterable)[position])
    return None


def maker_for(function: Any) -> Callable[..., Any] | None:
    """What gives steps in the place of `range`, `zip` or one of their like."""
    if getattr(function, "__name__", None) == "prange" and "numba" in function.__module__:
        return _range
    return next((own for known, own in _OWN if known is function), None)


def _bound(value: Any) -> Any:
    if not is_traced(value):
        return operator.index(value)
    if value.ndim != 0 or value.dtype.kind not in "iu":
        raise TypeError(f"range: needs integers, not a {value.dtype} array of shape {value.shape}")
    lessons = current().lessons
    if lessons.wants_exact_bounds and is_argument(value):
        lessons.has_exact_bounds = True
        make_static(value)
    return numbers.as_int(value)


def _range(first: Any, stop: Any = None, step: Any = 1, /) -> Steps:
    start, stop, step = map(_bound, (0, first, step) if stop is None else (first, stop, step))
    if not any(map(is_traced, (start, stop, step))):
        plain = range(start, stop, step)
        if step != 1:
            return Steps(0, len(plain), lambda position: start + step * position)
    if not is_traced(step) and step == 1:
        return _unit_range(start, stop)
    low, high = numbers.bounds(step)
    if low <= 0 <= high:
        raise_if(step == 0, ValueError("range() arg 3 must not be zero"))
        step = numbers.select(step == 0, 1, step)
    sign = 1 if low > 0 else -1 if high < 0 else numbers.select(step > 0, 1, -1)
    known = _regions.difference(stop, start)
    distance = stop - start if known is None else known
    count = numbers.greatest((distance * sign - 1) // (step * sign) + 1, 0)
    (first_low, first_high), (last_low, last_high) = numbers.bounds(start), numbers.bounds(stop)
    least = first_low if low > 0 else last_low + 1 if high < 0 else min(first_low, last_low)
    most = last_high - 1 if low > 0 else first_high if high < 0 else max(first_high, last_high)
    return Steps(0, count, lambda k: numbers.within(start + step * k, least, max(least, most)))


def _unit_range(start: Any, stop: Any) -> Steps:
    if is_traced(start) and (known := _regions.difference(stop, start)) is not None:
        return Steps(0, max(known, 0), lambda position: start + position)
    return Steps(start, stop, lambda counter: counter)


def _enumerate(iterable: Any, start: Any = 0) -> Any:
    steps = steps_of(iterable)
    if steps is None:
        return _over(enumerate(iterable, start), iterable)
    first = _bound(start)
    return Steps(0, steps.count, lambda position: (first + position, steps.at(position)))


def _zip(*iterables: Any, strict: bool = False) -> Any:
    all_steps = [steps for steps in map(steps_of, iterables) if steps is not None]
    if not all_steps or len(all_steps) < len(iterables):
        return _over(zip(*iterables, strict=strict), *iterables)
    counts = [steps.count for steps in all_steps]
    if strict and (any(map(is_traced, counts)) or len(set(counts)) > 1):
        return _over(zip(*iterables, strict=True), *iterables)
    count = counts[0]
    for other in counts[1:]:
        count = numbers.least(count, other)
    return Steps(0, count, lambda position: tuple(steps.at(position) for steps in all_steps))


def _reversed(iterable: Any, /) -> Any:
    steps = steps_of(iterable)
    if steps is None:
        return _over(reversed(iterable), iterable)
    count = steps.count
    most = max(numbers.bounds(count)[1] - 1, 0)
    return Steps(0, count, lambda position: steps.at(numbers.within(count - 1 - position, 0, most)))


def _ndindex(*shape: Any) -> Steps:
    lengths = list(map(_bound, shape[0] if shape and type(shape[0]) is tuple else shape))
    divisors = [numbers.greatest(each, 1) for each in lengths]
    pairs = [(math.prod(divisors[axis + 1 :]), n) for axis, n in enumerate(divisors)]
    count = math.prod(numbers.greatest(each, 0) for each in lengths)
    return Steps(0, count, lambda k: tuple(k // stride % n for stride, n in pairs))


def _ndenumerate(array: Any) -> Any:
    if not is_mutable(array) or not is_numeric(array):
        return np.ndenumerate(array)
    places = _ndindex(array.shape)
    return Steps(0, array.size, lambda k: (place := places.item(k), indexed(array)[place]))


def _count(start: Any = 0, step: Any = 1) -> Any:
    if not isinstance(start, int) or not isinstance(step, int):
        return itertools.count(start, step)
    return Steps(0, ENDLESS, lambda position: start + step * position)


_OWN = (
    *((builtins.range, _range), (builtins.enumerate, _enumerate), (builtins.zip, _zip)),
    *((builtins.reversed, _reversed), (np.ndindex, _ndindex), (itertools.count, _count)),
    (np.ndenumerate, _ndenumerate),
)
