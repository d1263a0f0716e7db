"""Filters, convolutions and stencils."""

import math
from typing import Any, Literal

from benchmarks.case import Case, repeat
from frit.bench.inputs import normals, scaled


def image_filter(
    size: int, spelling: Literal["slices", "windows"], side: int = 1024, *, scale: float
) -> Case:
    count = scaled(side, math.sqrt(scale))

    def slices(_xp: Any, x: Any, weights: Any) -> Any:
        offsets = [(i, j) for i in range(size) for j in range(size)]
        return sum(weights[i, j] * x[i : i + count, j : j + count] for i, j in offsets)

    def windows(xp: Any, x: Any, weights: Any) -> Any:
        view = xp.lib.stride_tricks.sliding_window_view(x, (size, size))
        return (view * weights).sum((2, 3))

    inputs = (normals(count + size - 1, count + size - 1), normals(size, size, seed=1))
    program = slices if spelling == "slices" else windows
    label = f"a {size} x {size} filter by {spelling}"
    return Case(label, program, inputs, (count * size) ** 2, slices)


def convolution(taps: int, mode: str = "full", length: int = 10**6, *, scale: float) -> Case:
    length = taps + scaled(length, scale)
    return Case(
        f'convolve with {taps} taps, mode "{mode}"',
        lambda xp, x, weights: xp.convolve(x, weights, mode),
        (normals(length), normals(taps, seed=1)),
        length * taps,
    )


def stencil(
    variant: Literal["plain", "with a source", "periodic"], side: int = 1024, *, scale: float
) -> Case:
    side, steps = scaled(side, math.sqrt(scale)), 30

    def program(xp: Any, u: Any) -> Any:
        def step(i: Any, u: Any) -> Any:
            if variant == "periodic":
                around = xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1)
                return u + 0.2 * (around - 4 * u)
            around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
            u[1:-1, 1:-1] += 0.2 * (around - 4 * u[1:-1, 1:-1])
            if variant == "with a source":
                u[side // 10, side // 10] += xp.sin(i)
            return u

        return repeat(xp, steps, step, u.copy())

    return Case(f"a stencil, {variant}", program, (normals(side, side),), steps * side**2)
