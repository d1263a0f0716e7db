"""Single operations that are timed on a GPU, each as every library's users would call it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import frit
from frit.bench.checks import Array, Check, require_close
from frit.bench.inputs import Inputs, normals, scaled
from frit.bench.libraries import Call, Forms, frit_form
from frit.bench.workload import FASTEST_PEER, Target, Workload

EPSILON = 1e-5
DESCENT_STEPS = 1000
# It takes a library with NumPy's names, and the array.
Spelling = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Operation:
    description: str
    # The first length is scaled.
    shape: tuple[int, ...]
    compute: Spelling
    # As a share of the result's largest magnitude.
    tolerance: float = 1e-5
    # PyTorch's own function for it, where that has another name.
    in_torch: Spelling | None = None
    # Brings a result into the form that is compared, where libraries may differ in signs.
    compared: Callable[[Array], Array] = np.asarray


def softmax(xp: Any, x: Any) -> Any:
    weights = xp.exp(x - x.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def layer_norm(xp: Any, x: Any) -> Any:
    return (x - x.mean(axis=1, keepdims=True)) / xp.sqrt(x.var(axis=1, keepdims=True) + EPSILON)


def descend(xp: Any, x: Any) -> Any:
    def step(_: Any, centre: Any) -> Any:
        return centre + 0.01 * xp.tanh(x + 1 - centre).mean()

    centre = x[0]
    if xp is frit:
        return frit.fori_loop(0, DESCENT_STEPS, step, centre)
    if xp.__name__ == "jax.numpy":
        return import_module("jax.lax").fori_loop(0, DESCENT_STEPS, step, centre)
    for number in range(DESCENT_STEPS):
        centre = step(number, centre)
    return centre


def _sorting(description: str, shape: tuple[int, ...]) -> Operation:
    return Operation(description, shape, lambda xp, x: xp.sort(x), 0, lambda _, x: x.sort().values)


# The most important come first.
OPERATIONS = {
    "sort": _sorting("sort of 2^24 values", (2**24,)),
    "cumsum": Operation("cumsum of 2^26 values", (2**26,), lambda xp, x: xp.cumsum(x, 0), 1e-3),
    "softmax": Operation(
        "softmax of 2^14 rows of 1,024", (2**14, 1024), softmax, in_torch=lambda _, x: x.softmax(1)
    ),
    "argmax": Operation("argmax of 2^26 values", (2**26,), lambda _, x: x.argmax(), 0),
    "small-qr": Operation(
        "QR of 10,000 matrices of 3 x 3",
        (10_000, 3, 3),
        lambda xp, x: xp.linalg.qr(x)[1],
        tolerance=1e-3,
        compared=np.abs,
    ),
    "sort-rows": _sorting("sort of 2^18 rows of 64", (2**18, 64)),
    "layer-norm": Operation(
        "layer norm of 2^14 rows of 1,024",
        (2**14, 1024),
        layer_norm,
        in_torch=lambda torch, x: torch.layer_norm(x, x.shape[1:], eps=EPSILON),
    ),
    "row-sums": Operation("sums of 2^22 rows of 16", (2**22, 16), lambda _, x: x.sum(1)),
    "descent": Operation("1,000 steps of a descent on 100,000 points", (100_000,), descend, 1e-3),
    "batched-eigh": Operation(
        "eigenvalues of 200 matrices of 48 x 48",
        (200, 48, 48),
        lambda xp, x: xp.linalg.eigvalsh(x + x.swapaxes(1, 2)),
        tolerance=1e-4,
    ),
    "batched-svd": Operation(
        "singular values of 200 matrices of 48 x 48",
        (200, 48, 48),
        lambda xp, x: xp.linalg.svd(x, compute_uv=False),
        tolerance=1e-4,
        in_torch=lambda torch, x: torch.linalg.svdvals(x),
    ),
}


def _inputs(operation: Operation, scale: float) -> Inputs:
    return {"x": normals(scaled(operation.shape[0], scale), *operation.shape[1:])}


def _check(operation: Operation, x: Array) -> Check:
    """Against NumPy in float64."""
    expected = operation.compared(operation.compute(np, x.astype(np.float64)))
    allowed = operation.tolerance * np.abs(expected).max()
    return lambda result: require_close(operation.compared(result), expected, 0, allowed)


WORKLOADS = [
    Workload(
        name,
        f"{operation.description}, in float32",
        f"operation_{name}",
        partial(_inputs, operation),
        partial(_check, operation),
        (Target(FASTEST_PEER, 0.8),),
    )
    for name, operation in OPERATIONS.items()
]


def _in_frit(operation: Operation, x: Array) -> Call:
    return frit_form(frit.jit(partial(operation.compute, frit)), x=x)


def _in_jax(operation: Operation, x: Array) -> Call:
    from frit.bench.libraries.with_jax import jitted

    return jitted(partial(operation.compute, import_module("jax.numpy")), x)


def _in_torch(operation: Operation, x: Array) -> Call:
    torch = import_module("torch")
    return partial(operation.in_torch or operation.compute, torch, torch.tensor(x))


def _in_cupy(operation: Operation, x: Array) -> Call:
    cupy = import_module("cupy")
    return partial(operation.compute, cupy, cupy.asarray(x))


def forms(library: str) -> Forms:
    form = {"frit": _in_frit, "jax": _in_jax, "torch": _in_torch, "cupy": _in_cupy}.get(library)
    if form is None:
        return {}
    return {f"operation_{name}": {"": partial(form, each)} for name, each in OPERATIONS.items()}
