"""Sweeps, stencils, convolution and pooling."""

import numpy as np

from benchmarks.ordinary.program import Array, program


@program(lambda rng, n: (rng.random((n, n)),), 300, 14)
def gauss_seidel(u: Array) -> None:
    n, m = u.shape
    for _ in range(10):
        for i in range(1, n - 1):
            for j in range(1, m - 1):
                u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])


@program(lambda rng, n: (rng.random((n, n)),), 300, 14)
def jacobi_with_swaps(u: Array) -> Array:
    old, new = u.copy(), u.copy()
    for _ in range(21):
        for i in range(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                new[i, j] = 0.25 * (old[i - 1, j] + old[i + 1, j] + old[i, j - 1] + old[i, j + 1])
        old, new = new, old
    return old


@program(lambda rng, n: (rng.random((n, n)),), 200, 10)
def relax_to_tolerance(u: Array) -> tuple[Array, int]:
    steps = 0
    while True:
        new = u.copy()
        new[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        change = np.abs(new - u).max()
        u = new
        steps += 1
        if change < 5e-3:
            return u, steps


@program(lambda rng, n: (rng.random((n, n)),), 400, 20)
def alternating_directions(u: Array) -> None:
    n = len(u)
    p, q = np.zeros_like(u), np.zeros_like(u)
    for _ in range(2):
        for j in range(1, n - 1):
            p[:, j] = 0.3 / (1.6 - 0.3 * p[:, j - 1])
            q[:, j] = (u[:, j] + 0.3 * q[:, j - 1]) / (1.6 - 0.3 * p[:, j - 1])
        for j in range(n - 2, 0, -1):
            u[:, j] = p[:, j] * u[:, j + 1] + q[:, j]
        u[:] = u.T.copy()


@program(lambda rng, n: (rng.random((n, n)), rng.random((5, 5))), 400, 16)
def convolve_by_elements(image: Array, kernel: Array) -> Array:
    h, w = kernel.shape
    out = np.zeros((image.shape[0] - h + 1, image.shape[1] - w + 1))
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            total = 0.0
            for a in range(h):
                for b in range(w):
                    total += image[i + a, j + b] * kernel[a, b]
            out[i, j] = total
    return out


@program(lambda rng, n: (rng.random((n, n)), rng.random((3, 3))), 300, 16)
def convolve_by_slices(image: Array, kernel: Array) -> Array:
    out = np.zeros_like(image)
    for i in range(1, image.shape[0] - 1):
        for j in range(1, image.shape[1] - 1):
            out[i, j] = np.sum(image[i - 1 : i + 2, j - 1 : j + 2] * kernel)
    return out


@program(lambda rng, n: (rng.random((6, 2 * n, 2 * n)),), 150, 9)
def max_pool(x: Array) -> Array:
    channels, h, w = x.shape
    out = np.empty((channels, h // 2, w // 2))
    for c in range(channels):
        for i in range(h // 2):
            for j in range(w // 2):
                out[c, i, j] = x[c, 2 * i : 2 * i + 2, 2 * j : 2 * j + 2].max()
    return out


@program(lambda rng, n: (rng.integers(0, 2, (n, n)),), 400, 14)
def life(cells: Array) -> Array:
    n, m = cells.shape
    out = np.zeros_like(cells)
    for i, j in np.ndindex(n, m):
        near = -cells[i, j]
        for a in range(-1, 2):
            for b in range(-1, 2):
                near += cells[(i + a) % n, (j + b) % m]
        if near == 3 or (near == 2 and cells[i, j]):
            out[i, j] = 1
    return out


def escape_time(c: complex) -> int:
    z = 0j
    for step in range(100):
        z = z * z + c
        if z.real * z.real + z.imag * z.imag > 4:
            return step
    return 100


@program(lambda _, n: (np.linspace(-2, 1, n), np.linspace(-1, 1, n)), 300, 12)
def mandelbrot(xs: Array, ys: Array) -> Array:
    out = np.zeros((len(ys), len(xs)), np.int64)
    for i, y in enumerate(ys):
        for j, x in enumerate(xs):
            out[i, j] = escape_time(complex(x, y))
    return out
