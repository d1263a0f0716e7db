"""Batches of small matrices."""

from typing import Any

import numpy as np

from benchmarks.case import Case
from frit.bench.inputs import normals, scaled

FUNCTIONS = ("solve", "inv", "det", "cholesky")


def batch(function: str, size: int, elements: int = 1_000_000, *, scale: float) -> Case:
    """The unit of work is one of the `size`^3 terms of a matrix."""
    count = min(20_000, scaled(elements // size**2, scale))
    # Positive definite and near the identity, so that float32 gets every answer right.
    noise = normals(count, size, size) / np.float32(8 * size)
    matrices = np.eye(size, dtype=np.float32) + noise + noise.mT

    def program(xp: Any, *arrays: Any) -> Any:
        return getattr(xp.linalg, function)(*arrays)

    inputs = (matrices, normals(count, size, 1, seed=1)) if function == "solve" else (matrices,)
    label = f"{function} of {count:,} matrices of {size} x {size}"
    return Case(label, program, inputs, count * size**3)
