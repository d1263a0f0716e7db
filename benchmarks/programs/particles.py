"""Sums over all pairs of points."""

import math
from typing import Any

from benchmarks.case import Case
from frit.bench.inputs import normals, scaled


def distances(dimensions: int, count: int = 1000, *, scale: float) -> Case:
    count = scaled(count, math.sqrt(scale))

    def program(xp: Any, x: Any, y: Any) -> Any:
        return xp.sqrt(((x[:, None] - y) ** 2).sum(-1))

    def by_rows(xp: Any, x: Any, y: Any) -> Any:
        return xp.concatenate([program(xp, row[None], y) for row in x])

    inputs = (normals(count, dimensions), normals(count, dimensions, seed=1))
    label = f"distances in {dimensions} dimensions"
    return Case(label, program, inputs, count**2 * dimensions, by_rows)


def forces(components: int, by_einsum: bool = False, count: int = 1000, *, scale: float) -> Case:
    count = scaled(count, math.sqrt(scale))

    def program(xp: Any, x: Any, masses: Any) -> Any:
        offsets = x - x[:, None]
        squares = xp.einsum("ijk,ijk->ij", offsets, offsets) if by_einsum else (offsets**2).sum(-1)
        pulls = masses / ((squares + 0.1) * xp.sqrt(squares + 0.1))
        if by_einsum:
            return xp.einsum("ij,ijk->ik", pulls, offsets)
        return (pulls[:, :, None] * offsets).sum(1)

    label = f"forces with {components} components" + ", by einsum" * by_einsum
    inputs = (normals(count, components), abs(normals(count, seed=1)))
    return Case(label, program, inputs, count**2 * components)
