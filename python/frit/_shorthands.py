"""NumPy's shorthands, which only rearrange their arguments for other functions."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from frit import _core, _labels
from frit._core import Array, asarray
from frit._dispatch import on_host

__all__ = [
    "apply_along_axis",
    "ascontiguousarray",
    "block",
    "c_",
    "diag_indices",
    "diagflat",
    "divmod",
    "fromfunction",
    "iscomplex",
    "iscomplexobj",
    "isreal",
    "isrealobj",
    "ix_",
    "matvec",
    "mgrid",
    "ogrid",
    "r_",
    "rollaxis",
    "vecmat",
]


def _expand(part: Any) -> Any:
    """A slice as the numbers that it spans. An imaginary step is a count, and includes the stop."""
    if not isinstance(part, slice):
        return part
    start = 0 if part.start is None else part.start
    if iscomplexobj(part.step):
        return _core.linspace(start, part.stop, int(abs(part.step)))
    return _core.arange(start, part.stop, part.step)


@dataclasses.dataclass(frozen=True)
class _Grid:
    """`mgrid[0:3, 0:1:5j]` stacks the coordinates of a grid; `ogrid` leaves them to broadcast."""

    is_sparse: bool

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice):
            return _expand(key)
        axes = [_expand(part) for part in key]
        dtype = _core.concatenate(axes).dtype
        axes = [axis.astype(dtype) for axis in axes]
        grids = _core.meshgrid(*axes, sparse=self.is_sparse, indexing="ij")
        return grids if self.is_sparse else _core.stack(grids)


@dataclasses.dataclass(frozen=True)
class _Joiner:
    """`r_[0, x, 5:8]` joins its parts end to end; `c_[x, y]` joins them as columns."""

    as_columns: bool

    def __getitem__(self, key: Any) -> Array:
        key = key if isinstance(key, tuple) else (key,)
        if key and isinstance(key[0], str):
            joined: Array = on_host((np.c_ if self.as_columns else np.r_).__getitem__, (key,), {})
            return joined
        if self.as_columns:
            _labels.require_same_labels("c_", key)
        given = [each if isinstance(each, int | float) else asarray(_expand(each)) for each in key]
        dtype = np.result_type(*(getattr(each, "dtype", each) for each in given))
        parts = [asarray(each, dtype) for each in given]
        if self.as_columns:
            columns = [part.reshape(-1, 1) if part.ndim < 2 else part for part in parts]
            return _core.concatenate(columns, -1)
        return _core.concatenate([_core.atleast_1d(part) for part in parts])


mgrid = _Grid(is_sparse=False)
ogrid = _Grid(is_sparse=True)
r_ = _Joiner(as_columns=False)
c_ = _Joiner(as_columns=True)


def ix_(*args: ArrayLike) -> tuple[Array, ...]:
    """Indices that select the grid of some rows, some columns, and so on."""
    axes = [asarray(each) for each in args]
    if any(axis.ndim != 1 for axis in axes):
        raise ValueError(f"ix_: needs vectors, not shapes {[axis.shape for axis in axes]}")
    axes = [axis.nonzero()[0] if axis.dtype == bool or axis.size == 0 else axis for axis in axes]
    return _core.meshgrid(*axes, copy=False, sparse=True, indexing="ij")


def iscomplexobj(x: Any) -> bool:
    """Whether the dtype is complex."""
    if isinstance(x, list | tuple):
        return any(map(iscomplexobj, x))
    return x.dtype.kind == "c" if isinstance(x, Array) else np.iscomplexobj(x)


def isrealobj(x: Any) -> bool:
    """Whether the dtype is not complex."""
    return not iscomplexobj(x)


def iscomplex(x: ArrayLike) -> Array:
    """Where the imaginary part is not zero."""
    return _core.not_equal(_core.imag(x), 0)


def isreal(x: ArrayLike) -> Array:
    """Where the imaginary part is zero."""
    return _core.equal(_core.imag(x), 0)


def diag_indices(n: int, ndim: int = 2) -> tuple[Array, ...]:
    """Indices that select the main diagonal."""
    return (_core.arange(n),) * ndim


def diagflat(v: ArrayLike, k: int = 0) -> Array:
    """The matrix that has the flat array on diagonal k."""
    return _core.diag(_core.ravel(v), k)


def matvec(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Products of matrices and vectors. Leading axes are a batch, and broadcast."""
    return _core.matmul(x1, _core.expand_dims(x2, -1))[..., 0]


