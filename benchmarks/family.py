"""One program over a range of sizes, to find the steps in its time per unit of work."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import frit
from benchmarks.case import Case
from benchmarks.timing import Timer
from frit.bench.text import three_digits

# Up to this size, whole programs fit in registers and a step is to be expected.
FREE_SIZES = 4
LIMIT = 1.5


@dataclass(frozen=True)
class Step:
    """A size that costs over `LIMIT` times as much per unit as the one before it."""

    before: int
    size: int
    ratio: float
    # The ratio that an axis of these lengths would show if it ran in whole vectors.
    from_padding: float


@dataclass(frozen=True)
class Curve:
    name: str
    axis: str
    sizes: Sequence[int]
    nanoseconds_per_unit: list[float]
    steps: list[Step]

    @property
    def is_within_limit(self) -> bool:
        return all(step.ratio <= LIMIT * step.from_padding for step in self.steps)


def padding_ratio(before: int, size: int) -> float:
    lanes = frit.vector_bytes() // 4
    return max(1, (math.ceil(size / lanes) / size) / (math.ceil(before / lanes) / before))


@dataclass(frozen=True)
class Family:
    name: str
    # What the size counts.
    axis: str
    # Takes the size, and `scale` by name.
    make: Callable[..., Case]
    sizes: Sequence[int]

    def measure(self, timer: Timer, scale: float) -> Curve:
        glance = replace(timer, turns=1, turn_seconds=timer.turn_seconds / 5)
        costs: list[float] = []
        steps = []
        last = None
        for size in self.sizes:
            case = self.make(size, scale=scale)
            call = case.prepare()
            costs.append(1e9 * glance.best_times([call])[0] / case.work)
            if last and size > FREE_SIZES and costs[-1] > LIMIT * costs[-2]:
                # Noise is the usual cause, so both sizes are timed again in turns.
                before, earlier_call, earlier_work = last
                earlier, later = timer.best_times([earlier_call, call])
                costs[-2:] = 1e9 * earlier / earlier_work, 1e9 * later / case.work
                if (ratio := costs[-1] / costs[-2]) > LIMIT:
                    steps.append(Step(before, size, ratio, padding_ratio(before, size)))
            last = size, call, case.work
        return Curve(self.name, self.axis, self.sizes, costs, steps)

    def describe(self, curve: Curve) -> str:
        verdict = "" if curve.is_within_limit else " MISSED"
        points = zip(curve.sizes, curve.nanoseconds_per_unit, strict=True)
        cells = [f"{size:>5}: {three_digits(cost):7}" for size, cost in points]
        rows = ("".join(cells[start : start + 8]).rstrip() for start in range(0, len(cells), 8))
        steps = (
            f"  {step.size} costs {three_digits(step.ratio)}x as much per unit as {step.before}; "
            f"whole vectors explain {step.from_padding:.2f}x"
            for step in curve.steps
        )
        return "\n".join([f"{self.name}, ns per unit by {self.axis}:{verdict}", *rows, *steps])


def draw(curves: Sequence[Curve], picture: Path) -> None:
    from matplotlib.figure import Figure

    columns = min(3, len(curves))
    rows = math.ceil(len(curves) / columns)
    figure = Figure(figsize=(4.5 * columns, 2.8 * rows), layout="constrained")
    for place, curve in enumerate(curves, 1):
        axes = figure.add_subplot(rows, columns, place)
        axes.loglog(curve.sizes, curve.nanoseconds_per_unit, ".-")
        for step in curve.steps:
            axes.axvline(step.size, color="tab:red", linewidth=0.8)
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set(title=curve.name, xlabel=curve.axis, ylabel="ns per unit of work")
    picture.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(picture)
