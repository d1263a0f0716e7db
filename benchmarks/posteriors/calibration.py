"""Simulation-based calibration (Talts and others, 2018).

Parameters are drawn from the prior, and data from them. If the sampler is right, their ranks among
its draws are uniform. `python -m benchmarks.posteriors.calibration` checks five models.
"""

import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

import frit
from benchmarks.posteriors import ENTRIES
from benchmarks.posteriors.posterior import elements
from frit import infer

MODELS = ("uncentred", "meta-analysis", "ordinal", "marginal-process", "hidden-markov")
SIMULATIONS = 200
DRAWS = 49
BINS = 10
LEVEL = 0.002


def least_p_value(
    model: Callable[..., None],
    arguments: tuple[Any, ...],
    simulations: int,
    model_kwargs: dict[str, Any] | None = None,
) -> float:
    """Over the elements, with Bonferroni's correction. The last argument is the site `y`.

    `model_kwargs` apply to the fits alone.
    """
    prior = infer.predictive(model, None, *arguments, key=frit.random.key(0), draws=simulations)
    truths = elements(prior)
    ranks: dict[str, list[int]] = {}
    for i, y in enumerate(np.asarray(prior["y"])[0]):
        with warnings.catch_warnings(action="ignore", category=infer.ConvergenceWarning):
            fit = infer.nuts(
                model,
                *arguments[:-1],
                y,
                key=frit.random.key(1 + i),
                model_kwargs=model_kwargs,
                chains=1,
                warmup=300,
                draws=DRAWS,
                thin=6,
                progress=False,
            )
        for name, x in elements(fit.draws).items():
            ranks.setdefault(name, []).append(int((x < truths[name][0, i]).sum()))
    counts = [np.histogram(each, BINS, (0, DRAWS + 1))[0] for each in ranks.values()]
    return min(1.0, len(counts) * float(stats.chisquare(counts, axis=1).pvalue.min()))


def main() -> int:
    found = []
    for posterior in ENTRIES:
        if posterior.name in MODELS:
            found.append(least_p_value(posterior.model, posterior.arguments(), SIMULATIONS))
            print(f"{posterior.name:18} p = {found[-1]:.3f}", flush=True)
    return int(min(found) < LEVEL)


if __name__ == "__main__":
    sys.exit(main())
