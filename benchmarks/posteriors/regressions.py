"""Regressions, most of them on predictors that nobody has centred or scaled."""

from typing import Any

import numpy as np
from numpy.random import RandomState

import frit
from benchmarks.posteriors.posterior import Moments, Numbers, Posterior, exactly
from frit import distributions as dist, infer

PRIOR_SCALE = 100.0


def coefficients(x: Numbers, scale: float = PRIOR_SCALE) -> Any:
    return infer.sample("beta", dist.Normal(0, scale).expand(x.shape[1:]))


def uncentred(rng: RandomState, rows: int = 400) -> Numbers:
    """An intercept, and four correlated predictors in their natural units."""
    factor = rng.normal(size=(rows, 1))
    x = (0.8 * factor + 0.6 * rng.normal(size=(rows, 4))) * [10, 12, 8, 5] + [170, 70, 40, 2010]
    return np.column_stack([np.ones(rows), x])


def signal(x: Numbers) -> Numbers:
    """A linear function of `uncentred` predictors that varies by about 1."""
    return np.asarray((x - x.mean(0)) @ [0, 0.04, -0.03, 0.06, 0.08])


def linear(x: Numbers, y: Numbers) -> None:
    mean = x @ coefficients(x)
    infer.sample("y", dist.Normal(mean, infer.sample("sigma", dist.HalfNormal(5))), obs=y)


def linear_data(rng: RandomState) -> tuple[Any, ...]:
    return (x := uncentred(rng)), signal(x) + rng.normal(size=len(x))


def known_noise(x: Numbers, y: Numbers) -> None:
    infer.sample("y", dist.Normal(x @ coefficients(x)), obs=y)


def known_noise_moments(x: Numbers, y: Numbers) -> Moments:
    factor = np.linalg.inv(np.linalg.qr(np.vstack([x, np.eye(x.shape[1]) / PRIOR_SCALE]), "r"))
    return exactly("beta", factor @ (factor.T @ (x.T @ y)), factor @ factor.T)


def polynomial_data(rng: RandomState) -> tuple[Any, ...]:
    t = rng.uniform(0, 20, 150)
    return np.vander(t, 6), 3 * np.sin(t / 4) + rng.normal(size=t.size)


def wide_data(rng: RandomState) -> tuple[Any, ...]:
    x = rng.normal(size=(300, 5)) @ rng.normal(size=(5, 100)) + rng.normal(size=(300, 100))
    x *= np.geomspace(0.1, 10, 100)
    return x, x @ rng.normal(size=100) + rng.normal(size=300)


def robust(x: Numbers, y: Numbers) -> None:
    mean = x @ coefficients(x)
    nu, sigma = infer.sample("nu", dist.Gamma(2, 0.1)), infer.sample("sigma", dist.HalfNormal(5))
    infer.sample("y", dist.StudentT(nu, mean, sigma), obs=y)


def robust_data(rng: RandomState) -> tuple[Any, ...]:
    return (x := uncentred(rng)), signal(x) + rng.standard_t(3, len(x))


def logistic(x: Numbers, y: Numbers) -> None:
    infer.sample("y", dist.Bernoulli(logits=x @ coefficients(x, 2.5)), obs=y)


def logistic_data(rng: RandomState) -> tuple[Any, ...]:
    x = (rng.normal(size=(1000, 25)) + rng.normal(size=(1000, 1))) / 2
    return x, (x @ rng.normal(size=25) / 2 + rng.logistic(size=1000) > 0).astype(int)


def poisson(x: Numbers, y: Numbers) -> None:
    infer.sample("y", dist.Poisson(log_rate=x @ coefficients(x)), obs=y)


def poisson_data(rng: RandomState) -> tuple[Any, ...]:
    x = uncentred(rng)
    x[:, -1] -= 2000
    return x, rng.poisson(np.exp(1 + signal(x) / 2))


def overdispersed(x: Numbers, y: Numbers) -> None:
    mean = frit.exp(x @ coefficients(x, 2.5))
    infer.sample("y", dist.NegativeBinomial2(mean, infer.sample("phi", dist.Gamma(2, 0.5))), obs=y)


def zero_inflated(x: Numbers, y: Numbers) -> None:
    counts = dist.Poisson(log_rate=x @ coefficients(x, 2.5))
    gate = infer.sample("gate", dist.Beta(1, 1))
    infer.sample("y", dist.ZeroInflatedDistribution(counts, gate=gate), obs=y)


def doses(rng: RandomState) -> Numbers:
    return np.column_stack([np.ones(300), rng.uniform(2, 6, 300), rng.rand(300) < 0.5])


def count_data(rng: RandomState) -> tuple[Any, ...]:
    return (x := doses(rng)), rng.poisson(np.exp(x @ [-0.5, 0.4, 0.3]) * (rng.rand(300) < 0.75))


def ordinal(x: Numbers, y: Numbers) -> None:
    cutpoints = infer.sample("cutpoints", dist.OrderStatistics(dist.Normal(0, 5), 4))
    infer.sample("y", dist.OrderedLogistic(x @ coefficients(x, 2.5), cutpoints), obs=y)


def ordinal_data(rng: RandomState) -> tuple[Any, ...]:
    x = doses(rng)[:, 1:]
    return x, np.searchsorted([2, 3, 4.5, 5.5], x @ [0.9, 0.5] + rng.logistic(size=len(x)))


def survival(x: Numbers, times: Numbers) -> None:
    scale = frit.exp(x @ coefficients(x, 5))
    lifetime = dist.Weibull(scale, infer.sample("shape", dist.LogNormal()))
    infer.sample("times", dist.Censored(lifetime, high=10.0), obs=times)


def survival_data(rng: RandomState) -> tuple[Any, ...]:
    return (x := doses(rng)), np.minimum(np.exp(x @ [1, 0.25, -0.4]) * rng.weibull(1.5, 300), 10)


ENTRIES = [
    Posterior("uncentred", linear, linear_data),
    Posterior("polynomial", known_noise, polynomial_data, known_noise_moments),
    Posterior("wide", known_noise, wide_data, known_noise_moments),
    Posterior("robust", robust, robust_data),
    Posterior("logistic", logistic, logistic_data),
    Posterior("poisson", poisson, poisson_data),
    Posterior("overdispersed", overdispersed, count_data),
    Posterior("zero-inflated", zero_inflated, count_data),
    Posterior("ordinal", ordinal, ordinal_data),
    Posterior("survival", survival, survival_data),
]
