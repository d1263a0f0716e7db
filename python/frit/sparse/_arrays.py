"""The two layouts of a sparse matrix."""

from __future__ import annotations

import copy
import dataclasses
import importlib
import operator
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from frit import _core, _parameters
from frit._core import Array, _solvers, asarray

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

Parts = tuple[Array, ...]


def issparse(x: Any) -> bool:
    """Whether it is a sparse array of frit's or of SciPy's."""
    return hasattr(x, "tocoo") and hasattr(x, "nnz")


def _parse(
    source: Any, shape: Any, dtype: DTypeLike | None, takes_rows: bool
) -> tuple[bool, Parts, tuple[int, ...]]:
    """Whether the parts are compressed rows, the checked parts, and the shape."""
    own_shape = None
    if issparse(source):
        own_shape = source.shape
        if source.format == "csr" or (takes_rows and not isinstance(source, _Sparse)):
            source = source.tocsr()
            source = source.data, source.indices, source.indptr
        else:
            source = source.tocoo()
            source = source.data, (source.row, source.col)
    elif isinstance(source, tuple) and len(source) == 2 and isinstance(source[0], int | np.integer):
        own_shape, source = source, ([], ([], []))
    elif not isinstance(source, tuple):
        dense = asarray(source, dtype)
        data, *positions = _solvers.from_dense(dense)
        own_shape, source = dense.shape, (data, positions)
    if own_shape is not None and shape is not None and tuple(shape) != tuple(own_shape):
        raise ValueError(f"sparse: the shape {shape} does not match that of the data, {own_shape}")
    shape = shape if own_shape is None else own_shape
    is_compressed = len(source) == 3
    arrays = source[1:] if is_compressed else source[1] if len(source) == 2 else ()
    if len(arrays) != 2:
        raise ValueError("sparse: needs (data, indices, indptr), (data, (row, col)) or a matrix")
    first, second = map(asarray, arrays)
    if shape is None and first.size == 0:
        raise ValueError("sparse: an array with no entries needs its shape")
    if shape is None:
        shape = (
            (second.size - 1, int(first.max()) + 1)
            if is_compressed
            else (int(first.max()) + 1, int(second.max()) + 1)
        )
    shape = tuple(map(operator.index, shape))
    build = _solvers.csr_array if is_compressed else _solvers.coo_array
    return is_compressed, build((asarray(source[0], dtype), first, second), shape), shape


