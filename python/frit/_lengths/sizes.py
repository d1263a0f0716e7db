"""Lengths with their bounds, and the choice of a block's size at run time."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from frit import _core
from frit._control import numbers
from frit._control.attempts import is_traced
from frit._control.branches import choose
from frit._control.raises import raise_if
from frit._control.rewriting import Site
from frit._control.variables import Variables
from frit._core import Array, _regions

Sizes = tuple[int, ...]
_SITE = Site("slice", "a run-time length", 0)

_UNEQUAL = "operands could not be broadcast together, since their lengths differ"


class Length(NamedTuple):
    value: Any
    bound: int
    # Whether it is that of `x[i : i + 3]`, which is the bound unless the array ends sooner.
    is_nominal: bool = False

    @property
    def varies(self) -> bool:
        return is_traced(self.value)

    @property
    def is_one(self) -> bool:
        return not self.varies and self.bound == 1


def length_of(value: Any, is_nominal: bool = False) -> Length:
    low, high = numbers.bounds(value)
    return Length(high if low == high else value, high, is_nominal)


def agree(first: Length, second: Length, message: str = _UNEQUAL) -> Length:
    """The length that both must have. Only a length that is always 1 broadcasts."""
    for one, other in (first, second), (second, first):
        if one.is_one:
            return other
    x, y = first.value, second.value
    error = ValueError(message)
    if not first.varies and not second.varies and x != y:
        raise error
    if not (_regions.difference(x, y) == 0 or _regions.same_value(x, y)):
        raise_if(x != y, error)
    fixed = [each for each in (first, second) if not each.varies]
    return fixed[0] if fixed else min(first, second, key=lambda each: each.bound)


def broadcast(shapes: Sequence[Sequence[Length]]) -> tuple[Length, ...]:
    rank = max(map(len, shapes))
    axes = ([each[axis] for each in shapes if len(each) >= -axis] for axis in range(-rank, 0))
    return tuple(functools.reduce(agree, lengths) for lengths in axes)


def live(lengths: Sequence[Length], sizes: Sizes) -> Any:
    """A mask that broadcasts to a block, and is true within the lengths."""
    masks = [
        _core.arange(size).reshape(size, *[1] * (len(sizes) - 1 - axis)) < length.value
        for axis, (length, size) in enumerate(zip(lengths, sizes, strict=True))
        if length.varies
    ]
    return functools.reduce(_core.logical_and, masks) if masks else True


def _classes(bound: int) -> Iterator[int]:
    """Each is code of its own, so they grow quickly."""
    size = 16
    while 3 * size <= bound:
        yield size
        size *= 4 if size < 4096 else 16


def in_blocks(lengths: Sequence[Length], work: Callable[[Sizes], Any]) -> Any:
    """`work` for the smallest sizes that hold the lengths. Its result must not depend on them."""
    varying = [each for each in lengths if each.varies]
    longest = functools.reduce(numbers.greatest, (each.value for each in varying), 0)
    low, high = numbers.bounds(longest)

    def run(size: int) -> Any:
        return work(tuple(min(size, x.bound) if x.varies else x.bound for x in lengths))

    def among(classes: list[int]) -> Any:
        if not classes:
            return run(max((each.bound for each in varying), default=0))
        fits = numbers.truth(longest <= classes[0])
        return choose(
            Variables(_SITE), fits, lambda: run(classes[0]), lambda: among(classes[1:]), ()
        )

    return among([size for size in _classes(high) if size >= low])


def extreme(dtype: np.dtype[Any], is_greatest: bool) -> Array:
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return _core.asarray(limits.max if is_greatest else limits.min, dtype)
    return _core.asarray(
        is_greatest if dtype.kind == "b" else np.inf if is_greatest else -np.inf, dtype
    )
