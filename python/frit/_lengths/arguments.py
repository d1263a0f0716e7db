"""One program for many lengths of a jitted function's arguments.

From the third length on, the arrays are padded to a bound and their lengths are traced. Whatever
that cannot do exactly as a program for one length would, such a program does.
"""

import dataclasses
import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from frit import _core
from frit._control import numbers
from frit._control.attempts import current
from frit._control.calls import rewritten_function
from frit._control.leaves import is_mutable, root_of
from frit._core import Array, TracerError, _regions
from frit._lengths import results, windows
from frit._lengths.sizes import Length
from frit._lengths.varying import Varying

Shapes = tuple[tuple[int, ...] | None, ...]
# For each axis of each argument, which of the lengths it has, or None if it has never changed.
Layout = tuple[tuple[int | None, ...], ...]

LAYOUT = "_frit_layout"
# Lengths that are far apart, as those of a study of scaling are, get a few more programs.
_MOST_EXACT, _MOST_EXACT_IF_FAR, _FAR = 2, 4, 4
# A length gets its own program when it keeps coming, or has taken about the time of a compile.
_CALLS_IN_A_ROW, _SECONDS = 3, 0.05
_SHORTEST_BOUND, _MOST_PADDED, _MOST_REMEMBERED = 256, 1 << 21, 4096


def padded(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, _frit_layout: Layout, _frit_lengths: Any, **kwargs: Any) -> Any:
        current().lessons.is_optional = True
        lengths: dict[int, Length] = {}

        def length_of(which: int | None, bound: int) -> Length:
            if which is None:
                return Length(bound, bound)
            return lengths.setdefault(
                which, Length(numbers.within(_frit_lengths[which], 2, bound), bound)
            )

        given = [
            Varying(x, windows.whole(list(map(length_of, axes, x.shape)))) if axes else x
            for x, axes in zip(args, _frit_layout, strict=True)
        ]
        result = results.untrimmed(rewritten_function(function)(*given, **kwargs))
        own = [id(x) for x, axes in zip(args, _frit_layout, strict=True) if axes]
        for leaf in filter(is_mutable, _core.tree_leaves(result)):
            if id(root_of(leaf)) in own and id(leaf) not in own:
                raise TracerError("a view of a padded array is no view of the argument")
        return result

    return call


def _shape_of(value: Any) -> tuple[int, ...] | None:
    if not is_mutable(value) or value.ndim == 0:
        return None
    is_plain = value.flags.c_contiguous and value.dtype.kind in "biufc" and value.dtype.isnative
    return value.shape if is_plain and str(value.device) == "cpu" else None


@dataclasses.dataclass
class _Family:
    """The calls whose arguments differ only in their lengths."""

    exact: list[Shapes] = dataclasses.field(default_factory=list)
    bounds: dict[Layout, list[tuple[int, ...]]] = dataclasses.field(default_factory=dict)
    seconds: dict[Shapes, float] = dataclasses.field(default_factory=dict)
    last: Shapes = ()
    calls_in_a_row: int = 0

    def wants_exact(self, shapes: Shapes) -> bool:
        self.calls_in_a_row = self.calls_in_a_row + 1 if shapes == self.last else 1
        self.last = shapes
        size, *others = (sum(map(math.prod, filter(None, x))) for x in (shapes, *self.exact))
        is_far = not self.bounds and all(max(size, x) > _FAR * min(size, x) for x in others)
        return (
            shapes in self.exact
            or len(self.exact) < (_MOST_EXACT_IF_FAR if is_far else _MOST_EXACT)
            or self.calls_in_a_row >= _CALLS_IN_A_ROW
            or self.seconds.get(shapes, 0) > _SECONDS
        )

    def lay_out(self, shapes: Shapes) -> tuple[Layout, list[int]]:
        """Axes that have always been equal share a length."""
        histories: list[tuple[int, ...]] = []
        layout = []
        for seen in zip(shapes, *self.exact[:_MOST_EXACT_IF_FAR], strict=True):
            axes = list(zip(*filter(None, seen), strict=True))
            histories += dict.fromkeys(x for x in axes if len(set(x)) > 1 and x not in histories)
            found = tuple(histories.index(x) if x in histories else None for x in axes)
            layout.append(found if set(found) - {None} else ())
        return tuple(layout), [history[0] for history in histories]

    def bounds_for(self, layout: Layout, lengths: list[int]) -> tuple[int, ...]:
        known = self.bounds.setdefault(layout, [])
        fitting = [x for x in known if all(map(int.__le__, lengths, x))]
        if fitting:
            return min(fitting, key=math.prod)
        is_flat = all(len(axes) - axes.count(None) <= 1 for axes in layout)
        room, least = (4, _SHORTEST_BOUND) if is_flat else (2, math.isqrt(_SHORTEST_BOUND))
        return tuple(max(room << (x - 1).bit_length(), least) for x in lengths)


