"""Batches of small fits and roots, and a large sparse system."""

from typing import Any

import numpy as np
import scipy.optimize
import scipy.sparse
import scipy.sparse.linalg

import frit
from benchmarks.case import Case
from benchmarks.programs.spectra import by_frit


def for_each(xp: Any, is_root: bool, residuals: Any, start: Any, rows: Any) -> Any:
    name = "root" if is_root else "least_squares"
    if xp is np:
        solve = getattr(scipy.optimize, name)
        return np.stack(
            [
                solve(residuals, start, args=(row,), method="hybr" if is_root else "lm").x
                for row in rows
            ]
        )
    if xp is frit:
        return frit.vmap(lambda row: getattr(frit.optimize, name)(residuals, start, args=(row,)).x)(
            rows
        )
    import jax
    import optimistix

    method = (optimistix.Newton if is_root else optimistix.LevenbergMarquardt)(1e-8, 1e-8)
    find = optimistix.root_find if is_root else optimistix.least_squares
    return jax.vmap(lambda row: find(residuals, method, xp.asarray(start), row, throw=False).value)(
        rows
    )


def curves(count: int, *, scale: float) -> Case:
    count, rng, t = max(2, round(count * scale)), np.random.default_rng(0), np.linspace(0, 4, 50)
    a, k, c = rng.uniform(1, 2, (3, count, 1))

    def program(xp: Any, rows: Any) -> Any:
        return for_each(
            xp, False, lambda p, y: p[0] * xp.exp(-p[1] * t) + p[2] - y, np.ones(3), rows
        )

    rows = a * np.exp(-k * t) + c + 0.02 * rng.normal(size=(count, len(t)))
    return Case(f"{count:,} fits of 3 parameters to 50 points", program, (rows,), count)


def roots(count: int, *, scale: float) -> Case:
    count = max(2, round(count * scale))

    def program(xp: Any, rows: Any) -> Any:
        return for_each(
            xp, True, lambda x, c: x + 0.2 * x**3 + 0.3 * xp.sin(x[::-1]) - c, np.ones(2), rows
        )

    return Case(
        f"{count:,} roots of 2 equations",
        program,
        (np.random.default_rng(0).uniform(0, 3, (count, 2)),),
        count,
    )


def laplacian(side: int, with_gradient: bool, *, scale: float) -> Case:
    """An implicit step of the heat equation, which takes about 100 iterations."""
    side = max(3, round(side * scale**0.5))
    line = scipy.sparse.diags_array([-1.0, 2.02, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    matrix = scipy.sparse.csr_array(scipy.sparse.kronsum(line, line))
    own = frit.sparse.csr_array(matrix)

    def program(xp: Any, data: Any, b: Any) -> Any:
        if xp is np:
            return scipy.sparse.linalg.cg(matrix, b, rtol=1e-7)[0]
        return frit.sparse.linalg.cg(own.with_data(data), b, rtol=1e-7)[0]

    def gradient(xp: Any, data: Any, b: Any) -> Any:
        return frit.grad(lambda *both: xp.sum(program(xp, *both) ** 2), (0, 1))(data, b)

    inputs = matrix.data, np.random.default_rng(0).normal(size=side**2)
    if with_gradient:
        return Case(
            "Their gradient in the matrix and the vector",
            gradient,
            inputs,
            side**2,
            by_frit(gradient),
        )
    return Case(f"Conjugate gradients on {side**2:,} rows", program, inputs, side**2)
