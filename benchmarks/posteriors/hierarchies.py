"""Hierarchical models, and a mixture."""

from typing import Any

import numpy as np
from numpy.random import RandomState

import frit
from benchmarks.posteriors.posterior import Numbers, Posterior
from frit import distributions as dist, infer

GROUPS = 40


def standard(name: str, *shape: int) -> Any:
    return infer.sample(name, dist.Normal().expand(shape))


def meta_analysis(errors: Numbers, effects: Numbers) -> None:
    mu, tau = infer.sample("mu", dist.Normal(0, 5)), infer.sample("tau", dist.HalfNormal(5))
    infer.sample("y", dist.Normal(mu + tau * standard("z", len(errors)), errors), obs=effects)


def meta_analysis_data(rng: RandomState) -> tuple[Any, ...]:
    return (errors := rng.uniform(9, 18, 8)), rng.normal(rng.normal(5, 4, 8), errors)


def intercepts(group: Numbers, x: Numbers, y: Numbers) -> None:
    mu, tau = infer.sample("mu", dist.Normal(0, 10)), infer.sample("tau", dist.HalfNormal(2))
    levels = infer.sample("levels", dist.Normal(mu, tau).expand((GROUPS,)))
    slope, sigma = (
        infer.sample("slope", dist.Normal(0, 10)),
        infer.sample("sigma", dist.HalfNormal(2)),
    )
    infer.sample("y", dist.Normal(levels[group] + slope * x, sigma), obs=y)


def correlated_slopes(group: Numbers, x: Numbers, y: Numbers) -> None:
    mu = infer.sample("mu", dist.Normal(0, 10).expand((2,)))
    tau = infer.sample("tau", dist.HalfNormal(2).expand((2,)))
    factor = tau[:, None] * infer.sample("correlation", dist.LKJCholesky(2, 2.0))
    effects = (mu + standard("z", GROUPS, 2) @ factor.T)[group]
    sigma = infer.sample("sigma", dist.HalfNormal(2))
    infer.sample("y", dist.Normal(effects[:, 0] + effects[:, 1] * x, sigma), obs=y)


def grouped_data(rng: RandomState) -> tuple[Any, ...]:
    group, x = rng.randint(GROUPS, size=500), rng.uniform(0, 4, 500)
    effects = ([3, 1] + rng.normal(size=(GROUPS, 2)) @ [[1, 0.25], [0, 0.3]])[group]
    return group, x, rng.normal(effects[:, 0] + effects[:, 1] * x)


def item_response(answers: Numbers) -> None:
    people, items = answers.shape
    ability = standard("ability", people)
    difficulty = infer.sample("difficulty", dist.Normal(0, 2).expand((items,)))
    sharpness = infer.sample("sharpness", dist.LogNormal(0, 0.5).expand((items,)))
    logits = sharpness * (ability[:, None] - difficulty)
    infer.sample("answers", dist.Bernoulli(logits=logits), obs=answers)


def item_response_data(rng: RandomState) -> tuple[Any, ...]:
    logits = rng.lognormal(0, 0.3, 15) * (rng.normal(size=(100, 1)) - rng.normal(size=15))
    return ((logits + rng.logistic(size=logits.shape) > 0).astype(int),)


def shrinkage(x: Numbers, y: Numbers) -> None:
    tau = infer.sample("tau", dist.HalfNormal(1))
    local = infer.sample("local", dist.Exponential().expand(x.shape[1:]))
    beta = tau * frit.sqrt(local) * standard("z", x.shape[1])
    infer.sample("y", dist.Normal(x @ beta, infer.sample("sigma", dist.HalfNormal(2))), obs=y)


def shrinkage_data(rng: RandomState) -> tuple[Any, ...]:
    return (x := rng.normal(size=(60, 20))), x[:, :3] @ [1, -0.7, 0.5] + rng.normal(size=60)


def mixture(y: Numbers) -> None:
    weights = infer.sample("weights", dist.Dirichlet(np.full(3, 2.0)))
    means = infer.sample("means", dist.OrderStatistics(dist.Normal(0, 5), 3))
    scales = infer.sample("scales", dist.LogNormal(0, 0.5).expand((3,)))
    infer.sample("y", dist.Mixture(dist.Categorical(weights), dist.Normal(means, scales)), obs=y)


def mixture_data(rng: RandomState) -> tuple[Any, ...]:
    return (rng.normal(rng.choice([-4, 0, 3.5], 400, p=[0.3, 0.45, 0.25]), 0.8),)


ENTRIES = [
    Posterior("meta-analysis", meta_analysis, meta_analysis_data),
    Posterior("intercepts", intercepts, grouped_data),
    Posterior("correlated-slopes", correlated_slopes, grouped_data),
    Posterior("item-response", item_response, item_response_data),
    Posterior("shrinkage", shrinkage, shrinkage_data),
    Posterior("mixture", mixture, mixture_data),
]
