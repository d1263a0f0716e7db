"""Linear algebra, as in numpy.linalg. The last two axes are a matrix, and the others a batch.

A matrix that cannot be factored raises LinAlgError at the call, or from a traced function when the
result is read. With check=False there is no error, and that matrix's result is NaN.
"""

from __future__ import annotations

import functools
import importlib.util
import math
import os
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload

import numpy as np
from numpy.linalg import LinAlgError

from frit import _core
from frit._core import Array, TracerError, _linalg, matmul, matrix_transpose, tensordot, vecdot
from frit._through_numpy import borrow_name

if TYPE_CHECKING:
    from collections.abc import Iterable

    from numpy.typing import ArrayLike, DTypeLike

__all__ = [
    "EigResult",
    "EighResult",
    "LinAlgError",
    "QRResult",
    "SVDResult",
    "SlogdetResult",
    "block_diag",
    "cho_factor",
    "cho_solve",
    "cholesky",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "expm",
    "inv",
    "library",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_banded",
    "solve_triangular",
    "sqrtm",
    "svd",
    "svdvals",
    "tensordot",
    "toeplitz",
    "trace",
    "vecdot",
    "vector_norm",
]


def _locate_openblas() -> None:
    # Importing the package would load its library at once, and with global symbols.
    package = importlib.util.find_spec("scipy_openblas32")
    if package is not None and package.origin is not None:
        _linalg.set_library_folder(os.path.join(os.path.dirname(package.origin), "lib"))


_locate_openblas()


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def library() -> str:
    """Load the BLAS and LAPACK library that frit uses, and describe it."""
    return _linalg.library_description()


def multi_dot(arrays: Iterable[ArrayLike], *, out: Array | None = None) -> Array:
    """The product of matrices, in the order that takes the least work. The ends may be vectors."""
    factors = [_core.asarray(each) for each in arrays]
    if len(factors) < 2:
        raise ValueError("multi_dot: needs at least two arrays")
    if len(factors) == 2:
        return _core.dot(factors[0], factors[1], out)
    first, *inner, last = factors
    if {first.ndim, last.ndim} - {1, 2} or any(each.ndim != 2 for each in inner):
        raise LinAlgError(f"multi_dot: needs matrices, not shapes {[x.shape for x in factors]}")
    sides = [math.prod(first.shape[:-1]), *map(len, factors[1:]), math.prod(last.shape[1:])]
    # For each run of factors: its least number of multiplications, and where that splits it.
    best = {(i, i + 1): (0, i) for i in range(len(factors))}
    for length in range(2, len(factors) + 1):
        for i in range(len(factors) - length + 1):
            j = i + length
            best[i, j] = min(
                (best[i, k][0] + best[k, j][0] + sides[i] * sides[k] * sides[j], k)
                for k in range(i + 1, j)
            )

    def product(i: int, j: int) -> Array:
        return factors[i] if j == i + 1 else product(i, best[i, j][1]) @ product(best[i, j][1], j)

    return _core._deliver("multi_dot", product(0, len(factors)), out)


def solve(a: ArrayLike, b: ArrayLike, *, check: bool = True) -> Array:
    """The x with a @ x = b. b is one vector, or matrices whose batch broadcasts with a's."""
    return _linalg.solve(a, b, bool(check))


def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    check: bool = True,
) -> Array:
    """Solve with one triangle of a, as SciPy does. trans "T" transposes, and "C" conjugates too.

    overwrite_b and check_finite have no effect.
    """
    if trans in (2, "C"):
        a = _core.conj(a)
    options = bool(unit_diagonal), bool(check)
    if trans in (1, 2, "T", "C"):
        return _linalg.solve_triangular(matrix_transpose(a), b, bool(lower), *options)
    if trans not in (0, "N"):
        raise ValueError(f"solve_triangular: trans must be 'N', 'T' or 'C', not {trans!r}")
    return _linalg.solve_triangular(a, b, not lower, *options)


def solve_banded(
    l_and_u: tuple[int, int],
    ab: ArrayLike,
    b: ArrayLike,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    check: bool = True,
) -> Array:
    """Solve with l diagonals below the main one and u above, where ab[u + i - j, j] is a[i, j]."""
    return _linalg.solve_banded(l_and_u[0], l_and_u[1], ab, b, bool(check))


def cho_factor(
    a: ArrayLike,
    lower: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    check: bool = True,
) -> tuple[Array, bool]:
    """A Cholesky factor and `lower`, as the pair that cho_solve takes."""
    return cholesky(a, upper=not lower, check=check), bool(lower)