def vecmat(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Products of conjugated vectors and matrices. Leading axes are a batch, and broadcast."""
    return _core.matmul(_core.expand_dims(_core.conj(x1), -2), x2)[..., 0, :]


def rollaxis(a: ArrayLike, axis: int, start: int = 0) -> Array:
    """A view with one axis moved to just before another."""
    rank = asarray(a).ndim
    axis = np.lib.array_utils.normalize_axis_index(axis, rank)
    if not -rank <= start <= rank:
        raise np.exceptions.AxisError(f"rollaxis: start {start} is out of bounds for {rank} axes")
    start = start + rank if start < 0 else start
    return _core.moveaxis(a, axis, start - 1 if axis < start else start)


def fromfunction(
    function: Callable[..., Any], shape: tuple[int, ...], *, dtype: DTypeLike = float, **kwargs: Any
) -> Any:
    """Call a function once, with the coordinates of every element."""
    return function(*_core.indices(shape, dtype), **kwargs)


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """The array itself, or a copy if it is a view with gaps. It has at least one axis."""
    array = _core.array(a, dtype, copy=None, ndmin=1)
    return array if array.flags.c_contiguous else array.copy()


def divmod(x1: ArrayLike, x2: ArrayLike, /) -> tuple[Array, Array]:
    """x1 // x2 and x1 % x2."""
    return _core.floor_divide(x1, x2), _core.remainder(x1, x2)


def apply_along_axis(
    func1d: Callable[..., ArrayLike], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any
) -> Array:
    """Call a function on each vector along an axis, one after another. See also vmap."""
    vectors = _core.moveaxis(arr, axis, -1)
    others = vectors.shape[:-1]
    results = _core.stack(
        [asarray(func1d(vectors[at], *args, **kwargs)) for at in np.ndindex(others)]
    )
    results = results.reshape(others + results.shape[1:])
    added = range(len(others), results.ndim)
    return _core.moveaxis(results, added, [axis % vectors.ndim + i for i in range(len(added))])


def _blocks_in(item: Any) -> list[Any]:
    return [x for each in item for x in _blocks_in(each)] if isinstance(item, list) else [item]


def block(arrays: Any) -> Array:
    """Join nested lists of blocks: the innermost along the last axis, and so on outwards."""

    def survey(item: Any) -> tuple[int, int]:
        if isinstance(item, tuple):
            raise TypeError("block: only lists arrange blocks, and this is a tuple")
        if not isinstance(item, list):
            return 0, asarray(item).ndim
        found = [survey(each) for each in item]
        depths = {depth for depth, _ in found}
        if len(depths) != 1:
            raise ValueError("block: the lists must be equally deep, and not empty")
        return depths.pop() + 1, max(rank for _, rank in found)

    def join(item: Any, depth: int) -> Array:
        if depth == 0:
            return _core.array(item, ndmin=max(nesting, rank))
        for neighbours in zip(*map(_blocks_in, item), strict=False):
            labelled = filter(_labels.is_labelled, neighbours)
            _labels.require_same_labels(
                "block",
                [_labels.without_positions(x, -depth) if x.ndim >= depth else x for x in labelled],
            )
        return _core.concatenate([join(each, depth - 1) for each in item], -depth)

    nesting, rank = survey(arrays)
    return join(arrays, nesting)
