"""Warm-up: the metric that it finds, and where chains start."""

import numpy as np
import pytest
from posteriors import assert_moments, nuts

import frit
from benchmarks.posteriors import ENTRIES, calibration
from benchmarks.posteriors.posterior import disagreements
from frit import distributions as dist, infer

SUITE = {each.name: each for each in ENTRIES}


@pytest.mark.parametrize("name", ["uncentred", "polynomial", "intercepts", "ordinal", "survival"])
def test_awkward_scales_and_correlations_cost_few_gradients(name):
    result = SUITE[name].measure(None, 1, keys=1)
    assert (result.disagreements, result.warnings) == ([[]], [[]])
    assert result.per_thousand_gradients > 100


def test_the_suites_check_notices_a_wrong_mean_or_spread():
    draws, known = np.random.default_rng(0).normal(size=(4, 1000)), {"x[0]": (0, 1, 4000)}
    found = disagreements([{"x[0]": x} for x in (draws, draws + 0.15, draws * 1.15)], known)
    assert found == [[], ["the mean of x[0]"], ["the variance of x[0]"]]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_few_directions_are_corrected_among_many(dtype):
    def model():
        x = infer.sample("x", dist.Normal().expand((400,)))
        infer.factor("total", -0.5 * x.sum() ** 2)

    fit = nuts(model, dtype=dtype, chains=2)
    assert all(1 <= state["variances"].size <= 8 for state in fit.states)
    assert fit.stats["num_steps"].mean() < 20
    assert_moments(fit.draws["x"].sum(-1), 0, 400 / 401)
    assert_moments(fit.draws["x"][..., :3], 0, 400 / 401)


def test_no_chain_of_an_arma_model_stays_where_its_errors_explode():
    arma = SUITE["arma"]
    fit = nuts(arma.model, *arma.arguments(), chains=200, warmup=200, draws=10)
    heights = np.asarray(fit.stats["log_density"]).mean(1)
    assert (heights < np.median(heights) - 10).sum() <= 2


def test_chains_start_in_each_mode_that_matters_and_in_no_other():
    def model():
        weights = dist.Categorical([0.6, 0.4, 1e-30])
        infer.sample("x", dist.Mixture(weights, dist.Normal([-1.3, 1.3, 0], 0.02)))

    fit = nuts(model, chains=16, warmup=100, draws=50)
    assert set(np.round(np.asarray(fit.draws["x"]).mean(1), 1)) == {-1.3, 1.3}
    assert any("r_hat" in problem for problem in fit.diagnose())


def test_a_chain_that_is_stuck_in_warm_up_starts_again():
    def model():
        x = infer.sample("x", dist.Normal(1, 0.2))
        # Left of 0 the density is as high, but so rough that no step is accepted.
        infer.factor("rough", frit.where(x < 0, 12.5 * (x - 1) ** 2 + frit.sin(1e18 * x), 0))

    fit = nuts(model, chains=12, warmup=400, draws=100)
    assert (np.asarray(fit.draws["x"]).std(1) > 0.1).sum() >= 10


def test_each_chain_may_have_its_own_start():
    def model():
        infer.sample("x", dist.Exponential())

    starts = [{"x": 1.0}, {"x": 20.0}]
    fit = nuts(model, init=starts, chains=2, warmup=0, draws=1, step_size=1e-12)
    np.testing.assert_allclose(fit.draws["x"][:, 0], [1, 20])
    with pytest.raises(ValueError, match="4 chains, and init has 2"):
        nuts(model, init=starts)


def test_calibration_passes_for_the_right_model_and_fails_for_a_wrong_one():
    def model(y, noise=1.0):
        infer.sample("y", dist.Normal(infer.sample("mu", dist.Normal()), noise), obs=y)

    assert calibration.least_p_value(model, (np.zeros(3),), 100) > calibration.LEVEL
    overconfident = calibration.least_p_value(model, (np.zeros(3),), 100, {"noise": 0.3})
    assert overconfident < calibration.LEVEL
