"""Batches of independent problems, written by hand and with `vmap`."""

import importlib
from typing import Any

import numpy as np

import frit
from benchmarks.case import Case, repeat
from frit.bench.inputs import normals, scaled


def mapped_loop(state: int, count: int = 4096, *, scale: float) -> Case:
    """Euler steps of the Lorenz 96 model, for too short a time to be chaotic."""
    count, steps = scaled(count, scale), 100

    def solve(xp: Any, start: Any) -> Any:
        def step(_: Any, x: Any) -> Any:
            advection = (xp.roll(x, -1, -1) - xp.roll(x, 2, -1)) * xp.roll(x, 1, -1)
            return x + 0.002 * (advection - x + 8)

        return repeat(xp, steps, step, start)

    return Case(
        f"a loop on {count:,} states of {state} numbers",
        lambda xp, starts: xp.vmap(lambda start: solve(xp, start))(starts),
        (normals(count, state),),
        count * state * steps,
        solve,
    )


def network_gradient(width: int, with_vmap: bool, *, scale: float) -> Case:
    """The gradient of a squared error, through two hidden layers."""
    count = scaled(1024, scale)

    def program(xp: Any, x: Any, y: Any, *weights: Any) -> Any:
        library: Any = frit if xp is frit else importlib.import_module("jax")

        def error(weights: Any, x: Any, y: Any) -> Any:
            first, second, last = weights
            return ((xp.tanh(xp.tanh(x @ first) @ second) @ last - y) ** 2).sum(-1)

        errors = library.vmap(error, in_axes=(None, 0, 0)) if with_vmap else error
        return library.grad(lambda weights: errors(weights, x, y).mean())(weights)

    def by_chain_rule(xp: Any, x: Any, y: Any, first: Any, second: Any, last: Any) -> Any:
        inner = xp.tanh(x @ first)
        outer = xp.tanh(inner @ second)
        at_last = 2 * (outer @ last - y) / count
        at_second = at_last @ last.T * (1 - outer**2)
        at_first = at_second @ second.T * (1 - inner**2)
        return x.T @ at_first, inner.T @ at_second, outer.T @ at_last

    weights = [normals(width, width, seed=seed) / np.float32(width**0.5) for seed in (2, 3, 4)]
    inputs = (normals(count, width), normals(count, width, seed=1), *weights)
    label = f"a network of width {width}, " + ("by vmap" if with_vmap else "batched by hand")
    return Case(label, program, inputs, 3 * count * width**2, by_chain_rule)
