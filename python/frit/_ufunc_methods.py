"""The methods of a ufunc, as in `add.reduce`. Those that frit lacks run on a host copy."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike, DTypeLike

from frit import _core, _labels
from frit._core import Array
from frit._dispatch import on_host

# Other ufuncs are folded one element after another.
_REDUCTIONS: dict[Any, Callable[..., Array]] = {
    _core.add: _core.sum,
    _core.multiply: _core.prod,
    _core.minimum: _core.min,
    _core.maximum: _core.max,
    _core.fmin: _core.nanmin,
    _core.fmax: _core.nanmax,
    _core.logical_and: _core.all,
    _core.logical_or: _core.any,
}
_ACCUMULATIONS: dict[Any, Callable[..., Array]] = {
    _core.add: _core.cumsum,
    _core.multiply: _core.cumprod,
    _core.minimum: _core.cummin,
    _core.maximum: _core.cummax,
}
_UPDATES = (_core.add, _core.multiply, _core.minimum, _core.maximum)


def operand_dtypes(
    name: str, operands: tuple[Array, ...], dtype: np.dtype[Any] | None, casting: Any
) -> tuple[np.dtype[Any], ...] | None:
    """The operands' dtypes for a result of `dtype`, or None if nothing is set."""
    namesake = getattr(np, name, None)
    if not isinstance(namesake, np.ufunc):
        return None if dtype is None else (dtype,) * len(operands)
    weak = {"i": int, "u": int, "f": float, "c": complex}
    given = [weak.get(x.dtype.kind, x.dtype) if x._is_weak else x.dtype for x in operands]
    wanted = (*[None] * len(operands), dtype)
    dtypes = namesake.resolve_dtypes((*given, None), signature=wanted, casting=casting)
    return None if dtype is None else dtypes[:-1]


def reduce(
    ufunc: Any,
    array: ArrayLike,
    axis: Any = 0,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    **options: Any,
) -> Any:
    values = _core.asarray(array, dtype)
    if ufunc in (_core.add, _core.multiply):
        options["dtype"] = dtype
    if ufunc in _REDUCTIONS:
        return _REDUCTIONS[ufunc](values, axis, out=out, keepdims=keepdims, **options)
    axes = normalize_axis_tuple(range(values.ndim) if axis is None else axis, values.ndim)
    if len(axes) != 1 and ufunc.identity is None and ufunc is not _core.lcm:
        raise ValueError(
            f"{ufunc.__name__}.reduce: the order of the elements matters, so name one axis"
        )
    initial, mask = options.pop("initial", None), options.pop("where", True)
    if options:
        raise TypeError(f"{ufunc.__name__}.reduce: there is no option {next(iter(options))}")
    if mask is not True:
        if ufunc.identity is None:
            options = {"axis": axis, "out": out, "keepdims": keepdims, "initial": initial}
            return on_host(getattr(np, ufunc.__name__).reduce, (values,), options | {"where": mask})
        values = _core.where(mask, values, _identity(ufunc, values))
    front = _core.moveaxis(values, axes, range(len(axes)))
    rows = front.reshape(math.prod(front.shape[: len(axes)]), *front.shape[len(axes) :])
    if initial is None and len(rows) == 0 and ufunc.identity is not None:
        initial = _identity(ufunc, values)
    result = _core._fold(ufunc, rows, 0, initial)
    return _core._deliver("reduce", _core.expand_dims(result, axes) if keepdims else result, out)


def _identity(ufunc: Any, values: Array) -> Array:
    """That of `bitwise_and` is -1, which stands for all bits in any dtype."""
    identity = _core.asarray(ufunc.identity)
    is_float = identity.dtype.kind == "f" and values.dtype.kind != "f"
    return identity if is_float else identity.astype(values.dtype)


def accumulate(
    ufunc: Any, array: ArrayLike, axis: int = 0, dtype: DTypeLike | None = None, out: Any = None
) -> Any:
    namesake = getattr(np, ufunc.__name__, None)
    if _labels.is_table(array) and isinstance(namesake, np.ufunc) and out is None:
        return namesake.accumulate(array, axis, dtype)
    running = _ACCUMULATIONS.get(ufunc, functools.partial(_core._running_fold, ufunc))
    totals = running(_core.asarray(array, dtype), axis)
    return _core._deliver("accumulate", totals if dtype is None else totals.astype(dtype), out)


def reduceat(ufunc: Any, array: ArrayLike, indices: ArrayLike, *rest: Any, **options: Any) -> Any:
    return on_host(getattr(np, ufunc.__name__).reduceat, (array, indices, *rest), options)


def outer(ufunc: Any, a: ArrayLike, b: ArrayLike, **options: Any) -> Any:
    left, right = _core.asarray(a), _core.asarray(b)
    return ufunc(left.reshape(left.shape + (1,) * right.ndim), right, **options)


def at(ufunc: Any, a: Any, indices: Any, b: Any = None) -> None:
    if isinstance(a, Array) and b is not None and ufunc is _core.subtract:
        _core._update_at(a, indices, -_core.asarray(b, a.dtype), "add")
    elif isinstance(a, Array) and b is not None and ufunc in _UPDATES:
        _core._update_at(a, indices, b, ufunc.__name__)
    else:
        arguments = (a, indices) if b is None else (a, indices, b)
        on_host(getattr(np, ufunc.__name__).at, arguments, {}, target=a)
