"""Iterative solvers of A @ x = b, as in scipy.sparse.linalg, differentiated at their solution.

A, and the preconditioner M, may be a sparse matrix, a dense one or a linear function. With a
function, b may be a tree. They stop when the residual is at most max(rtol * |b|, atol), and return
(x, info). info is 0 on success, the number of iterations if those ran out or stalled, and -1 for a
breakdown or a NaN.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from frit._callbacks import ShapeDtypeStruct, pure_callback
from frit._core import _solvers, asarray, eval as evaluate
from frit._solving import Unknown
from frit.sparse._arrays import csr_array, issparse

__all__ = ["bicgstab", "cg", "gmres"]


def _operator(name: str, given: Any, unknown: Unknown) -> Callable[..., Any] | None:
    if given is None:
        return None
    if hasattr(given, "matvec"):
        dtype = np.result_type(given.dtype, unknown.start.dtype, np.float32)
        return lambda x: pure_callback(
            given.matvec, ShapeDtypeStruct(x.shape, np.result_type(dtype, x.dtype)), x
        )
    if callable(given):
        return unknown.function(given, (), unknown.pack)
    matrix = (
        asarray(given)
        if not issparse(given)
        else given
        if hasattr(given, "with_data")
        else csr_array(given)
    )
    if matrix.shape != unknown.start.shape[:1] * 2 or unknown.start.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"{name}: needs a square matrix and a vector of its size, not shapes "
            f"{matrix.shape} and {unknown.start.shape}"
        )
    return lambda x: matrix @ x


def _solve(name: str, A: Any, b: Any, x0: Any, M: Any, **options: Any) -> tuple[Any, Any]:
    unknown = Unknown(b)
    start = None if x0 is None else unknown.pack(x0)
    if start is not None and not callable(A) and start.size == unknown.start.size:
        start = start.reshape(unknown.start.shape)
    x, info = getattr(_solvers, name)(
        _operator(name, A, unknown),
        unknown.start,
        x0=start,
        M=_operator(name, M, unknown),
        **options,
    )
    x = x if callable(A) else x.reshape(-1)
    return unknown.unpack(x), info if _solvers.is_tracing() else int(evaluate(x, info)[1])


def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
) -> tuple[Any, Any]:
    """Conjugate gradients, for a matrix that is symmetric or Hermitian, and positive definite."""
    return _solve("cg", A, b, x0, M, rtol=rtol, atol=atol, maxiter=maxiter)


def bicgstab(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
) -> tuple[Any, Any]:
    """Stabilised biconjugate gradients, for any square matrix."""
    return _solve("bicgstab", A, b, x0, M, rtol=rtol, atol=atol, maxiter=maxiter)


def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
) -> tuple[Any, Any]:
    """The least residual over `restart` directions, 20 by default. maxiter counts the restarts."""
    return _solve("gmres", A, b, x0, M, rtol=rtol, atol=atol, maxiter=maxiter, restart=restart)
