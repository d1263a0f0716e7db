"""Programs of two stages, which are compiled together or one at a time."""

import math
from collections.abc import Sequence
from typing import Any

import frit
from benchmarks.case import Case, Program, in_frit, in_frit_as_written, repeat
from frit.bench.checks import Array
from frit.bench.inputs import normals, scaled
from frit.bench.libraries import Call


def blur(u: Any) -> Any:
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] + u[1:-1, 1:-1]


def costly(xp: Any, x: Any) -> Any:
    return xp.tanh(xp.sin(x)) * xp.exp(-x * x)


def update_rows(xp: Any, x: Any) -> Any:
    """Is fast only if each step writes into the array that the last one wrote."""

    def step(i: Any, x: Any) -> Any:
        x[i + 1] += 0.5 * x[i]
        return x

    return repeat(xp, len(x) - 1, step, x.copy())


# The first stage takes a square matrix, and the second takes that matrix and the first's result.
STAGES: dict[str, tuple[Program, Program]] = {
    "row-and-column-sums": (
        lambda _xp, x: (x * x + 1).sum(1),
        lambda _xp, x, rows: (rows, (x * x + 1).sum(0)),
    ),
    "softmax-of-rows": (
        lambda xp, x: xp.exp(x - x.max(1, keepdims=True)),
        lambda _xp, _x, y: y / y.sum(1, keepdims=True),
    ),
    "softmax-of-columns": (
        lambda xp, x: xp.exp(x - x.max(0)),
        lambda _xp, _x, y: y / y.sum(0),
    ),
    "costly-then-broadcast": (lambda xp, x: costly(xp, x[0]), lambda _xp, x, row: x * row),
    "costly-then-blur": (costly, lambda _xp, _x, y: blur(y)),
    "costly-then-transpose": (costly, lambda _xp, _x, y: y + y.T),
    "blur-twice": (lambda _xp, x: blur(x), lambda _xp, _x, y: blur(y)),
    "roll-twice": (
        lambda xp, x: x + xp.roll(x, 1, 1),
        lambda xp, _x, y: y + xp.roll(y, 1, 0) + xp.roll(y, -1, 1),
    ),
    "pad-then-blur": (lambda xp, x: xp.pad(x, 1), lambda _xp, _x, y: blur(y)),
    "join-then-sum": (
        lambda xp, x: xp.concatenate([x, x * x], axis=1),
        lambda _xp, _x, y: abs(y).sum(1),
    ),
    "costly-then-cumsum": (costly, lambda xp, _x, y: xp.cumsum(y, axis=1)),
    "costly-then-product": (lambda xp, x: costly(xp, x[:64]), lambda _xp, x, y: y @ x),
    "library-call-then-updates": (
        lambda xp, x: xp.linalg.svd(x[:40, :40], compute_uv=False),
        lambda xp, x, values: update_rows(xp, x + values[0]),
    ),
}


def pipeline(name: str, fused: bool, side: int = 2000, *, scale: float) -> Case:
    first, second = STAGES[name]

    def together(xp: Any, x: Any) -> Any:
        return second(xp, x, first(xp, x))

    def stage_by_stage(_program: Program, inputs: Sequence[Array]) -> Call:
        begin = frit.jit(lambda x: first(frit, x))
        finish = frit.jit(lambda x, y: second(frit, x, y))
        return in_frit_as_written(lambda _, x: finish(x, frit.eval(begin(x))), inputs)

    side = max(5, scaled(side, math.sqrt(scale)))
    how, library = ("fused", in_frit) if fused else ("apart", stage_by_stage)
    label = f"{name.replace('-', ' ')}, {how}"
    return Case(label, together, (normals(side, side),), side**2, library=library)
