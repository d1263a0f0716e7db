"""The mode, and the normal approximations, on posteriors that are known exactly."""

from functools import partial

import numpy as np
import pytest
from posteriors import KEY, quietly
from scipy import stats

import frit
from frit import distributions as dist, infer

X = np.vander(np.linspace(10, 30, 40), 3)
Y = np.sin(X[:, 1] / 5)
COVARIANCE = np.linalg.inv(X.T @ X + np.eye(3) / 100)
MEAN = COVARIANCE @ X.T @ Y


def regression(x, *, y):
    beta = infer.sample("beta", dist.Normal(0, 10).expand((3,)))
    infer.sample("y", dist.Normal(x @ beta), obs=y)


def rate_model():
    rate = infer.sample("rate", dist.Gamma(2, 1))
    infer.deterministic("wait", 1 / rate)
    infer.sample("counts", dist.Poisson(rate), obs=[3, 0, 7, 4])


def test_the_mode_is_on_the_sites_own_scale():
    mode = infer.maximize(rate_model, key=KEY)
    assert {k: x.item() for k, x in mode.items()} == pytest.approx({"rate": 3, "wait": 1 / 3}, 1e-6)
    found = infer.maximize(regression, X, key=KEY, model_kwargs={"y": Y})["beta"]
    np.testing.assert_array_less(abs(found - MEAN), 1e-4 * np.sqrt(np.diag(COVARIANCE)))
    single = infer.maximize(rate_model, key=KEY, dtype=np.float32)["rate"]
    assert (single.dtype, single.item()) == (np.float32, pytest.approx(3, 1e-2))


def test_the_mode_may_lie_on_a_kink_or_a_bound_and_init_picks_among_several():
    def model():
        infer.sample("y", dist.Normal(infer.sample("x", dist.Laplace().expand((2,)))), obs=[0.5, 3])
        infer.sample("scale", dist.Exponential())

    mode = infer.maximize(model, key=KEY)
    np.testing.assert_allclose([*mode["x"], mode["scale"]], [0, 2, 0], atol=2e-3)

    def two_modes():
        infer.sample("x", dist.Mixture(dist.Categorical([0.9, 0.1]), dist.Normal([-1, 1], 0.1)))

    assert infer.maximize(two_modes, key=KEY, init={"x": 0.9})["x"].item() == pytest.approx(1)


def test_no_maximum_is_an_error():
    def centred():
        infer.sample("x", dist.Normal(0, infer.sample("tau", dist.HalfNormal())).expand((5,)))

    def flat():
        x = infer.sample("x", dist.ImproperUniform(dist.constraints.real, (2,)))
        infer.sample("y", dist.Normal(x.sum()), obs=1.0)

    with pytest.raises(ValueError, match="no maximum was found"):
        infer.maximize(centred, key=KEY)
    with pytest.raises(ValueError, match="no maximum was found"):
        infer.maximize(lambda: infer.sample("x", dist.Gamma(0.5)), key=KEY)
    with pytest.raises(ValueError, match="does not curve down"):
        infer.laplace(flat, key=KEY)


@pytest.mark.parametrize(
    "method", [infer.laplace, infer.pathfinder, partial(infer.advi, full_rank=True)]
)
def test_a_normal_posterior_is_recovered(method):
    fit = method(regression, X, key=KEY, model_kwargs={"y": Y})
    assert fit.draws["beta"].shape == (4, 1000, 3)
    standard = np.linalg.solve(
        np.linalg.cholesky(COVARIANCE), (np.asarray(fit.draws["beta"]) - MEAN).reshape(-1, 3).T
    )
    np.testing.assert_allclose(standard.mean(1), 0, atol=0.1)
    np.testing.assert_allclose(np.cov(standard), np.eye(3), atol=0.15)
    joint = stats.norm.logpdf(Y, X @ MEAN).sum() + stats.norm.logpdf(MEAN, 0, 10).sum()
    evidence = joint + np.linalg.slogdet(2 * np.pi * COVARIANCE)[1] / 2
    assert fit.stats["log_weight"].mean().item() == pytest.approx(evidence, abs=0.02)
    assert fit.diagnose() == []
    assert "beta[2]" in str(fit.summary())


def test_mean_field_finds_the_conditional_spreads_and_warns_that_they_are_too_narrow():
    with pytest.warns(infer.ConvergenceWarning, match="Pareto k"):
        beta = np.asarray(infer.advi(regression, X, key=KEY, model_kwargs={"y": Y}).draws["beta"])
    np.testing.assert_allclose(beta.std((0, 1)), np.diag(np.linalg.inv(COVARIANCE)) ** -0.5, 0.08)
    np.testing.assert_array_less(abs(beta.mean((0, 1)) - MEAN), 0.05 * np.diag(COVARIANCE) ** 0.5)


def test_each_method_has_its_own_answer_for_a_skewed_posterior():
    def log_draws(method):
        fit = quietly(method, lambda: infer.sample("x", dist.Gamma(3.0)), draws=5000)
        return np.log(np.asarray(fit.draws["x"]))

    assert log_draws(infer.laplace).mean() == pytest.approx(np.log(3), abs=0.02)
    variational = log_draws(infer.advi)
    assert variational.mean() == pytest.approx(np.log(3) - 1 / 6, abs=0.03)
    assert variational.var() == pytest.approx(1 / 3, rel=0.08)
    assert log_draws(infer.pathfinder).mean() == pytest.approx(stats.loggamma(3).mean(), abs=0.04)


def test_options_that_do_not_apply_are_refused():
    with pytest.raises(TypeError, match="no option 'warmup'"):
        infer.laplace(rate_model, key=KEY, warmup=10)
    with pytest.raises(ValueError, match="steps must be from 1"):
        infer.advi(rate_model, key=KEY, steps=0)
    with pytest.raises(frit.TracerError, match="cannot be traced"):
        frit.jit(lambda y: infer.maximize(regression, X, key=KEY, model_kwargs={"y": y}))(Y)


def test_a_mode_with_deterministic_sites_serves_as_a_start():
    def model():
        infer.deterministic("twice", 2 * infer.sample("x", dist.Gamma(4.0)))

    mode = infer.maximize(model, key=KEY)
    fit = quietly(infer.nuts, model, key=KEY, init=mode, warmup=0, draws=1, step_size=1e-9)
    np.testing.assert_allclose(fit.draws["twice"], 6, rtol=1e-5)
    with pytest.raises(ValueError, match="'twice' is not a latent site"):
        infer.nuts(model, key=KEY, init={"twice": 6.0})
