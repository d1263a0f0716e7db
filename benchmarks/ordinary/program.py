"""One function with its arguments, and its times."""

import inspect
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import frit
from benchmarks.timing import Timer
from frit.bench.checks import WrongAnswerError
from frit.bench.text import duration

Array: TypeAlias = NDArray[Any]
Function: TypeAlias = Callable[..., Any]
Maker: TypeAlias = Callable[[np.random.Generator, int], tuple[Any, ...]]

LEAST_SPEED = 0.8


@dataclass(frozen=True)
class Result:
    name: str
    frit_seconds: float
    numba_seconds: float
    # From the first call until compiled code has run.
    frit_start: float
    numba_start: float

    @property
    def speed(self) -> float:
        return self.numba_seconds / self.frit_seconds

    @property
    def is_within_limit(self) -> bool:
        return self.speed >= LEAST_SPEED


@dataclass(frozen=True)
class Program:
    function: Function
    make: Maker
    size: int
    # One at which Python takes a moment, and frit still records its loops once.
    small_size: int

    @property
    def name(self) -> str:
        return self.function.__name__

    def arguments(self, size: int, array: Function = np.array) -> list[Any]:
        made = self.make(np.random.default_rng(0), size)
        return [array(each) if isinstance(each, np.ndarray) else each for each in made]

    def outcome(self, function: Function, size: int, array: Function = np.array) -> list[Any]:
        """The results, and the arguments as the function leaves them."""
        arguments = self.arguments(size, array)
        return frit.tree_leaves(frit.eval(function(*arguments), arguments))

    def check(self, found: Sequence[Any], expected: Sequence[Any]) -> None:
        for one, other in zip(found, expected, strict=True):
            if not np.allclose(one, other, rtol=1e-7, atol=1e-9, equal_nan=True):
                raise WrongAnswerError(f"{self.name} gave {one}, and not {other}")

    def measure(self, timer: Timer, scale: float) -> Result:
        size = max(round(self.size * scale), self.small_size)
        own, peer = frit.jit(self.function), _in_numba(self.function)
        forms = (own, frit.array), (peer, np.array)
        starts, calls = [], []
        for function, array in forms:
            arguments = self.arguments(size, array)
            begin = time.perf_counter()
            frit.eval(function(*arguments))
            starts.append(time.perf_counter() - begin)
            calls.append(on_copies(function, self.arguments(size, array), self.updates()))
        self.check(*(self.outcome(function, size, array) for function, array in forms))
        self.check(self.outcome(own, self.small_size), self.outcome(self.function, self.small_size))
        return Result(self.name, *timer.best_times(calls), *starts)

    def updates(self) -> list[int]:
        before, after = self.arguments(self.small_size), self.arguments(self.small_size)
        self.function(*after)
        return [i for i, each in enumerate(before) if not np.array_equal(each, after[i], True)]

    def describe(self, result: Result) -> str:
        return (
            f"{self.name}: {result.speed:.2f}x Numba ({duration(result.frit_seconds)}), and starts "
            f"{result.numba_start / result.frit_start:.1f}x sooner ({duration(result.frit_start)})"
        )


def on_copies(function: Function, arguments: list[Any], updated: list[int]) -> Function:
    """Each call of a function that works in place starts from the same values."""
    return lambda: frit.eval(
        function(*(x.copy() if i in updated else x for i, x in enumerate(arguments)))
    )


def _in_numba(function: Function) -> Any:
    """Numba needs the helpers decorated too."""
    import numba

    namespace = dict(function.__globals__)
    for name in function.__code__.co_names:
        if inspect.isfunction(namespace.get(name)):
            namespace[name] = _in_numba(namespace[name])
    return numba.njit(FunctionType(function.__code__, namespace))


def program(make: Maker, size: int, small_size: int) -> Callable[[Function], Function]:
    def mark(function: Function) -> Function:
        vars(function)["program"] = make, size, small_size
        return function

    return mark


def programs_in(*modules: ModuleType) -> list[Program]:
    functions = (each for module in modules for each in vars(module).values())
    return [
        Program(x, *x.program) for x in functions if inspect.isfunction(x) and hasattr(x, "program")
    ]


def summarise(results: Sequence[Result]) -> str:
    speed = statistics.geometric_mean(each.speed for each in results)
    start = statistics.geometric_mean(each.numba_start / each.frit_start for each in results)
    return f"As geometric means, frit is {speed:.2f}x Numba, and starts {start:.1f}x sooner."
