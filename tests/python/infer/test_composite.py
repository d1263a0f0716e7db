"""Distributions that are made from others, that live on special sets, or that a user defines."""

import itertools
import pickle

import numpy as np
import pytest
from posteriors import KEY, assert_mean, assert_moments, nuts
from scipy import special, stats

import frit
from frit import distributions as dist, infer
from frit.distributions import transforms


def assert_masses(distribution, values, expected):
    """Both `log_prob` and the frequencies of draws. `values` has every possible one."""
    np.testing.assert_allclose(frit.exp(distribution.log_prob(values)), expected, rtol=1e-11)
    draws = np.asarray(distribution.sample(KEY, (4000,))).reshape(4000, 1, -1)
    counts = (draws == np.reshape(values, (len(values), -1))).all(-1).sum(0)
    assert stats.chisquare(counts, 4000 * np.array(expected)).pvalue > 1e-4


def prior_by_nuts(distribution):
    return nuts(lambda: infer.sample("x", distribution)).draws["x"]


def test_ordered_logistic():
    cutpoints = np.array([-1.0, 0.5, 2.0])
    expected = np.diff([0, *special.expit(cutpoints - 0.3), 1])
    assert_masses(dist.OrderedLogistic(0.3, cutpoints), np.arange(4), expected)
    far = dist.OrderedLogistic([-800.0, 800.0], cutpoints).log_prob(1)
    np.testing.assert_allclose(far, np.array([-799, -799.5]) + np.log(1 - np.exp(-1.5)))
    assert dist.OrderedLogistic(0.0, [0.0]).log_prob([0, 2]).tolist() == [np.log(0.5), -np.inf]


@pytest.mark.parametrize("gate", [{"gate": 0.25}, {"gate_logits": -np.log(3)}])
def test_zero_inflation(gate):
    inflated = dist.ZeroInflatedDistribution(dist.Binomial(3, 0.6), **gate)
    assert_masses(
        inflated, np.arange(4), 0.75 * stats.binom.pmf(range(4), 3, 0.6) + [0.25, 0, 0, 0]
    )


def test_censoring():
    counts = stats.poisson(2.0)
    expected = [counts.cdf(1), counts.pmf(2), counts.sf(2)]
    assert_masses(dist.Censored(dist.Poisson(2.0), 1, 3), np.arange(1, 4), expected)
    found = dist.Censored(dist.Normal(), -1.0, 40.0).log_prob([-2, -1, 0, 40])
    np.testing.assert_allclose(
        found, [-np.inf, stats.norm.logcdf(-1), stats.norm.logpdf(0), stats.norm.logsf(40)]
    )


def test_a_hidden_markov_model_sums_over_every_path():
    first, moves, chances = (
        np.array([0.3, 0.7]),
        np.array([[0.9, 0.1], [0.4, 0.6]]),
        np.array([0.2, 0.7]),
    )
    paths = np.array(list(itertools.product([0, 1], repeat=3)))
    weights = first[paths[:, 0]] * moves[paths[:, :-1], paths[:, 1:]].prod(1)
    expected = [weights @ stats.bernoulli.pmf(y, chances[paths]).prod(1) for y in paths]
    assert_masses(dist.HiddenMarkov(first, moves, dist.Bernoulli(chances), 3), paths, expected)
    # Only the state that starts out as very unlikely can explain the end.
    stays = dist.HiddenMarkov([0.5, 0.5], np.eye(2), dist.Normal([0.0, 50]), 3)
    for y in ([0.0, 50, 50], [50.0, 50, 0]):
        assert stays.log_prob(y).item() == pytest.approx(
            np.log(0.5) + stats.norm.logpdf(y, 50).sum()
        )
    batch = dist.HiddenMarkov(np.ones((5, 2)), moves, dist.Normal(np.zeros((1, 2))), 1)
    assert batch.log_prob(batch.sample(KEY, (4,))).shape == (4, 5)


