"""The array with a length that is known only at run time."""

import functools
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from frit import _core, _lengths
from frit._control import numbers
from frit._control.attempts import RunTimeLength, current, is_traced, local
from frit._core import Array, TracerError, _regions
from frit._lengths import sizes, windows
from frit._lengths.sizes import Length, Sizes
from frit._lengths.windows import Window

Block = Callable[[Sizes], Array]

_CUT_SHORT = "a slice was cut short by the end of its array, but is used where its length is fixed"


class Selected(NamedTuple):
    """`values[mask]`, along the first axis."""

    values: Array
    mask: Array


def _remembered(formula: Block) -> Block:
    """Otherwise a value that is used twice would double the work of tracing all that follows it."""
    known: dict[tuple[Sizes, int], Array] = {}

    def block(chosen: Sizes) -> Array:
        key = chosen, _regions.region()
        if key not in known:
            known[key] = formula(chosen)
        return known[key].copy()

    return block


class Varying(RunTimeLength, np.lib.mixins.NDArrayOperatorsMixin):
    """A view of windows in `memory`, which is a frit array.

    A computed one has memory of its own, as large as its bounds. Until something writes to that,
    the array is read from its formula instead, and so the compiler drops the memory.
    """

    __array_priority__ = 2.0

    def __init__(self, memory: Array, parts: Sequence[Window], key: object = None) -> None:
        self.memory, self.windows = memory, tuple(parts)
        self.lengths = tuple(each.length for each in parts if each.length is not None)
        # The subscript that made it, by which `x[i:j] += y` is seen to need no second write.
        self.key = key
        self._is_view = True
        self._formula: Block | None = None
        self._selected: Selected | None = None
        self._computed: Array | None = None

    @staticmethod
    def computed(
        lengths: Sequence[Length], formula: Block, selected: Selected | None = None
    ) -> Any:
        bounds = tuple(each.bound for each in lengths)
        if not any(each.varies for each in lengths):
            return formula(bounds)
        current().count_optional_work()
        formula = _remembered(formula)
        memory = _regions.mutable(_regions.unkept(lambda: formula(bounds)))
        result = Varying(memory, windows.whole(lengths))
        result._is_view = False
        result._formula, result._selected, result._computed = formula, selected, memory.copy()
        return result

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """To all but frit's own code, it is an array."""
        return (
            Varying if sys._getframe(1).f_globals.get("__name__", "").startswith("frit.") else Array
        )

    def _is_unwritten(self) -> bool:
        return self._computed is not None and _regions.same_value(self.memory, self._computed)

    @property
    def selected(self) -> Selected | None:
        return self._selected if self._is_unwritten() else None

    def viewed(self) -> Array | None:
        return self.memory if self._is_view else None

    def parts(self) -> list[Any]:
        ends = (x for each in self.windows for x in (each.start, each.length and each.length.value))
        return [self.memory, *filter(is_traced, ends)]

    def frame(self) -> object:
        def fixed(value: Any) -> Any:
            return "traced" if is_traced(value) else value

        return self._is_view, [
            (fixed(start), step, length and (fixed(length.value), length.bound))
            for start, step, length in self.windows
        ]

    def with_parts(self, parts: Iterator[Any]) -> "Varying":
        def moved(window: Window) -> Window:
            start, step, length = window
            start = numbers.as_int(next(parts)) if is_traced(start) else start
            if length is not None and length.varies:
                length = Length(numbers.within(next(parts), 0, length.bound), length.bound)
            return window if window is windows.NEW_AXIS else Window(start, step, length)

        array = Varying(next(parts), list(map(moved, self.windows)))
        array._is_view = self._is_view
        return array

    def with_real_axes(self) -> "Varying":
        """A new axis waits until a block is read, since a view of all the memory would keep that
        from being updated in place."""
        places = tuple(i for i, each in enumerate(self.windows) if each is windows.NEW_AXIS)
        if not places:
            return self
        parts = [
            each._replace(start=0) if each is windows.NEW_AXIS else each for each in self.windows
        ]
        return Varying(_core.expand_dims(self.memory, places), parts)

    def now(self) -> Block:
        """Gives the first positions along each axis, as they are now whatever is written later."""
        if self._formula is not None and self._is_unwritten():
            return self._formula
        return functools.partial(windows.block, self.memory.copy(), self.windows)

    def write(self, value: Any) -> None:
        lengths, block = operand(value)
        while len(lengths) > self.ndim and lengths[0].is_one:
            lengths, block = _without_first(lengths, block)
        if len(lengths) > self.ndim:
            raise ValueError(f"could not broadcast {len(lengths)} axes into {self.ndim}")
        common = sizes.broadcast([self.lengths, lengths])

        def write(chosen: Sizes) -> None:
            target = windows.block(self.memory, self.windows, chosen)
            source = block(fitted(lengths, chosen))
            converted = _core.asarray(source, self.dtype)
            target[...] = _core.where(sizes.live(common, chosen), converted, target)

        sizes.in_blocks(common, write)

    @property
    def is_nominal(self) -> bool:
        return all(each.is_nominal or not each.varies for each in self.lengths)

    def fixed(self) -> Array:
        """For a function that needs a static shape."""
        if not self.is_nominal or local.attempt is None or local.attempt.can_unroll:
            self._refuse()
        for length in self.lengths:
            sizes.agree(length, Length(length.bound, length.bound), _CUT_SHORT)
        array = self.now()(tuple(each.bound for each in self.lengths)).copy()
        array._freeze()
        return array

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TracerError(
            f"the length of a {self.dtype} array is known only when the function runs, since it "
            "comes from a traced mask or the traced bound of a slice. Such an array takes "
            "arithmetic, reductions, products, subscripts and assignment, and only jit can return "
            "it. Use frit.where, or write it into an array of a fixed shape"
        )

    __array__ = __len__ = __iter__ = __bool__ = _refuse

    @property
    def shape(self) -> tuple[Any, ...]:
        return tuple(each.value for each in self.lengths)

    @property
    def ndim(self) -> int:
        return len(self.lengths)

    @property
    def size(self) -> Any:
        return functools.reduce(operator.mul, self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.memory.dtype

    def __repr__(self) -> str:
        bounds = ", ".join(f"<={x.bound}" if x.varies else str(x.bound) for x in self.lengths)
        return f"Array(traced, shape=({bounds}), dtype={self.dtype})"

    def __getitem__(self, key: Any) -> Any:
        return _lengths.subscripts.part_of(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        _lengths.subscripts.write_part(self, key, value)

    def _frit_function(self, name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        return _lengths.functions.call(name, arguments, options)

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> Any:
        result = self._frit_function(function.__name__, arguments, options)
        return function(*fixed_all(arguments), **options) if result is NotImplemented else result

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        result = self._frit_function(name, inputs, options)
        if result is NotImplemented:
            return getattr(ufunc, method)(*fixed_all(inputs), **options)
        return result

    def take_over(self, other: Any) -> None:
        """`x += y`. A computed array that nothing else can see keeps a formula."""
        is_own = self._is_unwritten() and not _regions.is_captured(self.memory)
        is_alike = (
            isinstance(other, Varying) and other._is_unwritten() and other.dtype == self.dtype
        )
        if not (is_own and is_alike and other.memory.shape == self.memory.shape):
            self.write(other)
            return
        sizes.broadcast([self.lengths, other.lengths])
        self.memory[...] = other.memory
        self._formula, self._selected = other._formula, other._selected
        self._computed = self.memory.copy()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(Array, name):
            raise AttributeError(name)
        if name in ("T", "real", "imag"):
            return self._frit_function("transpose" if name == "T" else name, (self,), {})

        def method(*arguments: Any, **options: Any) -> Any:
            result = self._frit_function(name, (self, *arguments), options)
            return (
                getattr(self.fixed(), name)(*arguments, **options)
                if result is NotImplemented
                else result
            )

        return method if callable(getattr(Array, name)) else self._refuse()

    def fill(self, value: Any) -> None:
        self.write(value)

    def sort(self) -> None:
        self.write(np.sort(self))


def fixed_all(values: Any) -> Any:
    if type(values) in (list, tuple):
        return type(values)(map(fixed_all, values))
    return values.fixed() if isinstance(values, Varying) else values


def operand(value: Any) -> tuple[tuple[Length, ...], Callable[[Sizes], Any]]:
    """The lengths and the blocks of any array or number, as it is now."""
    if isinstance(value, Varying):
        return value.lengths, value.now()
    if type(value) in (bool, int, float, complex) or getattr(value, "_is_scalar", False):
        return (), lambda _: value
    array = _core.array(value)
    lengths = tuple(Length(each, each) for each in array.shape)
    if not lengths:
        return (), lambda _: array
    return lengths, functools.partial(windows.block, array, windows.whole(lengths))


def fitted(lengths: Sequence[Length], chosen: Sizes) -> Sizes:
    """An operand's part of a block's sizes."""
    own = chosen[len(chosen) - len(lengths) :]
    return tuple(1 if x.is_one else n for x, n in zip(lengths, own, strict=True))


def _without_first(lengths: tuple[Length, ...], block: Block) -> tuple[tuple[Length, ...], Block]:
    return lengths[1:], lambda chosen: block((1, *chosen))[0]
