"""What the samplers' tests share."""

import warnings

import numpy as np

import frit
from frit import distributions as dist, infer

KEY = frit.random.key(11)
EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


def eight_schools(effects=EFFECTS):
    mu = infer.sample("mu", dist.Normal(0, 5))
    tau = infer.sample("tau", dist.HalfCauchy(5))
    z = infer.sample("z", dist.Normal().expand((8,)))
    theta = infer.deterministic("theta", mu + tau * z)
    infer.sample("y", dist.Normal(theta, ERRORS), obs=effects)


def quietly(method, model, *args, **options):
    """Short runs warn, and test_warnings.py covers that."""
    with warnings.catch_warnings(action="ignore", category=infer.ConvergenceWarning):
        return method(model, *args, **{"key": KEY, "progress": False, **options})


def nuts(model, *args, **options):
    return quietly(infer.nuts, model, *args, **options)


def assert_mean(draws, expected, least_size=400):
    """Within 4.5 Monte Carlo errors, of chains that have mixed."""
    found = {name: np.asarray(x) for name, x in infer.describe(draws).items()}
    assert found["ess_bulk"].min() > least_size
    np.testing.assert_array_less(np.abs(found["mean"] - expected), 4.5 * found["mcse_mean"])


def assert_moments(draws, mean, variance, least_size=400):
    assert_mean(draws, mean, least_size)
    assert_mean((draws - mean) ** 2, variance, least_size)


def assert_same(first, second):
    for ours, theirs in [(first.draws, second.draws), (first.stats, second.stats)]:
        assert list(ours) == list(theirs)
        for name in ours:
            np.testing.assert_array_equal(ours[name], theirs[name], name)
