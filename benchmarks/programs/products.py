"""Products of matrices, in the ways that people write them."""

from typing import Any

import numpy as np

from benchmarks.case import Case, Program, repeat
from frit.bench.inputs import normals, scaled

SPELLINGS: dict[str, Program] = {
    "@": lambda _xp, a, b: a @ b,
    "einsum": lambda xp, a, b: xp.einsum("ik,kj->ij", a, b),
    "multiply and sum": lambda _xp, a, b: (a[:, :, None] * b).sum(1),
}


def square_inputs(size: int, scale: float) -> tuple[tuple[Any, Any], int]:
    size = scaled(size, scale ** (1 / 3))
    return (normals(size, size), normals(size, size, seed=1)), size**3


def product(spelling: str, size: int = 512, *, scale: float) -> Case:
    return Case(
        f"a product by {spelling}", SPELLINGS[spelling], *square_inputs(size, scale), SPELLINGS["@"]
    )


def product_with_neighbours(spelling: str, size: int = 512, *, scale: float) -> Case:
    def between_neighbours(multiply: Program) -> Program:
        return lambda xp, a, b: xp.maximum(multiply(xp, 2 * a + 1, b) + b[0], 0)

    program, reference = (between_neighbours(SPELLINGS[name]) for name in (spelling, "@"))
    return Case(f"a fused product by {spelling}", program, *square_inputs(size, scale), reference)


def min_plus(size: int = 512, *, scale: float) -> Case:
    return Case(
        "a min-plus product",
        lambda _xp, a, b: (a[:, :, None] + b).min(1),
        *square_inputs(size, scale),
        lambda xp, a, b: xp.stack([(row[:, None] + b).min(0) for row in a]),
    )


def rows_by_matrix(as_batch: bool, *, scale: float) -> Case:
    count = scaled(3000, scale)
    rows = normals(count, 1, 128) if as_batch else normals(count, 128)
    inputs = (rows.astype(np.float64), normals(128, 128, seed=1).astype(np.float64))
    return Case(f"{rows.shape} @ (128, 128), float64", SPELLINGS["@"], inputs, count * 128**2)


def scaled_matrix_by_vector(as_product: bool, *, scale: float) -> Case:
    inputs = (normals(scaled(3000, scale), 3000), normals(3000, seed=1))
    if as_product:
        return Case("`2.0 * a @ x`", lambda _xp, a, x: 2.0 * a @ x, inputs, inputs[0].size)
    return Case(
        "`(2.0 * a * x).sum(1)`", lambda _xp, a, x: (2.0 * a * x).sum(1), inputs, inputs[0].size
    )


def batched_product(size: int, *, scale: float) -> Case:
    count = min(20_000, scaled(300_000 // size**2, scale))
    inputs = (normals(count, size, size), normals(count, size, size, seed=1))
    return Case(f"{count:,} of {size} x {size}", SPELLINGS["@"], inputs, count * size**3)


def loop_of_products(size: int, *, scale: float) -> Case:
    steps = min(2000, scaled(20_000_000 // size**3, scale))
    # A matrix of transition probabilities keeps the state bounded and damps rounding errors.
    weights = np.abs(normals(size, size, seed=1))
    transitions = 0.9 * weights / weights.sum(1, keepdims=True)

    def program(xp: Any, start: Any, transitions: Any) -> Any:
        return repeat(xp, steps, lambda _, x: x @ transitions + start, start)

    inputs = (normals(size, size), transitions)
    return Case(f"a loop of {size} x {size} products", program, inputs, steps * size**3)
