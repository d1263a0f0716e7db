"""The ordinary functions with only their import changed and no `jit`, beside NumPy."""

import functools
import inspect
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from types import FunctionType

import numpy as np

import frit
from benchmarks import ordinary
from benchmarks.ordinary.program import Function, Program, on_copies
from benchmarks.timing import Timer
from frit.bench.text import duration

# Each function gets the least size at which NumPy takes this long, or else its full one.
SECONDS = 0.02
LEAST_SPEED = 0.4


@dataclass(frozen=True)
class Result:
    name: str
    frit_seconds: float
    numpy_seconds: float
    frit_first: float

    @property
    def speed(self) -> float:
        return self.numpy_seconds / self.frit_seconds

    @property
    def first_speed(self) -> float:
        return self.numpy_seconds / self.frit_first

    @property
    def is_within_limit(self) -> bool:
        return self.speed >= LEAST_SPEED


def with_frit_as_np(function: Function) -> Function:
    namespace = {**function.__globals__, "np": frit}
    for name, value in namespace.items():
        if inspect.isfunction(value) and value.__module__ == function.__module__:
            namespace[name] = FunctionType(value.__code__, namespace, name, value.__defaults__)
    changed: Function = namespace[function.__name__]
    return changed


@dataclass(frozen=True)
class Plain:
    program: Program

    @property
    def name(self) -> str:
        return self.program.name

    def _once(self, function: Function, size: int, array: Function) -> float:
        call = functools.partial(function, *frit.eval(self.program.arguments(size, array)))
        start = time.perf_counter()
        frit.eval(call(), call.args)
        return time.perf_counter() - start

    def measure(self, timer: Timer, scale: float) -> Result:
        frit.set_engine("auto")
        program, size = self.program, self.program.small_size
        while (
            size < program.size and self._once(program.function, size, np.array) < SECONDS * scale
        ):
            size = min(size + size // 2 + 1, program.size)
        own = with_frit_as_np(program.function)
        forms = (own, frit.array), (program.function, np.array)
        first = self._once(own, size, frit.array)
        program.check(*(program.outcome(function, size, array) for function, array in forms))
        calls = [on_copies(f, program.arguments(size, x), program.updates()) for f, x in forms]
        frit_seconds, numpy_seconds = timer.best_times(calls)
        return Result(self.name, frit_seconds, numpy_seconds, first)

    def describe(self, result: Result) -> str:
        return (
            f"{self.name}: {result.speed:.2f}x NumPy ({duration(result.frit_seconds)}), and "
            f"{result.first_speed:.2f}x on its first run"
        )


ENTRIES = [Plain(each) for each in ordinary.ENTRIES]


def summarise(results: Sequence[Result]) -> str:
    speed = statistics.geometric_mean(each.speed for each in results)
    first = statistics.geometric_mean(each.first_speed for each in results)
    return f"As geometric means, frit is {speed:.2f}x NumPy, and {first:.2f}x on a first run."