def test_correlation_matrices():
    lkj = dist.LKJCholesky(4, 1.5)
    for factors in (lkj.sample(KEY, (4, 500)), prior_by_nuts(lkj)):
        assert lkj.support.check(factors).all()
        rows, columns = np.tril_indices(4, -1)
        assert_moments((factors @ factors.mT)[..., rows, columns], 0, 1 / 6)
    two = dist.LKJCholesky(2, 3.0).log_prob([[1, 0], [0.6, 0.8]])
    assert two.item() == pytest.approx(stats.beta.logpdf(0.6, 3, 3, -1, 2))
    # The correlation matrices of size 3 have the volume pi^2 / 2.
    assert dist.LKJCholesky(3).log_prob(np.eye(3)).item() == pytest.approx(np.log(2 / np.pi**2))
    transform, x = dist.biject_to(lkj.support), np.linspace(-2, 3, 6)
    np.testing.assert_allclose(transform.inv(transform(x)), x, atol=1e-12)
    _, expected = np.linalg.slogdet(np.asarray(frit.jacobian(transform)(x))[rows, columns])
    assert transform.log_abs_det_jacobian(x).item() == pytest.approx(expected)


def test_zero_sums():
    table = dist.ZeroSumNormal(2.0, (2, 3))
    covariance = 4 * np.kron(np.eye(2) - 1 / 2, np.eye(3) - 1 / 3)
    for draws in (table.sample(KEY, (4, 500)), prior_by_nuts(table)):
        assert max(abs(draws.sum(-1)).max(), abs(draws.sum(-2)).max()) < 1e-13
        assert_moments(draws, 0, 4 / 3)
    x = np.asarray(draws[0, 0])
    expected = stats.multivariate_normal(cov=covariance, allow_singular=True).logpdf(x.ravel())
    np.testing.assert_allclose(table.log_prob([x, x + 1]), [expected, -np.inf])
    transform = dist.biject_to(table.support)
    np.testing.assert_allclose(transform(transform.inv(x)), x)


def test_ordered_priors_can_be_drawn_from():
    statistics = dist.OrderStatistics(dist.Exponential(), 3)
    assert statistics.log_prob([1.0, 2, 4]).item() == pytest.approx(np.log(6) - 7)
    gaps = dist.TransformedDistribution(
        dist.Normal(0, 0.5).expand((3,)), transforms.OrderedTransform()
    )
    assert (gaps.batch_shape, gaps.event_shape) == ((), (3,))
    for prior, means in [
        (statistics, np.cumsum([1 / 3, 1 / 2, 1])),
        (gaps, np.arange(3) * np.exp(1 / 8)),
    ]:
        assert_mean(prior_by_nuts(prior), means)
        assert_mean(
            infer.predictive(lambda d: infer.sample("x", d), None, prior, key=KEY)["x"], means
        )


def test_transforms_compose_and_carry_the_support():
    maps = [transforms.ExpTransform(), transforms.AffineTransform([1.0, 2.0], -3.0)]
    flipped = dist.TransformedDistribution(dist.Normal(0, 0.5), maps)
    reference = stats.lognorm(0.5, 0, 3)
    np.testing.assert_allclose(
        flipped.log_prob([[-1.0], [1.5]]), reference.logpdf([[2, 3], [-0.5, 0.5]])
    )
    assert_mean(prior_by_nuts(flipped), np.array([1, 2]) - reference.mean())
    assert np.unique(np.asarray(flipped.sample(KEY, (5,))) - [1, 2]).size == 10
    root = dist.TransformedDistribution(dist.Exponential(), transforms.PowerTransform(0.5))
    np.testing.assert_allclose(root.log_prob([-1, 0.7]), stats.weibull_min.logpdf([-1, 0.7], 2))

    def shifted():
        affine = transforms.AffineTransform(
            infer.sample("mu", dist.Normal()), infer.sample("s", dist.Gamma(9, 9))
        )
        infer.sample("x", dist.TransformedDistribution(dist.Exponential(), affine))

    assert_mean(nuts(shifted).draws["x"], 1)


def test_von_mises_draws_wrap_and_have_derivatives():
    draws = np.asarray(dist.VonMises(3.0, 1.0).sample(KEY, (2000,)))
    assert (
        stats.kstest((draws - 3 + np.pi) % (2 * np.pi) - np.pi, stats.vonmises(1).cdf).pvalue > 1e-4
    )

    def spread(concentration):
        return (dist.VonMises(0.0, concentration).sample(KEY, (20,)) ** 2).sum()

    for k in (1.0, 50.0):
        assert frit.grad(spread)(k).item() == pytest.approx(
            (spread(k + 1e-4) - spread(k - 1e-4)).item() / 2e-4, 1e-5
        )
    sizes = np.array([0, 1e-3, 19.9, 20.1, 1e8])
    np.testing.assert_allclose(
        dist.VonMises(0.0, sizes).log_prob(0.0), -np.log(2 * np.pi * special.i0e(sizes)), 1e-13
    )


