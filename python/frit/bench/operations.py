"""Single operations in plain code, beside NumPy's. All of them are timed in this process."""

import math
import statistics
import timeit
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import frit

NAME = "operations"
DESCRIPTION = "single operations at 10, 10^4 and 10^7 elements, without jit"

# The number of elements, and the most that frit may take as a multiple of NumPy's time.
SIZES = ((10, 2.0), (10**4, 1.1), (10**7, 1.1))
# x and y are float64 vectors, f is x as float32, and k is integers. z is complex, and `rising`
# is x sorted. m is x as a matrix that is nearly square, and `picks` is random positions in x. Half
# of `mask` is true, and a thousandth of `rare`.
EXPRESSIONS = (
    *("x + y", "x * 2.5", "x > y", "np.exp(x)", "np.sqrt(f)", "np.where(mask, x, y)"),
    "x.astype(np.float32)",
    *("x.sum()", "m.sum(axis=0)", "m.sum(axis=1)", "x.max()", "m.max(axis=0)", "m.max(axis=1)"),
    *("x.mean()", "x.argmax()"),
    *("m.T.copy()", "x[picks]", "m[rows]", "x[mask]"),
    *("np.sort(x)", "np.sort(f)", "np.sort(k)", "np.sort(m, axis=0)", "np.sort(m, axis=1)"),
    "np.argsort(x)",
    *("np.cumsum(x)", "np.cumsum(m, axis=0)", "np.cumsum(m, axis=1)"),
    *("x / y", "x ** 2", "x ** y", "abs(x)", "k // 7", "k % 7", "k & 255", "mask & rare"),
    *("np.log(x)", "np.sin(x)", "np.tanh(x)", "np.arctan2(x, y)", "np.floor(x)", "np.round(x, 2)"),
    *("np.maximum(x, y)", "np.clip(x, 0.2, 0.8)", "np.isnan(x)", "np.isclose(x, y)"),
    *("x.std()", "np.nanmean(x)", "np.median(x)", "np.percentile(x, 90)", "np.count_nonzero(mask)"),
    *("mask.all()", "m.argmax(axis=1)", "np.linalg.norm(x)", "x @ y", "m @ m[0]"),
    *("np.outer(m[0], m[1])", "np.einsum('ij,ij->i', m, m)", "np.convolve(x, y[:9])"),
    *("np.concatenate([x, y])", "np.stack([x, y], 1)", "np.tile(m[0], len(m))", "np.repeat(x, 2)"),
    *("np.roll(x, 3)", "np.pad(m, 1)", "np.diff(x)", "np.gradient(x)", "np.triu(m)"),
    *("np.ones_like(x)", "np.arange(len(x))", "np.linspace(0, 1, len(x))"),
    *("np.flatnonzero(mask)", "np.unique(picks)", "np.bincount(picks)", "np.histogram(x, 50)[0]"),
    *("np.searchsorted(rising[::100], x)", "np.interp(rising, rising[::10], y[::10])"),
    *("np.isin(picks, picks[::10] + 1)", "np.partition(x, len(x) // 2)[len(x) // 2]"),
    *("z * z", "z / (z + 1)", "abs(z)", "np.exp(z)", "z.conj()", "z.sum()", "np.angle(z)"),
    *("z[mask]", "x[rare]", "x[mask].mean()", "x.sum(where=mask)", "m[m > 0.5]"),
)
# Quick calls are timed in batches of about this length, and slow ones get fewer turns.
BATCH_SECONDS = 0.004
ROW_SECONDS = 0.5
# Long enough for frit to compile what it would compile in a real loop.
WARM_UP_SECONDS = 0.06


@dataclass(frozen=True)
class Timing:
    """One expression at one size. Times are medians, in seconds."""

    expression: str
    elements: int
    frit_seconds: float
    numpy_seconds: float
    limit: float
    is_right: bool

    @property
    def ratio(self) -> float:
        return self.frit_seconds / self.numpy_seconds


def inputs(elements: int) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    rows = next(side for side in range(math.isqrt(elements), 0, -1) if elements % side == 0)
    x, y = rng.random((2, elements))
    return {
        "x": x,
        "y": y,
        "f": x.astype(np.float32),
        "k": rng.integers(0, 2**40, elements),
        "m": x.reshape(rows, -1),
        "mask": y > 0.5,
        "rare": y > 0.999,
        "z": x + 1j * y,
        "rising": np.sort(x),
        "picks": rng.integers(0, elements, elements),
        "rows": rng.integers(0, rows, rows),
    }


def is_right(ours: frit.Array, theirs: Any) -> bool:
    found, expected = np.asarray(ours), np.asarray(theirs)
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        return False
    # Sums are added in another order, and exp is rounded differently.
    return np.array_equal(found, expected) or (
        found.dtype.kind in "fc" and np.allclose(found, expected, rtol=1e-10, atol=0)
    )


def calls_per_batch(timer: timeit.Timer) -> int:
    """Warms the expression up, too."""
    calls, spent = 1, 0.0
    while True:
        seconds = timer.timeit(calls)
        spent += seconds
        if spent >= WARM_UP_SECONDS:
            return max(1, round(BATCH_SECONDS * calls / seconds))
        calls *= 2


def median_seconds(timers: list[timeit.Timer], turns: int) -> list[float]:
    batches = [calls_per_batch(timer) for timer in timers]
    frit.wait_for_compiles()
    samples: list[list[float]] = [[] for _ in timers]
    spent = 0.0
    while len(samples[0]) < turns and spent < ROW_SECONDS:
        for timer, calls, times in zip(timers, batches, samples, strict=True):
            seconds = timer.timeit(calls)
            times.append(seconds / calls)
            spent += seconds
    return [statistics.median(times) for times in samples]


def measure(scale: float, turns: int) -> Iterator[Timing]:
    for size, limit in SIZES:
        elements = max(SIZES[0][0], round(size * scale))
        host = inputs(elements)
        theirs = {"np": np, **host}
        ours = {"np": frit, **{name: frit.asarray(value) for name, value in host.items()}}
        for expression in EXPRESSIONS:
            timers = [
                timeit.Timer(f"({expression}).block_until_ready()", globals=ours),
                timeit.Timer(expression, globals=theirs),
            ]
            frit_seconds, numpy_seconds = median_seconds(timers, turns)
            agrees = is_right(eval(expression, ours), eval(expression, theirs))
            yield Timing(expression, elements, frit_seconds, numpy_seconds, limit, agrees)