@dataclasses.dataclass(init=False, repr=False, eq=False)
class _Sparse:
    data: Array
    # Unlike an int, a range is never traced.
    _rows: range
    _columns: range

    format: ClassVar[str]
    _index_names: ClassVar[tuple[str, str]]
    ndim: ClassVar = 2
    # So a dense array leaves its operators to this one.
    __array_ufunc__: ClassVar = None

    def _assign(self, parts: Parts, shape: tuple[int, ...]) -> Self:
        self.data, self._rows, self._columns = parts[0], range(shape[0]), range(shape[1])
        # They have been checked, and must stay as they are.
        for indices in parts[1:]:
            indices.setflags(write=False)
        vars(self).update(zip(self._index_names, parts[1:], strict=True))
        return self

    @classmethod
    def _of(cls, parts: Parts, shape: tuple[int, ...]) -> Self:
        return object.__new__(cls)._assign(parts, shape)

    @property
    def _parts(self) -> Parts:
        return self.data, *(getattr(self, name) for name in self._index_names)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return len(self._rows), len(self._columns)

    @property
    def dtype(self) -> np.dtype[Any]:
        """That of the stored values."""
        return self.data.dtype

    @property
    def nnz(self) -> int:
        """The number of stored values."""
        return self.data.size

    @property
    def T(self) -> coo_array:
        """The transpose, as a coo_array with the same stored values."""
        data, row, col = self.tocoo()._parts
        return coo_array._of((data, col, row), self.shape[::-1])

    def transpose(self) -> coo_array:
        """The same as T."""
        return self.T

    def with_data(self, data: ArrayLike) -> Self:
        """The matrix with other values at the same places."""
        values = asarray(data)
        if values.shape != self.data.shape:
            raise ValueError(f"with_data: needs shape {self.data.shape}, not {values.shape}")
        return self._of((values, *self._parts[1:]), self.shape)

    def copy(self) -> Self:
        """A matrix with arrays of its own."""
        return self._of(tuple(map(copy.copy, self._parts)), self.shape)

    def astype(self, dtype: DTypeLike) -> Self:
        """The matrix with its values converted."""
        return self.with_data(self.data.astype(dtype))

    def conj(self) -> Self:
        """The complex conjugate."""
        return self.with_data(self.data.conj())

    conjugate = conj

    def tocoo(self) -> coo_array:
        """The matrix with a row and a column for each value."""
        return (
            self
            if isinstance(self, coo_array)
            else coo_array._of(_solvers.tocoo(self._parts, self.shape), self.shape)
        )

    def tocsr(self) -> csr_array:
        """The matrix in compressed rows."""
        return (
            self
            if isinstance(self, csr_array)
            else csr_array._of(_solvers.tocsr(self._parts, self.shape), self.shape)
        )

    def toarray(self) -> Array:
        """The dense matrix."""
        return _solvers.toarray(self.tocoo()._parts, self.shape)

    todense = toarray

    def to_scipy(self) -> Any:
        """A copy as SciPy's array of the same layout."""
        data, first, second = map(np.array, self._parts)
        kind = getattr(importlib.import_module("scipy.sparse"), f"{self.format}_array")
        return kind(
            (data, first, second) if self.format == "csr" else (data, (first, second)), self.shape
        )

    def diagonal(self, k: int = 0) -> Array:
        """Diagonal k, as a dense vector."""
        return _solvers.diagonal(self.tocoo()._parts, self.shape, k)

    def sum(self, axis: int | None = None) -> Array:
        """The sum of all the values, or the dense vector of sums along an axis."""
        return (
            self.data.sum() if axis is None else _solvers.sum(self.tocoo()._parts, self.shape, axis)
        )

    def mean(self, axis: int | None = None) -> Array:
        """The mean, zeros included, of all the elements or along an axis."""
        return self.sum(axis) / (
            self.shape[0] * self.shape[1] if axis is None else self.shape[axis]
        )

    def trace(self, offset: int = 0) -> Array:
        """The sum of a diagonal."""
        return self.diagonal(offset).sum()

    def __matmul__(self, other: ArrayLike) -> Array:
        if issparse(other):
            raise TypeError(
                "sparse: multiplies only by a dense array. Multiply by each factor in turn, "
                "or use to_scipy"
            )
        product = _solvers.csr_matmul if self.format == "csr" else _solvers.coo_matmul
        return product(self._parts, self.shape, other)

    def dot(self, other: ArrayLike) -> Array:
        """The same as self @ other."""
        return self @ other

    def __rmatmul__(self, other: ArrayLike) -> Array:
        return (self.T @ asarray(other).T).T

    def _at_entries(self, other: ArrayLike) -> Array:
        if issparse(other):
            raise TypeError(
                "sparse: * and / take a number or a dense array. Use toarray or to_scipy"
            )
        dense = asarray(other)
        if dense.ndim == 0:
            return other  # type: ignore[return-value]
        entries = self.tocoo()
        picked: Array = _core.broadcast_to(dense, self.shape)[entries.row, entries.col]
        return picked

    def __mul__(self, other: ArrayLike) -> Self:
        return self.with_data(self.data * self._at_entries(other))

    __rmul__ = __mul__

    def multiply(self, other: ArrayLike) -> Self:
        """The same as self * other."""
        return self * other

    def __truediv__(self, other: ArrayLike) -> Self:
        return self.with_data(self.data / self._at_entries(other))

    def __neg__(self) -> Self:
        return self.with_data(-self.data)

    def __add__(self, other: Any) -> Any:
        # Python's sum starts from 0.
        if type(other) is int and other == 0:
            return self.with_data(self.data.copy())
        if np.shape(other) != self.shape:
            raise ValueError(f"sparse: cannot add shapes {self.shape} and {np.shape(other)}")
        if not issparse(other):
            return self.toarray() + other
        both = zip(self.tocoo()._parts, coo_array(other)._parts, strict=True)
        total = coo_array._of(tuple(map(_core.concatenate, both)), self.shape)
        return total.tocsr() if self.format == "csr" else total

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        return self + -(other if issparse(other) else asarray(other))

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __eq__(self, other: object) -> bool:
        if self is not other and (issparse(other) or _parameters.is_array(other)):
            raise TypeError("sparse: has no comparison of elements. Compare toarray()")
        return self is other

    __hash__ = object.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        from frit._pickle import stored

        return stored("sparse", type(self).__name__, self._parts, self.shape)

    def __repr__(self) -> str:
        return f"<{self.format}_array of shape {self.shape} with {self.nnz} {self.dtype} values>"


class csr_array(_Sparse):
    """A matrix in compressed rows, whose products use every core.

    It is made from a sparse or a dense matrix, from (data, indices, indptr), or from (data, (row,
    col)).
    """

    format = "csr"
    _index_names = ("indices", "indptr")
    indices: Array
    indptr: Array

    def __init__(self, arg1: Any, shape: Any = None, dtype: DTypeLike | None = None) -> None:
        is_compressed, parts, shape = _parse(arg1, shape, dtype, takes_rows=True)
        self._assign(parts if is_compressed else _solvers.tocsr(parts, shape), shape)


class coo_array(_Sparse):
    """A matrix as values with their rows and columns, in any order. Those at one place add up.

    It is made from a sparse or a dense matrix, or from (data, (row, col)).
    """

    format = "coo"
    _index_names = ("row", "col")
    row: Array
    col: Array

    def __init__(self, arg1: Any, shape: Any = None, dtype: DTypeLike | None = None) -> None:
        is_compressed, parts, shape = _parse(arg1, shape, dtype, takes_rows=False)
        self._assign(_solvers.tocoo(parts, shape) if is_compressed else parts, shape)

    @property
    def coords(self) -> tuple[Array, Array]:
        """The rows and the columns of the values."""
        return self.row, self.col