def cho_solve(
    c_and_lower: tuple[ArrayLike, Any],
    b: ArrayLike,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """The x with a @ x = b, given cho_factor(a)."""
    factor, lower = c_and_lower
    if isinstance(lower, Array) and lower._is_abstract:
        factor, lower = _core.where(lower, factor, matrix_transpose(factor).conj()), True
    return _linalg.cho_solve(factor, b, not lower)


def lu_factor(
    a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, Array]:
    """The factors L and U of a square matrix, in one, and the row that each row was swapped
    with."""
    factors, pivots = _linalg.lu_factor(a)
    return factors, pivots


def lu_solve(
    lu_and_piv: tuple[ArrayLike, ArrayLike],
    b: ArrayLike,
    trans: int = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    check: bool = True,
) -> Array:
    """The x with a @ x = b, given lu_factor(a). trans 1 transposes a, and 2 conjugates it too."""
    if trans not in (0, 1, 2):
        raise ValueError(f"lu_solve: trans must be 0, 1 or 2, not {trans!r}")
    factors, pivots = lu_and_piv
    return _linalg.lu_solve(
        _core.conj(factors) if trans == 2 else factors, pivots, b, bool(trans), bool(check)
    )


def expm(A: ArrayLike) -> Array:
    """The exponential of each matrix."""
    return _linalg.expm(A)


def sqrtm(A: ArrayLike, *, check: bool = True) -> Array:
    """The principal square root of each matrix. One with negative eigenvalues must be complex."""
    return _linalg.sqrtm(A, bool(check))


def block_diag(*arrs: ArrayLike) -> Array:
    """The matrices along the diagonal of one that is otherwise 0. A vector is a row."""
    return _linalg.block_diag(arrs)


def toeplitz(c: ArrayLike, r: ArrayLike | None = None) -> Array:
    """The matrix with constant diagonals that has the first column c and the first row r."""
    return _linalg.toeplitz(c, r)


def inv(a: ArrayLike, *, check: bool = True) -> Array:
    """The inverse. To apply it to something, solve is faster and more accurate."""
    return _linalg.inv(a, bool(check))


def matrix_power(a: ArrayLike, n: int) -> Array:
    """a @ a @ ... with n factors, of the inverse if n is negative."""
    power = _linalg.matrix_power(a, n)
    return a if n == 1 and isinstance(a, Array) else power


def det(a: ArrayLike) -> Array:
    """The determinant."""
    return _linalg.det(a)


def slogdet(a: ArrayLike) -> SlogdetResult:
    """The determinant's sign, and the logarithm of its magnitude."""
    return SlogdetResult(*_linalg.slogdet(a))


def cholesky(a: ArrayLike, /, *, upper: bool = False, check: bool = True) -> Array:
    """The factor L of L @ L.T, or its transpose. Only that triangle of a is read."""
    return _linalg.cholesky(a, bool(upper), bool(check))


@overload
def qr(a: ArrayLike, mode: Literal["reduced", "complete"] = "reduced") -> QRResult: ...
@overload
def qr(a: ArrayLike, mode: Literal["r"]) -> Array: ...
def qr(a: ArrayLike, mode: str = "reduced") -> QRResult | Array:
    """Q with orthonormal columns and an upper triangular R, or R alone, such that a = Q @ R."""
    if mode == "r":
        return _linalg.qr_r(a)
    if mode not in ("reduced", "complete"):
        raise ValueError(f"qr: mode must be 'reduced', 'complete' or 'r', not {mode!r}")
    return QRResult(*_linalg.qr(a, mode == "complete"))


def eigh(a: ArrayLike, UPLO: str = "L") -> EighResult:
    """The ascending eigenvalues of a symmetric matrix, and its eigenvectors as columns."""
    return EighResult(*_linalg.eigh(a, _is_upper("eigh", UPLO)))


def eigvalsh(a: ArrayLike, UPLO: str = "L") -> Array:
    """The ascending eigenvalues of a symmetric matrix, of which one triangle is read."""
    return _linalg.eigvalsh(a, _is_upper("eigvalsh", UPLO))


def eig(a: ArrayLike) -> EigResult:
    """The complex eigenvalues of any square matrix, and its unit eigenvectors as columns."""
    return EigResult(*_linalg.eig(a))


def eigvals(a: ArrayLike) -> Array:
    """The eigenvalues of any square matrix, as complex numbers in no particular order."""
    return _linalg.eigvals(a)


def _is_upper(operation: str, triangle: str) -> bool:
    if triangle not in ("L", "l", "U", "u"):
        raise ValueError(f"{operation}: UPLO must be 'L' or 'U', not {triangle!r}")
    return triangle in ("U", "u")


@overload
def svd(
    a: ArrayLike,
    full_matrices: bool = True,
    compute_uv: Literal[True] = True,
    hermitian: bool = False,
) -> SVDResult: ...
@overload
def svd(
    a: ArrayLike, full_matrices: bool = True, *, compute_uv: Literal[False], hermitian: bool = False
) -> Array: ...
def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> SVDResult | Array:
    """U, the descending singular values S, and Vh, such that a = U @ diag(S) @ Vh."""
    a = _symmetric_if(hermitian, a)
    if not compute_uv:
        return _linalg.svdvals(a)
    return SVDResult(*_linalg.svd(a, bool(full_matrices)))


def _symmetric_if(hermitian: bool, a: ArrayLike) -> ArrayLike:
    # NumPy then reads only the lower triangle.
    return _core.tril(a) + _core.tril(a, -1).mT.conj() if hermitian else a


def svdvals(x: ArrayLike, /) -> Array:
    """The descending singular values."""
    return _linalg.svdvals(x)


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[Array, Array, Array, Array]:
    """The shortest x that minimises |a @ x - b|, the residuals, a's rank and its singular values.

    As in NumPy, the residuals are empty unless a is tall and of full rank. Where that would make
    a shape depend on traced values, and for a batch, they are always given.
    """
    a, b = _core.asarray(a), _core.asarray(b)
    if a.ndim == 2 and b.ndim in (1, 2) and a.shape[0] != b.shape[0]:
        raise LinAlgError(f"lstsq: shapes {a.shape} and {b.shape} must have as many rows")
    if rcond is not None and rcond < 0:
        rcond = float(np.finfo(np.float64).epsneg)
    x, residuals, rank, values = _linalg.lstsq(a, b, rcond)
    if a.ndim == 2 and (a.shape[0] <= a.shape[1] or _is_known_below(rank, a.shape[1])):
        residuals = residuals[..., :0]
    return x, residuals, rank, values


def _is_known_below(rank: Array, limit: int) -> bool:
    try:
        return bool(rank < limit)
    except TracerError:
        return False


def pinv(
    a: ArrayLike,
    rcond: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = None,
) -> Array:
    """The pseudo-inverse. Singular values up to rtol (or rcond) times the greatest count as 0."""
    if rcond is not None and rtol is not None:
        raise ValueError("pinv: rcond and rtol mean the same. Give only one")
    return _linalg.pinv(_symmetric_if(hermitian, a), rtol if rcond is None else rcond)


def matrix_rank(
    A: ArrayLike,
    tol: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = None,
) -> Array:
    """The number of singular values above tol, or above rtol times the greatest."""
    matrices = _core.asarray(_symmetric_if(hermitian, A))
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank: give tol or rtol, not both")
    if tol is None or matrices.ndim < 2:
        return _linalg.matrix_rank(matrices, rtol)
    return _core.count_nonzero(svdvals(matrices) > _core.expand_dims(tol, -1), axis=-1)


def norm(
    x: ArrayLike,
    ord: float | str | None = None,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
) -> Array:
    """A vector norm along one axis, or a matrix norm along two. Its gradient is 0 at 0."""
    return _linalg.norm(x, ord, axis, bool(keepdims))


def vector_norm(
    x: ArrayLike,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
    ord: float = 2,
) -> Array:
    """The norm of all the given axes, taken as one vector."""
    return _linalg.vector_norm(x, ord, axis, bool(keepdims))


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: float | str = "fro") -> Array:
    """The norm of each matrix: "fro", "nuc", or 1, 2, inf or their negatives."""
    return _linalg.norm(x, ord, (-2, -1), bool(keepdims))


def cond(x: ArrayLike, p: float | str | None = None) -> Array:
    """The condition number in the matrix norm p, which by default is 2."""
    return _linalg.cond(x, p)


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """The cross products of vectors of length 3."""
    return _core._cross_in_space(x1, x2, axis)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    """A diagonal of each matrix."""
    return _core.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Array:
    """The sum of a diagonal of each matrix."""
    return _core.sum(diagonal(x, offset=offset), axis=-1, dtype=dtype)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The product of each element of one vector with each of another."""
    x1, x2 = _core.asarray(x1), _core.asarray(x2)
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"outer: needs two vectors, and got shapes {x1.shape} and {x2.shape}")
    return _core.outer(x1, x2)


if not TYPE_CHECKING:
    __getattr__ = functools.partial(borrow_name, source=np.linalg)
