"""Loops over single elements. Each has a form for frit, one for Numba and one on whole arrays."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

import frit
from benchmarks.case import Case, Program, in_numba
from frit.bench.checks import Array
from frit.bench.inputs import normals, scaled

Form = Literal["loop", "arrays", "Numba"]


@dataclass(frozen=True)
class Forms:
    name: str
    loop: Program
    arrays: Program
    numba: Program

    def case(self, form: Form, inputs: tuple[Array, ...], work: int) -> Case:
        if form == "Numba":
            return Case(form, self.numba, inputs, work, self.arrays, in_numba)
        if form == "loop":
            return Case(f"{self.name}, element by element", self.loop, inputs, work, self.arrays)
        return Case(f"{self.name}, on whole arrays", self.arrays, inputs, work)


def axpy(form: Form, length: int = 10**6, *, scale: float) -> Case:
    def loop(_xp: Any, x: Any, y: Any) -> Any:
        def body(i: Any, y: Any) -> Any:
            y[i] = 2 * x[i] + y[i]
            return y

        return frit.fori_loop(0, len(x), body, y)

    def numba(x: Any, y: Any) -> Any:
        result = np.empty_like(y)
        for i in range(len(x)):
            result[i] = np.float32(2) * x[i] + y[i]
        return result

    length = scaled(length, scale)
    forms = Forms("`2 * x + y`", loop, lambda _xp, x, y: 2 * x + y, numba)
    return forms.case(form, (normals(length), normals(length, seed=1)), length)


def differences(form: Form, *, scale: float) -> Case:
    """Two nested loops, which read each element's neighbours."""

    def loop(_xp: Any, x: Any) -> Any:
        def row(i: Any, result: Any) -> Any:
            def element(j: Any, result: Any) -> Any:
                result[i, j] = frit.hypot(x[i + 1, j] - x[i, j], x[i, j + 1] - x[i, j])
                return result

            return frit.fori_loop(0, len(x) - 1, element, result)

        return frit.fori_loop(0, len(x) - 1, row, frit.zeros_like(x[1:, 1:]))

    def arrays(xp: Any, x: Any) -> Any:
        return xp.hypot(x[1:, :-1] - x[:-1, :-1], x[:-1, 1:] - x[:-1, :-1])

    def numba(x: Any) -> Any:
        result = np.empty_like(x[1:, 1:])
        for i in range(len(x) - 1):
            for j in range(len(x) - 1):
                result[i, j] = np.hypot(x[i + 1, j] - x[i, j], x[i, j + 1] - x[i, j])
        return result

    side = scaled(1000, math.sqrt(scale))
    forms = Forms("differences", loop, arrays, numba)
    return forms.case(form, (normals(side + 1, side + 1),), side**2)


def common_subsequence(form: Form, *, scale: float) -> Case:
    """The table of the lengths of the longest common subsequences of two sequences' prefixes."""

    def loop(_xp: Any, a: Any, b: Any) -> Any:
        def row(i: Any, table: Any) -> Any:
            def element(j: Any, table: Any) -> Any:
                skipped = frit.maximum(table[i, j + 1], table[i + 1, j])
                table[i + 1, j + 1] = frit.where(a[i] == b[j], table[i, j] + 1, skipped)
                return table

            return frit.fori_loop(0, len(b), element, table)

        return frit.fori_loop(0, len(a), row, frit.zeros((len(a) + 1, len(b) + 1), frit.int32))

    def arrays(xp: Any, a: Any, b: Any) -> Any:
        table = xp.zeros((len(a) + 1, len(b) + 1), xp.int32)
        for i, letter in enumerate(a):
            candidates = xp.where(b == letter, table[i, :-1] + 1, table[i, 1:])
            table[i + 1, 1:] = xp.maximum.accumulate(candidates)
        return table

    def numba(a: Any, b: Any) -> Any:
        table = np.zeros((len(a) + 1, len(b) + 1), np.int32)
        for i in range(len(a)):
            for j in range(len(b)):
                # With both values at hand, Numba needs no branch, which it would mispredict.
                matched, skipped = table[i, j] + 1, max(table[i, j + 1], table[i + 1, j])
                table[i + 1, j + 1] = matched if a[i] == b[j] else skipped
        return table

    length = scaled(1000, math.sqrt(scale))
    a, b = np.random.default_rng(0).integers(4, size=(2, length))
    return Forms("a common subsequence", loop, arrays, numba).case(form, (a, b), length**2)


def sparse_product(form: Form, *, scale: float) -> Case:
    """A matrix in compressed sparse rows, times a vector."""

    def loop(_xp: Any, starts: Any, columns: Any, values: Any, x: Any) -> Any:
        def add_term(k: Any, total: Any) -> Any:
            return total + values[k] * x[columns[k]]

        def row(i: Any, y: Any) -> Any:
            y[i] = frit.fori_loop(starts[i], starts[i + 1], add_term, frit.zeros((), x.dtype))
            return y

        return frit.fori_loop(0, len(x), row, frit.zeros_like(x))

    def arrays(xp: Any, starts: Any, columns: Any, values: Any, x: Any) -> Any:
        return xp.add.reduceat(values * x[columns], starts[:-1])

    def numba(starts: Any, columns: Any, values: Any, x: Any) -> Any:
        y = np.empty_like(x)
        for i in range(len(x)):
            total = np.float32(0)
            for k in range(starts[i], starts[i + 1]):
                total += values[k] * x[columns[k]]
            y[i] = total
        return y

    rows, generator = scaled(50_000, scale), np.random.default_rng(0)
    starts = np.concatenate([[0], generator.integers(1, 40, rows).cumsum()])
    count = int(starts[-1])
    inputs = (starts, generator.integers(rows, size=count), normals(count), normals(rows, seed=1))
    return Forms("a sparse product", loop, arrays, numba).case(form, inputs, count)


def moving_average(form: Form, *, scale: float) -> Case:
    """Each element depends on the one before it."""

    def loop(_xp: Any, x: Any) -> Any:
        def body(i: Any, y: Any) -> Any:
            y[i] = 0.5 * (y[i - 1] + y[i])
            return y

        return frit.fori_loop(1, len(x), body, x)

    def arrays(xp: Any, x: Any) -> Any:
        # Terms that are older than this are below float64's precision.
        weights = 0.5 ** xp.arange(1, 60)
        return xp.convolve(xp.concatenate([2 * x[:1], x[1:]]), weights)[: len(x)]

    def numba(x: Any) -> Any:
        y = x.copy()
        for i in range(1, len(x)):
            y[i] = np.float32(0.5) * (y[i - 1] + y[i])
        return y

    length = scaled(10**6, scale)
    return Forms("a moving average", loop, arrays, numba).case(form, (normals(length),), length)