class AnyLength:
    def __init__(self, jit: Callable[[], Any], is_refused: bool) -> None:
        """`jit` makes the jitted `padded` function."""
        self._jit = jit
        self.jitted: Any = None
        self._families: dict[tuple[int, ...], _Family] = {}
        self._is_refused = is_refused

    def cache_size(self) -> int:
        return int(self.jitted.cache_size()) if self.jitted else 0

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any] | None:
        """The result, unless the call is to have a program of its own."""
        shapes = tuple(map(_shape_of, args))
        if self._is_refused or not any(shapes):
            return None
        family = self._families.setdefault(tuple(len(x or ()) for x in shapes), _Family())
        if family.wants_exact(shapes):
            if shapes not in family.exact and len(family.exact) < _MOST_EXACT_IF_FAR:
                family.exact.append(shapes)
            return None
        layout, lengths = family.lay_out(shapes)
        bounds = family.bounds_for(layout, lengths)
        padded_shapes = [
            [n if which is None else bounds[which] for n, which in zip(shape, axes, strict=True)]
            if shape and axes
            else None
            for shape, axes in zip(shapes, layout, strict=True)
        ]
        roots = [id(root_of(x)) for x in _core.tree_leaves((args, kwargs)) if is_mutable(x)]
        is_large = sum(map(math.prod, filter(None, padded_shapes))) > _MOST_PADDED
        if min(lengths) < 2 or is_large or len(set(roots)) < len(roots):
            return None
        is_new, start = bounds not in family.bounds[layout], time.perf_counter()
        options = {**kwargs, LAYOUT: layout, "_frit_lengths": np.array(lengths)}
        result = self._run(args, padded_shapes, options, is_new)
        if is_new:
            family.bounds[layout].append(bounds)
        elif len(family.seconds) < _MOST_REMEMBERED:
            family.seconds[shapes] = family.seconds.get(shapes, 0) + time.perf_counter() - start
        return result

    def _run(
        self, args: tuple[Any, ...], shapes: list[Any], kwargs: dict[str, Any], is_new: bool
    ) -> tuple[Any] | None:
        self.jitted = self.jitted or self._jit()
        given = tuple(_pad(x, shape) if shape else x for x, shape in zip(args, shapes, strict=True))
        copies = [
            (x, y, _regions.writes(x)) for x, y in zip(given, args, strict=True) if x is not y
        ]
        traces = self.jitted.cache_size()
        try:
            writable = all(_is_writable(y) for _, y, _ in copies)
            found = self.jitted._call_on_copies(given, kwargs, writable)
        except Exception:
            # Even an error of the function's own is best told by the program for this length.
            self._is_refused = is_new and self.jitted.cache_size() == traces
            return None
        if found is None:
            self._is_refused = True
            return None
        try:
            _core.eval(found, given)
        except Exception:
            return None
        for copy, source, writes in copies:
            if _regions.writes(copy) != writes:
                source[...] = np.asarray(copy)[*map(slice, source.shape)]
        return (results.trimmed(found[0], {id(copy): source for copy, source, _ in copies}),)


def _is_writable(array: Any) -> bool:
    return bool(array._is_writable if type(array) is Array else array.flags.writeable)


def _pad(array: Any, shape: list[int]) -> Array:
    memory = np.zeros(shape, array.dtype)
    memory[*map(slice, array.shape)] = np.asarray(array)
    return _core.asarray(memory)
