"""Effective draws per second of the processor, for frit and for the samplers beside it."""

import time
import warnings
from collections.abc import Callable, Mapping
from statistics import geometric_mean
from typing import Any

import frit
from benchmarks.posteriors.posterior import Posterior, least_effective_draws
from frit import infer

# From a seed to the draws by site, and the seconds that they took.
Sampler = Callable[[int], tuple[Any, float]]


def timed(
    call: Callable[[], Any], clock: Callable[[], float] = time.process_time
) -> tuple[Any, float]:
    start = clock()
    return call(), clock() - start


def frit_sampler(posterior: Posterior) -> Sampler:
    frit.set_num_threads(1)
    warnings.simplefilter("ignore", infer.ConvergenceWarning)
    arguments = posterior.arguments()

    def sampler(seed: int) -> tuple[Any, float]:
        key = frit.random.key(seed)
        return timed(lambda: infer.nuts(posterior.model, *arguments, key=key, progress=False).draws)

    sampler(0)
    return sampler


def print_rates(posterior: Posterior, samplers: Mapping[str, Sampler], keys: int) -> None:
    rates = []
    for name, sampler in samplers.items():
        runs = map(sampler, range(1, 1 + keys))
        rate = geometric_mean(least_effective_draws(x) / seconds for x, seconds in runs)
        rates.append(f"{name} {rate:,.0f}")
    print(f"{posterior.name:18} effective draws per second: {', '.join(rates)}", flush=True)
