"""The samplers recover posteriors that are known exactly, or by quadrature."""

import numpy as np
import pytest
from posteriors import EFFECTS, ERRORS, KEY, assert_mean, assert_moments, eight_schools, nuts
from scipy import special, stats

import frit
from frit import distributions as dist, infer

SCALES = np.geomspace(0.1, 10, 20)
COVARIANCE = 0.9 ** np.abs(np.subtract.outer(range(20), range(20))) * np.outer(SCALES, SCALES)
MEAN = np.linspace(-3, 3, 20)


def gaussian():
    infer.sample("x", dist.MultivariateNormal(MEAN, COVARIANCE))


def normalised(log_weights):
    return np.exp(log_weights - special.logsumexp(log_weights))


@pytest.mark.parametrize(
    ("sampler", "dense_mass", "dtype"),
    [
        (infer.nuts, False, np.float64),
        (infer.nuts, True, np.float64),
        (infer.nuts, False, np.float32),
        (infer.nuts, True, np.float32),
        (infer.hmc, False, np.float64),
    ],
)
def test_a_correlated_gaussian(sampler, dense_mass, dtype):
    fit = sampler(gaussian, key=KEY, dense_mass=dense_mass, dtype=dtype, progress=False)
    x = fit.draws["x"]
    assert (x.shape, x.dtype) == ((4, 1000, 20), dtype)
    assert_moments(x, MEAN, np.diag(COVARIANCE))
    assert_mean((x - MEAN)[..., 1:] * (x - MEAN)[..., :-1], np.diag(COVARIANCE, 1))
    assert not fit.stats["diverging"].any()
    assert 0.7 < fit.stats["accept_prob"].mean() < 0.97
    if sampler is infer.nuts:
        # The scales alone would need hundreds of steps, and the correlations dozens.
        assert fit.stats["num_steps"].mean() < 10


@pytest.mark.parametrize("options", [{"step_size": 0.85}, {"step_size": 0.3, "max_tree_depth": 3}])
def test_coarse_steps_and_cut_trees_leave_no_bias(options):
    def model():
        infer.sample("x", dist.Gamma(3.0).expand((2,)))

    fit = nuts(model, warmup=100, draws=25000, adapt_step_size=False, **options)
    assert_moments(fit.draws["x"], 3, 3, least_size=10000)
    assert (fit.stats["step_size"] == options["step_size"]).all()


def test_conjugate_models():
    counts, readings = np.array([3, 0, 7, 4]), np.array([0.3, -1.2, 2.2, 0.8, -0.1])

    def model():
        infer.sample("heads", dist.Binomial(30, infer.sample("p", dist.Beta(2, 3))), obs=9)
        infer.sample("counts", dist.Poisson(infer.sample("rate", dist.Gamma(2, 1))), obs=counts)
        shares = infer.sample("shares", dist.Dirichlet(np.full(4, 0.5)))
        infer.sample("votes", dist.Multinomial(14, shares), obs=counts)
        variance = infer.sample("variance", dist.InverseGamma(6, 2))
        infer.sample("noise", dist.Normal(0, frit.sqrt(variance)), obs=readings)
        infer.sample("signal", dist.Normal(infer.sample("mu", dist.Normal(0, 1)), 1), obs=readings)

    draws = nuts(model).draws
    shares = stats.dirichlet(0.5 + counts)
    assert_moments(draws["p"], *stats.beta(11, 24).stats())
    assert_moments(draws["rate"], *stats.gamma(16, 0, 1 / 5).stats())
    assert_moments(draws["shares"], shares.mean(), shares.var())
    assert_moments(draws["variance"], *stats.invgamma(8.5, 0, 2 + readings @ readings / 2).stats())
    assert_moments(draws["mu"], readings.sum() / 6, 1 / 6)


def test_eight_schools():
    mu, tau = np.meshgrid(np.linspace(-25, 35, 200), np.arange(0.025, 100, 0.05))
    spread = np.hypot(ERRORS, tau[..., None])
    log_weights = stats.norm.logpdf(EFFECTS, mu[..., None], spread).sum(-1)
    weights = normalised(log_weights + stats.norm.logpdf(mu, 0, 5) - np.log1p((tau / 5) ** 2))
    theta = mu[..., None] + (tau[..., None] / spread) ** 2 * (EFFECTS - mu[..., None])

    draws = nuts(eight_schools, draws=2500, target_accept=0.9).draws
    for name, grid in [("mu", mu), ("tau", tau)]:
        mean = np.sum(weights * grid)
        assert_moments(draws[name], mean, np.sum(weights * (grid - mean) ** 2))
    assert_mean(draws["theta"], np.tensordot(weights, theta))


