"""Two programs that should cost about the same for each unit of work."""

from dataclasses import dataclass

from benchmarks.case import MakeCase
from benchmarks.timing import Timer
from frit.bench.text import duration, three_digits


@dataclass(frozen=True)
class Timing:
    label: str
    seconds: float
    seconds_per_unit: float


@dataclass(frozen=True)
class Result:
    name: str
    baseline: Timing
    subject: Timing
    ratio: float
    is_within_limit: bool


@dataclass(frozen=True)
class Comparison:
    name: str
    unit: str
    baseline: MakeCase
    subject: MakeCase
    # The most that the subject's time per unit may be, as a multiple of the baseline's.
    limit: float
    # Times the first call, which compiles.
    is_start: bool = False

    def measure(self, timer: Timer, scale: float) -> Result:
        cases = [self.baseline(scale=scale), self.subject(scale=scale)]
        if self.is_start:
            times = [timer.once(case.library(case.program, case.inputs)) for case in cases]
        else:
            times = timer.best_times([case.prepare() for case in cases])
        baseline, subject = (
            Timing(case.label, seconds, seconds / case.work)
            for case, seconds in zip(cases, times, strict=True)
        )
        ratio = subject.seconds_per_unit / baseline.seconds_per_unit
        return Result(self.name, baseline, subject, ratio, ratio <= self.limit)

    def describe(self, result: Result) -> str:
        verdict = "" if result.is_within_limit else ", MISSED"
        lines = [f"{self.name}: {three_digits(result.ratio)}x, limit {self.limit:.3g}x{verdict}"]
        for each in (result.baseline, result.subject):
            per_unit = f"{three_digits(1e9 * each.seconds_per_unit)} ns"
            lines.append(
                f"  {each.label:48}{duration(each.seconds):>9} {per_unit:>10} per {self.unit}"
            )
        return "\n".join(lines)
