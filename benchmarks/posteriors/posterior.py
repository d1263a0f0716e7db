"""A model with its data and its known moments, and the measurement of NUTS on it."""

import json
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from numpy.typing import NDArray

import frit
from benchmarks.timing import Timer
from frit import infer
from frit.bench.checks import require

Numbers = NDArray[np.float64]
# For each element that is compared: its mean, its standard deviation, and the effective draws
# behind those two, which are infinite for a closed form.
Moments = dict[str, tuple[float, float, float]]

REFERENCES = Path(__file__).with_name("references.json")
KEYS = 5
# Of a long site, this many elements are compared.
ELEMENTS = 4
# With a thousand comparisons in the suite, this many standard errors are passed by chance once in
# a hundred runs.
STANDARD_ERRORS = 4.5


def elements(sites: Mapping[str, Any]) -> dict[str, Numbers]:
    """Some elements of each site, from arrays whose first two axes are (chains, draws)."""
    found = {}
    for site, values in sites.items():
        flat = np.asarray(values).reshape(*values.shape[:2], -1)
        for i in np.unique(np.linspace(0, flat.shape[2] - 1, ELEMENTS).astype(int)):
            found[f"{site}[{i}]"] = flat[..., i]
    return found


def exactly(site: str, means: Numbers, covariance: Numbers) -> Moments:
    both = elements({site: np.stack([means, np.sqrt(np.diag(covariance))])[None]})
    return {name: (x[0, 0], x[0, 1], np.inf) for name, x in both.items()}


def least_effective_draws(sites: Mapping[str, Any]) -> float:
    return min(float(infer.describe(x)["ess_bulk"].min()) for x in sites.values())


def disagreements(runs: Sequence[Mapping[str, Numbers]], known: Moments) -> list[list[str]]:
    """For each run, the means and variances that Monte Carlo error does not explain."""
    found: list[list[str]] = [[] for _ in runs]
    for name, (mean, deviation, effective) in known.items():
        standard = (np.array([run[name] for run in runs]) - mean) / deviation
        for what, values, expected in [("mean", standard, 0), ("variance", standard**2, 1)]:
            for wrong, own in zip(found, values, strict=True):
                columns = {k: float(x) for k, x in infer.describe(own).items()}
                # A run that sees little of a long tail underrates its spread, so all give it.
                share = np.hypot(columns["mcse_mean"] / columns["sd"], effective**-0.5)
                if not abs(columns["mean"] - expected) < STANDARD_ERRORS * share * values.std():
                    wrong.append(f"the {what} of {name}")
    return found


@dataclass(frozen=True)
class Result:
    """Each list has an item for each key. Effective draws are the least bulk ESS of any element."""

    name: str
    effective_draws: list[float]
    gradients: list[int]
    warmup_gradients: list[int]
    # The whole call. The first includes compiling.
    seconds: list[float]
    warnings: list[list[str]]
    disagreements: list[list[str]]

    @property
    def per_thousand_gradients(self) -> float:
        """After warm-up."""
        return geometric_mean(1000 * np.divide(self.effective_draws, self.gradients))

    @property
    def per_second(self) -> float:
        return geometric_mean(np.divide(self.effective_draws, self.seconds)[1:])

    @property
    def is_within_limit(self) -> bool:
        return not any(self.disagreements)


@dataclass(frozen=True)
class Posterior:
    name: str
    model: Callable[..., None]
    # Makes the model's arguments. NumPy keeps the streams of its legacy generator for ever.
    data: Callable[[np.random.RandomState], tuple[Any, ...]]
    # From the same arguments. Without it, the moments are those of a long run of nutpie.
    closed_form: Callable[..., Moments] | None = None

    def arguments(self) -> tuple[Any, ...]:
        return self.data(np.random.RandomState(0))

    def moments(self) -> Moments:
        if self.closed_form:
            return self.closed_form(*self.arguments())
        return dict(json.loads(REFERENCES.read_text())[self.name])

    def measure(self, _timer: Timer, scale: float, keys: int = KEYS) -> Result:
        arguments, runs = self.arguments(), []
        result = Result(self.name, [], [], [], [], [], [])
        for seed in range(keys):
            start = time.perf_counter()
            with warnings.catch_warnings(action="ignore", category=infer.ConvergenceWarning):
                key, draws = frit.random.key(seed), max(100, round(1000 * scale))
                fit = infer.nuts(self.model, *arguments, key=key, draws=draws, progress=False)
            result.seconds.append(time.perf_counter() - start)
            latents = {site: fit.draws[site] for site in fit.latents}
            result.effective_draws.append(least_effective_draws(latents))
            result.gradients.append(int(fit.stats["num_steps"].sum()))
            result.warmup_gradients.append(sum(int(x["warmup_gradients"]) for x in fit.states))
            result.warnings.append(fit.diagnose())
            runs.append(elements(latents))
        result.disagreements.extend(disagreements(runs, self.moments()))
        for wrong, warned in zip(result.disagreements, result.warnings, strict=True):
            require(not wrong or bool(warned), f"{self.name}: {wrong}, and no warning")
        return result

    def describe(self, result: Result) -> str:
        runs = len(result.seconds)
        return (
            f"{self.name:22} {result.per_thousand_gradients:7.1f} effective draws per 1,000 "
            f"gradients, {result.per_second:7,.0f} per second. Of {runs} runs, "
            f"{runs - sum(map(bool, result.disagreements))} agree and "
            f"{sum(map(bool, result.warnings))} warn."
        )


def summarise(results: Sequence[Result]) -> str:
    per_gradient = geometric_mean(each.per_thousand_gradients for each in results)
    per_second = geometric_mean(each.per_second for each in results)
    return f"Geometric means: {per_gradient:.1f} per 1,000 gradients, {per_second:,.0f} per second."
