"""Time series."""

from typing import Any

import numpy as np
from frit.examples import volatility
from numpy.random import RandomState

import frit
from benchmarks.posteriors.posterior import Moments, Numbers, Posterior, exactly
from frit import distributions as dist, infer
from frit.bench.inputs import sp500

LEVEL_STEP = 0.2


def arma(y: Numbers) -> None:
    mu = infer.sample("mu", dist.Normal(0, 10))
    phi, theta = infer.sample("phi", dist.Normal(0, 2)), infer.sample("theta", dist.Normal(0, 2))

    def step(error: Any, surprise: Any) -> tuple[Any, Any]:
        return (surprise - theta * error,) * 2

    _, errors = frit.scan(step, 0.0, y[1:] - mu - phi * y[:-1])
    sigma = infer.sample("sigma", dist.HalfCauchy(2.5))
    infer.factor("y", dist.Normal(0, sigma).log_prob(errors))


def arma_data(rng: RandomState) -> tuple[Any, ...]:
    errors, y = rng.normal(0, 0.2, 200), np.zeros(200)
    for t in range(1, 200):
        y[t] = 0.1 + 0.9 * y[t - 1] + 0.3 * errors[t - 1] + errors[t]
    return (y,)


def garch(y: Numbers) -> None:
    mu, least = infer.sample("mu", dist.Normal()), infer.sample("least", dist.HalfNormal())
    alpha = infer.sample("alpha", dist.Uniform(0, 1))
    beta = (1 - alpha) * infer.sample("share", dist.Uniform(0, 1))

    def step(variance: Any, shock: Any) -> tuple[Any, Any]:
        return least + alpha * shock**2 + beta * variance, variance

    _, variances = frit.scan(step, 1.0, y - mu)
    infer.sample("y", dist.Normal(mu, frit.sqrt(variances)), obs=y)


def local_level(y: Numbers) -> None:
    levels = infer.sample("levels", dist.GaussianRandomWalk(LEVEL_STEP, len(y)))
    infer.sample("y", dist.Normal(levels), obs=y)


def local_level_data(rng: RandomState) -> tuple[Any, ...]:
    return (rng.normal(np.cumsum(rng.normal(0, LEVEL_STEP, 200))),)


def local_level_moments(y: Numbers) -> Moments:
    steps = (np.eye(len(y)) - np.eye(len(y), k=-1)) / LEVEL_STEP
    covariance = np.linalg.inv(steps.T @ steps + np.eye(len(y))).astype(float)
    return exactly("levels", covariance @ y, covariance)


def hidden_markov(y: Numbers) -> None:
    transition = infer.sample("transition", dist.Dirichlet(np.ones(2)).expand((2,)))
    means = infer.sample("means", dist.OrderStatistics(dist.Normal(5, 5), 2))
    emission = dist.Normal(means, infer.sample("sigma", dist.HalfNormal(2)))
    infer.sample("y", dist.HiddenMarkov(np.full(2, 0.5), transition, emission, len(y)), obs=y)


def hidden_markov_data(rng: RandomState) -> tuple[Any, ...]:
    return (rng.normal(3 + 3 * (np.cumsum(rng.rand(200) < 0.1) % 2)),)


ENTRIES = [
    Posterior("arma", arma, arma_data),
    Posterior("garch", garch, lambda _: (sp500()[1][-500:],)),
    Posterior("local-level", local_level, local_level_data, local_level_moments),
    Posterior("hidden-markov", hidden_markov, hidden_markov_data),
    Posterior("volatility", volatility.reparameterised, lambda _: (sp500()[1],)),
]
