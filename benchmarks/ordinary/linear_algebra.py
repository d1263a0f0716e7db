"""Factorisations, triangular solves and sparse products by loops."""

import math

import numpy as np

from benchmarks.ordinary.program import Array, program


def dominant(rng: np.random.Generator, n: int) -> Array:
    a = rng.random((n, n))
    return a + a.T + n * np.eye(n)


def sparse_rows(rng: np.random.Generator, n: int) -> tuple[Array, Array, Array, Array]:
    starts = np.concatenate([[0], np.cumsum(rng.integers(0, 20, n))])
    return starts, rng.integers(0, n, starts[-1]), rng.random(starts[-1]), rng.random(n)


@program(lambda rng, n: (dominant(rng, n), rng.random(n)), 1000, 70)
def forward_substitute(lower: Array, b: Array) -> Array:
    x = np.zeros_like(b)
    for i in range(len(b)):
        if lower[i, i] == 0:
            raise ValueError("singular")
        x[i] = (b[i] - lower[i, :i] @ x[:i]) / lower[i, i]
    return x


@program(lambda rng, n: (dominant(rng, n), rng.random(n)), 1000, 40)
def back_substitute(upper: Array, b: Array) -> Array:
    n = len(b)
    x = np.empty(n)
    for i in range(n - 1, -1, -1):
        total = b[i]
        for j in range(i + 1, n):
            total -= upper[i, j] * x[j]
        x[i] = total / upper[i, i]
    return x


@program(lambda rng, n: (dominant(rng, n),), 300, 20)
def cholesky(a: Array) -> Array:
    n = a.shape[0]
    lower = np.zeros((n, n))
    for i in range(n):
        for j in range(i + 1):
            total = 0.0
            for k in range(j):
                total += lower[i, k] * lower[j, k]
            if i == j:
                lower[i, j] = math.sqrt(a[i, i] - total)
            else:
                lower[i, j] = (a[i, j] - total) / lower[j, j]
    return lower


@program(lambda rng, n: (dominant(rng, n),), 200, 20)
def lu_by_elements(a: Array) -> None:
    n = len(a)
    for k in range(n):
        for i in range(k + 1, n):
            a[i, k] /= a[k, k]
            for j in range(k + 1, n):
                a[i, j] -= a[i, k] * a[k, j]


@program(lambda rng, n: (dominant(rng, n),), 200, 50)
def lu_by_slices(a: Array) -> None:
    for k in range(len(a) - 1):
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])


@program(lambda rng, n: (rng.random((2 * n, n)),), 100, 16)
def gram_schmidt(a: Array) -> tuple[Array, Array]:
    m, n = a.shape
    q, r = np.zeros((m, n)), np.zeros((n, n))
    for k in range(n):
        r[k, k] = np.sqrt(np.sum(a[:, k] * a[:, k]))
        q[:, k] = a[:, k] / r[k, k]
        for j in range(k + 1, n):
            r[k, j] = np.sum(q[:, k] * a[:, j])
            a[:, j] -= q[:, k] * r[k, j]
    return q, r


@program(
    lambda rng, n: (rng.random(n), 4 + rng.random(n), rng.random(n), rng.random(n)), 200_000, 90
)
def tridiagonal(a: Array, b: Array, c: Array, d: Array) -> Array:
    n = len(d)
    b, d = b.copy(), d.copy()
    for i in range(1, n):
        w = a[i] / b[i - 1]
        b[i] -= w * c[i - 1]
        d[i] -= w * d[i - 1]
    x = np.zeros_like(d)
    x[-1] = d[-1] / b[-1]
    for i in range(n - 2, -1, -1):
        x[i] = (d[i] - c[i] * x[i + 1]) / b[i]
    return x


@program(lambda rng, n: (rng.random((n, n)), rng.random((n, n))), 150, 14)
def triple_loop_product(a: Array, b: Array) -> Array:
    c = np.zeros((a.shape[0], b.shape[1]))
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


@program(sparse_rows, 50_000, 60)
def sparse_product(starts: Array, columns: Array, values: Array, x: Array) -> Array:
    y = np.zeros_like(x)
    for row in range(len(starts) - 1):
        for k in range(starts[row], starts[row + 1]):
            y[row] += values[k] * x[columns[k]]
    return y


@program(sparse_rows, 50_000, 60)
def sparse_product_by_slices(starts: Array, columns: Array, values: Array, x: Array) -> Array:
    y = np.empty_like(x)
    for row in range(len(y)):
        first, last = starts[row], starts[row + 1]
        y[row] = values[first:last] @ x[columns[first:last]]
    return y


@program(lambda rng, n: (dominant(rng, n), rng.random(n)), 400, 12)
def conjugate_gradients(a: Array, b: Array) -> Array:
    x = np.zeros_like(b)
    r = b - a @ x
    p = r.copy()
    size = r @ r
    while size > 1e-22:
        ap = a @ p
        alpha = size / (p @ ap)
        x += alpha * p
        r -= alpha * ap
        size, old = r @ r, size
        p = r + (size / old) * p
    return x
