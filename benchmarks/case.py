"""A program with its inputs and its right answer, and the libraries that can run it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

import frit
from frit.bench.checks import Array, require_close
from frit.bench.libraries import Call

# Takes an array module such as `numpy`, and then the inputs as that module's arrays.
Program = Callable[..., Any]
# Moves the inputs into a library, and returns a call that waits for the program's result.
Library = Callable[[Program, Sequence[Array]], Call]

# Of the result's largest element. Rounding in float32 stays well below this.
TOLERANCE = 1e-4


def in_frit_as_written(program: Program, inputs: Sequence[Array]) -> Call:
    arrays = frit.eval([frit.asarray(x) for x in inputs])
    return lambda: frit.eval(program(frit, *arrays))


def in_frit(program: Program, inputs: Sequence[Array]) -> Call:
    jitted = frit.jit(lambda *arrays: program(frit, *arrays))
    return in_frit_as_written(lambda _, *arrays: jitted(*arrays), inputs)


def in_numpy(program: Program, inputs: Sequence[Array]) -> Call:
    return partial(program, np, *inputs)


def in_jax(program: Program, inputs: Sequence[Array]) -> Call:
    import jax

    jitted = jax.jit(partial(program, jax.numpy))
    arrays = jax.device_put(list(inputs))
    return lambda: jax.block_until_ready(jitted(*arrays))


def in_numba(program: Program, inputs: Sequence[Array]) -> Call:
    """Numba's programs are written for it alone, and take no module."""
    import numba

    return partial(numba.njit(program), *inputs)


@dataclass(frozen=True)
class Case:
    label: str
    program: Program
    inputs: tuple[Array, ...]
    # How many of its comparison's units of work one call does.
    work: int
    # A program that gives the answer in NumPy, if `program` cannot or would be slow.
    reference: Program | None = None
    library: Library = in_frit

    def prepare(self) -> Call:
        """Compiles the program and checks its result against NumPy's in float64."""
        call = self.library(self.program, self.inputs)
        wide = [x.astype(np.float64) if x.dtype.kind == "f" else x for x in self.inputs]
        expected = (self.reference or self.program)(np, *wide)
        for actual, right in zip(frit.tree_leaves(call()), frit.tree_leaves(expected), strict=True):
            require_close(np.asarray(actual), right, 0, TOLERANCE * np.abs(right).max())
        return call


class MakeCase(Protocol):
    """`scale` multiplies the number of elements, so that a test can run a small copy."""

    def __call__(self, *, scale: float) -> Case: ...


def run_by(library: Library, label: str, make: MakeCase) -> MakeCase:
    return lambda *, scale: replace(make(scale=scale), label=label, library=library)


def repeat(xp: Any, count: int, step: Callable[[Any, Any], Any], state: Any) -> Any:
    """`fori_loop` in frit, and a Python loop in NumPy."""
    if xp is frit:
        return frit.fori_loop(0, count, step, state)
    for i in range(count):
        state = step(i, state)
    return state
