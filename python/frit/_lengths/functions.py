"""NumPy's functions on arrays with run-time lengths."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

import frit
from frit import _core
from frit._control import numbers
from frit._control.attempts import current, is_argument, is_traced
from frit._control.host_arrays import indexed
from frit._control.raises import raise_if
from frit._core import Array, _regions
from frit._lengths import sizes, subscripts
from frit._lengths.sizes import Length, Sizes
from frit._lengths.varying import Varying, fitted, operand

CREATORS = ("arange", "empty", "flatnonzero", "full", "nonzero", "ones", "where", "zeros")
# An array with no smaller bound would need memory that is allocated at run time.
_LARGEST_BOUND = 1 << 24
_ELEMENTWISE = {"clip", "imag", "real", "where", "conj", "copy", "round", "astype"}
_ELEMENTWISE |= {"empty_like", "full_like", "ones_like", "zeros_like"}
_NEVER_EMPTY = {"argmax", "argmin", "max", "min"}


def _on_live(function: Callable[..., Array], is_live: Any, *values: Any) -> Array:
    """The other elements must not raise, as a negative exponent or `errstate` would."""
    is_power = getattr(getattr(function, "func", None), "__name__", None) == "power"
    if "raise" in np.geterr().values() or (is_power and np.result_type(values[-1]).kind == "i"):
        values = tuple(
            _core.where(is_live, x, _core.ones_like(x)) if np.ndim(x) else x for x in values
        )
    return function(*values)


def elementwise(function: Callable[..., Array], *values: Any) -> Any:
    operands = [operand(each) for each in values]
    selections = [x.selected for x in values if isinstance(x, Varying)]
    first = selections[0] if selections else None
    if first is not None and all(x and _regions.same_value(x.mask, first.mask) for x in selections):
        rank = first.values.ndim
        is_aligned = (
            len(x) == rank if isinstance(v, Varying) else len(x) < rank
            for v, (x, _) in zip(values, operands, strict=True)
        )
        others = next(x for x in values if isinstance(x, Varying)).lengths[1:]
        if all(is_aligned) and not any(each.varies for each in others):
            spread = (x.selected.values if isinstance(x, Varying) else x for x in values)  # type: ignore[union-attr]
            result = _on_live(function, first.mask.reshape(-1, *[1] * (rank - 1)), *spread)
            return subscripts.selection(
                result, first.mask, tuple(Length(n, n) for n in result.shape[1:])
            )
    lengths = sizes.broadcast([own for own, _ in operands])

    def formula(chosen: Sizes) -> Array:
        blocks = (block(fitted(own, chosen)) for own, block in operands)
        return _on_live(function, sizes.live(lengths, chosen), *blocks)

    return Varying.computed(lengths, formula)


def _neutral(name: str, dtype: np.dtype[Any]) -> Array:
    if name in _NEVER_EMPTY:
        return sizes.extreme(dtype, name.endswith("min"))
    return _core.asarray(int(name in ("prod", "all")), dtype)


def _reduce(name: str, x: Varying, axis: int | None = None, *, dtype: Any = None) -> Any:
    function = functools.partial(vars(frit)[name], **({} if dtype is None else {"dtype": dtype}))
    axis = None if axis is None or x.ndim == 1 else range(x.ndim)[axis]
    reduced = x.lengths if axis is None else x.lengths[axis : axis + 1]
    for length in reduced if name in _NEVER_EMPTY else ():
        error = ValueError(f"{name}: an array with no elements has none")
        raise_if(numbers.bounds(length.value)[0] == 0 and length.value == 0, error)
    neutral, selected, source = _neutral(name, x.dtype), x.selected, x.now()
    is_masked = selected is not None and not name.startswith("arg") and axis in (None, 0)
    if selected is not None and is_masked and not any(each.varies for each in x.lengths[1:]):
        mask = selected.mask.reshape(-1, *[1] * (x.ndim - 1))
        return function(_core.where(mask, selected.values, neutral), axis)

    def whole(chosen: Sizes) -> Any:
        block = _core.where(sizes.live(x.lengths, chosen), source(chosen), neutral)
        return function(_compacted(block, x.lengths, neutral) if axis is None else block, axis)

    kept = () if axis is None else x.lengths[:axis] + x.lengths[axis + 1 :]
    if axis is None or not any(each.varies for each in kept):
        return sizes.in_blocks(x.lengths, whole)
    return Varying.computed(
        kept, lambda chosen: whole((*chosen[:axis], reduced[0].bound, *chosen[axis:]))
    )


def _compacted(block: Array, lengths: tuple[Length, ...], neutral: Array) -> Any:
    """The live elements, then neutral ones, which have the bits and positions of the live alone."""
    if not any(each.varies for each in lengths[1:]):
        return block
    rest, positions = _core.arange(block.size), list[Array]()
    for length in reversed(lengths[1:]):
        divisor = _core.maximum(length.value, 1)
        positions.insert(0, rest % divisor)
        rest = rest // divisor
    picked = _regions.picked_view(block, [rest, *positions], [0], [1])
    return _core.where(rest < lengths[0].value, picked, neutral)


def _count(x: Varying, axis: int | None) -> Any:
    return x.size if axis is None else x.shape[axis]


def _mean(x: Varying, axis: int | None = None) -> Any:
    total = _reduce("sum", x, axis, dtype=None if x.dtype.kind in "fc" else np.float64)
    return total / _core.asarray(_count(x, axis), total.dtype)


def _variance(x: Varying, axis: int | None = None, *, ddof: int = 0) -> Any:
    if x.dtype.kind == "c" or axis not in (None, 0):
        return NotImplemented
    deviations = x - _mean(x, axis)
    total = (deviations * deviations).sum(axis)
    return total / _core.asarray(_core.maximum(_count(x, axis) - ddof, 0), total.dtype)


def _deviation(x: Varying, axis: int | None = None, *, ddof: int = 0) -> Any:
    variance = _variance(x, axis, ddof=ddof)
    return variance if variance is NotImplemented else np.sqrt(variance)


def _norm(x: Varying) -> Any:
    return np.sqrt(_product(x, x)) if x.ndim == 1 and x.dtype.kind == "f" else NotImplemented


def _product(x: Any, y: Any) -> Any:
    (first, left), (second, right) = operand(x), operand(y)
    if not 1 <= len(first) <= 2 or not 1 <= len(second) <= 2:
        return NotImplemented
    if len(first) == len(second) == 2:
        current().refuse_if_optional("BLAS gives other bits at other sizes")
    inner, rows, columns = sizes.agree(first[-1], second[0]), first[:-1], second[1:]

    def multiply(chosen: Sizes) -> Any:
        size, outer = chosen[-1], chosen[:-1]
        a, b = left((*outer[: len(rows)], size)), right((size, *outer[len(rows) :]))
        is_live = _core.asarray(sizes.live([inner], (size,)))
        a = _core.where(is_live, a, _neutral("sum", a.dtype))
        return a @ _core.where(
            is_live.reshape(-1, *[1] * len(columns)), b, _neutral("sum", b.dtype)
        )

    if not any(each.varies for each in (*rows, *columns)):
        return sizes.in_blocks((*rows, *columns, inner), multiply)
    return Varying.computed((*rows, *columns), lambda chosen: multiply((*chosen, inner.bound)))


def _outer(name: str, x: Any, y: Any) -> Any:
    if len(operand(x)[0]) != 1 or len(operand(y)[0]) != 1:
        return NotImplemented
    (rows, left), (columns, right), own = operand(x), operand(y), vars(frit)[name]
    return Varying.computed(
        rows + columns, lambda chosen: own(left(chosen[:1])[:, None], right(chosen[1:]))
    )


def _transpose(x: Varying) -> Any:
    return Varying(x.memory.T, x.windows[::-1])


def _flip(x: Varying) -> Any:
    return x[(slice(None, None, -1),) * x.ndim]


def _sort(x: Varying) -> Any:
    if x.ndim != 1 or x.dtype.kind == "c":
        return NotImplemented
    last = _core.asarray(np.nan, x.dtype) if x.dtype.kind == "f" else sizes.extreme(x.dtype, True)
    source, bound = x.now(), (x.lengths[0].bound,)
    whole = _core.sort(_core.where(sizes.live(x.lengths, bound), source(bound), last))
    return Varying.computed(x.lengths, lambda chosen: whole[: chosen[0]])


def _nonzero(x: Any) -> Any:
    shape = x.shape
    return tuple(
        _core.broadcast_to(each, shape)[x != 0] for each in _core.indices(shape, sparse=True)
    )


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{
        name: functools.partial(_reduce, name)
        for name in (*_NEVER_EMPTY, "all", "any", "prod", "sum")
    },
    "amax": functools.partial(_reduce, "max"),
    "amin": functools.partial(_reduce, "min"),
    "dot": _product,
    "matmul": _product,
    "outer": functools.partial(_outer, "multiply"),
    "mean": _mean,
    "var": _variance,
    "std": _deviation,
    "norm": _norm,
    "flip": _flip,
    "sort": _sort,
    "transpose": _transpose,
    "ndim": lambda x: x.ndim,
    "shape": lambda x: x.shape,
    "size": lambda x: x.size,
    "count_nonzero": lambda x, axis=None: (x != 0).sum(axis),
    "diff": lambda x: x[..., 1:] - x[..., :-1],
    "ravel": lambda x: x if x.ndim == 1 else NotImplemented,
}


def call(name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """NotImplemented if the function, or one of these options, needs a static shape."""
    options = dict(options)
    out = options.pop("out", None)
    result = _call(name, arguments, options)
    if out is None or result is NotImplemented:
        return result
    target = out[0] if type(out) is tuple else out
    if not np.can_cast(result.dtype, target.dtype, "same_kind"):
        raise TypeError(f"{name}: cannot cast the result from {result.dtype} to {target.dtype}")
    if isinstance(target, Varying):
        target.take_over(result)
    else:
        indexed(target)[...] = result
    return target


def _call(name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    if name in _FUNCTIONS:
        function = _FUNCTIONS[name]
        try:
            given = inspect.signature(function).bind(*arguments, **options).arguments
        except TypeError:
            return NotImplemented
        is_known = given.get("axis") is None or type(given["axis"]) is int
        return function(*arguments, **options) if is_known else NotImplemented
    if name.endswith(".outer") and not options:
        return _outer(name.removesuffix(".outer"), *arguments)
    own = vars(frit).get(name) or vars(frit.special).get(name)
    if isinstance(own, _core.ufunc) and "where" not in options and len(arguments) == own.nin:
        return elementwise(functools.partial(own, **options), *arguments)
    if own is None or name not in _ELEMENTWISE or (name == "where" and len(arguments) != 3):
        return NotImplemented
    if name in ("clip", "where") and not options and all(each is not None for each in arguments):
        return elementwise(own, *arguments)
    return elementwise(lambda x: own(x, *arguments[1:], **options), arguments[0])


def _is_data(value: Any) -> bool:
    return (
        is_traced(value) and value.ndim == 0 and value.dtype.kind in "iu" and not is_argument(value)
    )


def create(name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """The result of one of the `CREATORS`, if its length is traced. Otherwise NotImplemented."""
    if name not in CREATORS or not arguments:
        return NotImplemented
    first, *rest = arguments
    if name in ("flatnonzero", "nonzero", "where"):
        if rest or options or not is_traced(first) or first.ndim == 0:
            return NotImplemented
        return _nonzero(first.reshape(-1))[0] if name == "flatnonzero" else _nonzero(first)
    if name == "arange":
        if options or len(arguments) > 2 or not any(map(_is_data, arguments)):
            return NotImplemented
        ends = [numbers.as_int(x) if is_traced(x) else x.__index__() for x in arguments]
        start, stop = (0, *ends)[-2:]
        known = _regions.difference(stop, start)
        shape, make = (
            [stop - start if known is None else known],
            lambda chosen: start + _core.arange(chosen[0]),
        )
    else:
        shape = list(first) if type(first) in (tuple, list) else [first]
        if not any(map(_is_data, shape)):
            return NotImplemented
        shape = [numbers.as_int(x) if _is_data(x) else x.__index__() for x in shape]
        for each in shape:
            raise_if(
                numbers.bounds(each)[0] < 0 and each < 0,
                ValueError("negative dimensions are not allowed"),
            )
        make = lambda chosen: vars(frit)[name](chosen, *rest, **options)  # noqa: E731
    lengths = [sizes.length_of(numbers.greatest(each, 0)) for each in shape]
    if np.prod([float(each.bound) for each in lengths]) > _LARGEST_BOUND:
        raise frit.TracerError(
            f"{name}: the length is known only when the function runs, and frit can find no bound "
            "for it. Write min(n, limit) for the length, or take a slice of a larger array"
        )
    return Varying.computed(lengths, make)
