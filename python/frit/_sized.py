"""Functions whose result's length depends on values, unless they are given a `size` as in JAX."""

from typing import Any

from numpy.typing import ArrayLike

from frit import _core
from frit._core import Array, asarray

__all__ = ["argwhere", "flatnonzero", "nonzero", "unique"]


def _first_true(mask: Array, size: int) -> tuple[Array, Array]:
    """Positions in a vector, and which of them are real. The others are 0."""
    ranks = _core.where(mask, _core.cumsum(mask) - 1, -1)
    positions = _core.segment_sum(_core.arange(len(mask)), ranks, size)
    return positions, _core.arange(size) < mask.sum()


def nonzero(a: ArrayLike, *, size: int | None = None, fill_value: Any = 0) -> tuple[Array, ...]:
    """The positions of the non-zero elements, one array for each axis.

    With `size`, each array is cut to that length or padded with `fill_value`.
    """
    if size is None:
        return _core.nonzero(a)
    mask = asarray(a, bool)
    if not mask.ndim:
        raise ValueError("nonzero: needs at least one axis. Reshape the scalar to (1,)")
    flat, is_real = _first_true(mask.ravel(), size)
    places = _core.unravel_index(flat, mask.shape) if mask.size else (flat,) * mask.ndim
    fills = fill_value if isinstance(fill_value, tuple) else (fill_value or 0,) * mask.ndim
    return tuple(_core.where(is_real, x, fill) for x, fill in zip(places, fills, strict=True))


def flatnonzero(a: ArrayLike, *, size: int | None = None, fill_value: Any = 0) -> Array:
    """Where the flat array is not zero. `size` is as for `nonzero`."""
    if size is None:
        return _core.flatnonzero(a)
    return nonzero(_core.ravel(a), size=size, fill_value=fill_value)[0]


def argwhere(a: ArrayLike, *, size: int | None = None, fill_value: Any = 0) -> Array:
    """The position of each non-zero element, as a row. `size` is as for `nonzero`."""
    if size is None:
        return _core.argwhere(a)
    return _core.stack(nonzero(a, size=size, fill_value=fill_value), -1)


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
    size: int | None = None,
    fill_value: ArrayLike | None = None,
) -> Any:
    """The distinct elements, or slices across an axis, in ascending order.

    With `size`, they are cut to that many or padded with `fill_value`, by default with the least.
    """
    wanted = bool(return_index), bool(return_inverse), bool(return_counts)
    if size is None:
        return _core.unique(ar, *wanted, axis, equal_nan=bool(equal_nan))
    given = asarray(ar)
    rows = given.ravel() if axis is None else _core.moveaxis(given, axis, 0)
    if not rows.size:
        raise ValueError(f"unique: size cannot be given for an array of shape {given.shape}")
    order = _core.lexsort(rows.reshape(len(rows), -1).T[::-1])
    ordered = rows[order]
    differs = ordered[1:] != ordered[:-1]
    if equal_nan and rows.ndim == 1:
        differs &= ~(_core.isnan(ordered[1:]) & _core.isnan(ordered[:-1]))
    is_start = _core.append(True, differs.any(tuple(range(1, rows.ndim))))
    starts, is_real = _first_true(is_start, size)
    values, ranks = ordered[starts], _core.cumsum(is_start) - 1
    if fill_value is not None:
        values = _core.where(is_real, values.T, asarray(fill_value, values.dtype).T[..., None]).T
    inverse = _core.segment_sum(ranks, order, len(order))
    extras = (
        order[starts],
        inverse.reshape(given.shape) if axis is None else inverse,
        _core.segment_sum(_core.ones_like(ranks), ranks, size),
    )
    values = _core.moveaxis(values, 0, axis or 0)
    chosen = [x for x, is_wanted in zip(extras, wanted, strict=True) if is_wanted]
    return (values, *chosen) if chosen else values
