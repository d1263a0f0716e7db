"""Many short chains of ChEES."""

import numpy as np
import pytest
from posteriors import KEY, assert_moments, assert_same, quietly
from scipy import stats

import frit
from frit import distributions as dist, infer

COVARIANCE = np.array([[1e-4, 0.99], [0.99, 1e4]])


def model():
    infer.sample("x", dist.MultivariateNormal([5.0, -5.0], COVARIANCE))
    infer.sample("counts", dist.Poisson(infer.sample("rate", dist.Gamma(2, 1))), obs=[3, 0, 7, 4])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_chains_find_the_posterior_in_short_trajectories(dtype):
    fit = infer.chees(model, key=KEY, dtype=dtype)
    assert (fit.draws["x"].shape, fit.draws["x"].dtype) == ((512, 20, 2), dtype)
    assert_moments(fit.draws["x"], np.array([5, -5]), np.diag(COVARIANCE))
    assert_moments(fit.draws["rate"], 16 / 5, 16 / 25)
    assert fit.stats["num_steps"].mean() < 6
    assert fit.diagnose() == []
    assert 1 <= fit.summary()["rate"]["r_hat"] < 1.01


def test_threads_and_vector_widths_change_no_draw():
    fits = []
    for threads, width in [(1, 64), (3, 16)]:
        frit.set_num_threads(threads)
        frit.set_vector_bytes(width)
        fits.append(
            quietly(
                infer.chees,
                lambda: infer.sample("x", dist.Gamma(3.0)),
                chains=10,
                warmup=40,
                thin=2,
            )
        )
    assert_same(*fits)


def test_nested_r_hat_sees_separate_modes():
    def two_modes():
        infer.sample("x", dist.Mixture(dist.Categorical([0.5, 0.5]), dist.Normal([-1, 1], 0.001)))

    with pytest.warns(infer.ConvergenceWarning, match="r_hat"):
        infer.chees(two_modes, key=KEY, chains=64, warmup=0, draws=2)


def test_one_chains_value_error_is_a_divergence_and_a_mistake_is_raised():
    def positive():
        scale = infer.sample("scale", dist.Normal(2, 1))
        infer.factor("unused", 0 * dist.Normal(0, scale).log_prob(0.0))

    fit = quietly(infer.chees, positive, chains=128, warmup=100, draws=60, max_num_steps=8)
    assert fit.stats["diverging"].any()
    assert_moments(fit.draws["scale"], *stats.truncnorm(-2, np.inf, 2).stats())

    def look_up():
        infer.factor("lookup", frit.zeros(3)[abs(infer.sample("x", dist.Normal(0, 3))).astype(int)])

    with pytest.raises(IndexError, match="finds likely"):
        infer.chees(look_up, key=KEY, chains=64, warmup=40, max_num_steps=8)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"chains": 1}, "chains must be from 2"), ({"superchains": 7}, "do not divide into 7")],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        infer.chees(model, key=KEY, **options)
