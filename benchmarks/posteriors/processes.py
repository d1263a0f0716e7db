"""Gaussian processes, and a differential equation."""

from typing import Any

import numpy as np
from numpy.random import RandomState

import frit
from benchmarks.posteriors.posterior import Numbers, Posterior
from frit import distributions as dist, infer

SEASONS = 20
STEPS_PER_SEASON = 4


def kernel(x: Numbers) -> Any:
    length = infer.sample("length", dist.Gamma(25, 5))
    height = infer.sample("height", dist.HalfNormal(2))
    return height**2 * frit.exp(-0.5 * np.subtract.outer(x, x) ** 2 / length**2)


def marginal_process(x: Numbers, y: Numbers) -> None:
    covariance = kernel(x) + infer.sample("sigma", dist.LogNormal(-1, 1)) ** 2 * np.eye(len(x))
    infer.sample("y", dist.MultivariateNormal(0, covariance), obs=y)


def marginal_process_data(rng: RandomState) -> tuple[Any, ...]:
    return (x := np.linspace(-10, 10, 11)), rng.normal(2 * np.sin(x / 4), 0.5)


def latent_process(x: Numbers, counts: Numbers) -> None:
    factor = frit.linalg.cholesky(kernel(x) + 1e-6 * np.eye(len(x)))
    curve = factor @ infer.sample("z", dist.Normal().expand(x.shape))
    infer.sample("counts", dist.Poisson(log_rate=curve), obs=counts)


def latent_process_data(rng: RandomState) -> tuple[Any, ...]:
    return (x := np.linspace(-10, 10, 20)), rng.poisson(np.exp(1 + np.sin(x / 4)))


def log_populations(rates: Any, start: Any) -> Any:
    """Lotka and Volterra's prey and predators in each season, by Runge-Kutta steps."""

    def slope(logs: Any) -> Any:
        prey, predators = frit.exp(logs)
        return frit.stack([rates[0] - rates[1] * predators, rates[3] * prey - rates[2]])

    def step(logs: Any, _: None) -> tuple[Any, Any]:
        h = 1 / STEPS_PER_SEASON
        k1 = slope(logs)
        k2 = slope(logs + h / 2 * k1)
        k3 = slope(logs + h / 2 * k2)
        return logs + h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(logs + h * k3)), logs

    return frit.scan(step, start, length=SEASONS * STEPS_PER_SEASON)[1][::STEPS_PER_SEASON]


def predation(log_counts: Numbers) -> None:
    rates = infer.sample("rates", dist.LogNormal(np.log([0.7, 0.04, 0.7, 0.04]), 0.5))
    start = infer.sample("start", dist.Normal(2.5, 1).expand((2,)))
    sigma = infer.sample("sigma", dist.LogNormal(-1, 1).expand((2,)))
    infer.sample("y", dist.Normal(log_populations(rates, start), sigma), obs=log_counts)


def predation_data(rng: RandomState) -> tuple[Any, ...]:
    logs = log_populations(frit.asarray([0.55, 0.028, 0.8, 0.024]), frit.asarray([3.5, 1.8]))
    return (rng.normal(np.asarray(logs), 0.25),)


ENTRIES = [
    Posterior("marginal-process", marginal_process, marginal_process_data),
    Posterior("latent-process", latent_process, latent_process_data),
    Posterior("predation", predation, predation_data),
]