def test_a_logistic_regression():
    rng = np.random.default_rng(0)
    x = np.column_stack([np.ones(40), rng.normal(1, 1, 40)])
    y = rng.random(40) < special.expit(x @ [-1, 2])
    grid = np.stack(np.meshgrid(*[np.linspace(-9, 11, 200)] * 2), -1).reshape(-1, 2)
    log_likelihood = special.log_expit(grid @ x.T * (2 * y - 1)).sum(1)
    weights = normalised(log_likelihood + stats.norm.logpdf(grid, 0, 2.5).sum(1))

    def model(x, y):
        beta = infer.sample("beta", dist.Normal(0, 2.5).expand((2,)))
        infer.sample("y", dist.Bernoulli(logits=x @ beta), obs=y)

    mean = weights @ grid
    assert_moments(nuts(model, x, y).draws["beta"], mean, weights @ (grid - mean) ** 2)


def test_every_support_has_its_jacobian():
    def model():
        top = infer.sample("top", dist.Uniform(1, 3))
        infer.sample("below", dist.Uniform(0, top))
        infer.sample("tail", dist.TruncatedNormal(low=top))
        infer.sample("negative", dist.TruncatedNormal(high=0.0))
        ordered = dist.ImproperUniform(dist.constraints.ordered_vector, (), (3,))
        infer.factor("normal", -0.5 * infer.sample("ordered", ordered) ** 2)
        positive = dist.ImproperUniform(dist.constraints.positive_ordered_vector, (), (3,))
        infer.factor("exponential", -infer.sample("positive", positive))

    draws = nuts(model, draws=2000).draws
    tops = np.arange(1.0005, 3, 0.001)
    assert_moments(draws["top"], 2, 1 / 3)
    assert_moments(draws["below"], 1, 13 / 9 - 1)
    assert_mean(draws["tail"], np.mean(stats.norm.pdf(tops) / stats.norm.sf(tops)))
    assert_mean(draws["negative"], -np.sqrt(2 / np.pi))
    assert_mean(draws["ordered"], np.array([-1.5, 0, 1.5]) / np.sqrt(np.pi))
    assert_mean(draws["positive"], np.cumsum([1 / 3, 1 / 2, 1]))


def test_a_model_with_a_scan():
    y = np.random.default_rng(1).normal(size=12)
    mixing = np.tril(0.7 ** np.subtract.outer(range(12), range(12)))
    covariance = np.linalg.inv(np.eye(12) + mixing.T @ mixing)

    def model():
        shocks = infer.sample("shocks", dist.Normal().expand((12,)))
        _, path = frit.scan(lambda level, shock: (0.7 * level + shock,) * 2, 0.0, shocks)
        infer.sample("y", dist.Normal(path), obs=y)

    assert_moments(nuts(model).draws["shocks"], covariance @ mixing.T @ y, np.diag(covariance))


def test_a_bound_on_observations_that_depends_on_a_parameter():
    def model():
        top = infer.sample("top", dist.ImproperUniform(dist.constraints.positive))
        infer.sample("x", dist.Uniform(0, top), obs=np.linspace(0.1, 1, 9))

    top = nuts(model, draws=4000).draws["top"]
    assert top.min() >= 1
    assert_mean(top, 8 / 7, least_size=100)


def test_a_failed_cholesky_is_a_divergence_and_the_run_goes_on():
    def model():
        rho = infer.sample("rho", dist.Normal())
        matrix = frit.eye(2) + rho * (1 - frit.eye(2))
        infer.factor("unused", 0 * frit.linalg.cholesky(matrix)[0, 0])

    fit = nuts(model, draws=3000)
    assert fit.stats["diverging"].any()
    assert fit.summary().divergences == fit.stats["diverging"].sum()
    assert_moments(fit.draws["rho"], *stats.truncnorm(-1, 1).stats())


def test_any_density_of_a_tree():
    def log_density(x):
        return -0.5 * ((x["a"] - 1) ** 2).sum() - 2 * x["b"][0] ** 2

    init = {"a": np.zeros((2, 3)), "b": (0.5, None)}
    fit = infer.nuts_density(log_density, init, key=KEY, progress=False)
    assert (fit.draws["a"].shape, fit.draws["b"][1]) == ((4, 1000, 2, 3), None)
    assert_moments(fit.draws["a"], 1, 1)
    assert_moments(fit.draws["b"][0], 0, 0.25)
    assert list(fit.summary()) == ["x['a']", "x['b'][0]"]

    single = infer.nuts_density(lambda x: -x * x, frit.float32(0), key=KEY, progress=False)
    assert (single.draws.shape, single.draws.dtype) == ((4, 1000), np.float32)