class Rayleigh(dist.Distribution):
    support = dist.constraints.positive

    def __init__(self, scale):
        self.scale = frit.asarray(scale)
        super().__init__(batch_shape=self.scale.shape)

    def log_prob(self, value):
        return frit.log(value / self.scale**2) - value**2 / (2 * self.scale**2)

    def sample(self, key, sample_shape=()):
        return self.scale * frit.sqrt(2 * frit.random.exponential(key, self.shape(sample_shape)))


class Geometric(dist.Distribution):
    def __init__(self, chance):
        self.chance, self.support = chance, dist.constraints.nonnegative_integer

    def log_prob(self, value):
        return frit.log(self.chance) + value * frit.log1p(-self.chance)


def test_a_users_distribution_works_wherever_frits_do():
    def model():
        infer.sample("x", Rayleigh([[1.0], [3.0]]).expand((2, 3)))
        infer.sample(
            "y",
            Geometric(infer.sample("p", dist.Beta(1, 1))).mask([True, True, False]),
            obs=[2, 4, 9],
        )

    fit, means = nuts(model), np.array([[1], [3]]) * np.sqrt(np.pi / 2)
    assert_mean(fit.draws["x"], means)
    assert_moments(fit.draws["p"], *stats.beta(3, 7).stats())
    assert_mean(Rayleigh([[1.0], [3.0]]).expand((2, 3)).sample(KEY, (2, 500)), means)
    mixture = dist.Mixture(dist.Categorical([0.5, 0.5]), [Rayleigh(1.0), dist.Normal()])
    assert mixture.log_prob(-1.0).item() == pytest.approx(np.log(stats.norm.pdf(1) / 2))
    for own in (Geometric(np.full(3, 0.5)), Rayleigh(np.ones(3))):
        copy = pickle.loads(pickle.dumps(own))
        assert (copy.batch_shape, copy.log_prob(1).tolist()) == ((3,), own.log_prob(1).tolist())
    with pytest.raises(NotImplementedError, match="Geometric defines no sample"):
        infer.predictive(model, fit, key=KEY)


class Formless(dist.Distribution):
    def log_prob(self, value):
        return value.sum()


class Summing(Formless):
    support = dist.constraints.real


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Formless().expand((2,)), TypeError, "set support"),
        (lambda: Summing().mask(True).log_prob([1.0, 2]), ValueError, "one number for each event"),
        (lambda: Rayleigh(1.0).loc, AttributeError, "no attribute 'loc'"),
        (lambda: pickle.dumps(Rayleigh(1.0).expand((2,))), TypeError, "made from a Rayleigh"),
        (lambda: dist.OrderedLogistic(0.0, [1.0, 0.0]), ValueError, "must ascend"),
        (lambda: dist.ZeroInflatedDistribution(dist.Normal(), gate=0.5), ValueError, "one count"),
        (lambda: dist.Censored(dist.Poisson(1.0), high=2.5), ValueError, "be whole"),
        (lambda: prior_by_nuts(dist.Censored(dist.Normal(), 0.0)), ValueError, "single points"),
        (lambda: dist.LKJCholesky(1), ValueError, "at least 2"),
        (lambda: dist.OrderStatistics(dist.Beta(1, 1), 3), ValueError, "no upper bound"),
        (
            lambda: dist.HiddenMarkov([1, 1], np.eye(3), dist.Normal([0, 1]), 4),
            ValueError,
            "2 states",
        ),
        (lambda: dist.TransformedDistribution(dist.Poisson(1.0), []), ValueError, "continuous"),
        (
            lambda: dist.TransformedDistribution(dist.Normal(), transforms.PowerTransform(2.0)),
            ValueError,
            "cannot be applied",
        ),
        (lambda: transforms.AffineTransform(0.0, 0.0), ValueError, "not 0"),
    ],
)
def test_mistakes_are_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()
