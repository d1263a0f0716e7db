"""Each distribution against SciPy, and against mpmath where SciPy itself loses digits."""

import mpmath
import numpy as np
import pytest
from scipy import special, stats

import frit
from frit import distributions as dist

KEY = frit.random.key(7)
FALSE_ALARMS = 1e-5
REALS = [-1e150, -1e20, -40, -1.5, 0, 0.3, 7, 1e6, 1e150]
POSITIVES = [-1, 1e-300, 1e-20, 0.3, 1, 7, 800, 1e20, 1e150]
SHARES = [-0.1, 1e-300, 1e-9, 0.3, 0.5, 1 - 1e-12, 1.1]
COUNTS = [-1, 0, 1, 2.5, 3, 19, 20, 21, 1000, 10**6]

# The constructor, its arguments, SciPy's distribution, and values far into both tails.
SCALARS = {
    "Normal": (dist.Normal, (0.5, 2.0), stats.norm(0.5, 2), REALS),
    "HalfNormal": (dist.HalfNormal, (2.0,), stats.halfnorm(0, 2), POSITIVES),
    "LogNormal": (dist.LogNormal, (0.5, 2.0), stats.lognorm(2, 0, np.exp(0.5)), POSITIVES),
    "Cauchy": (dist.Cauchy, (0.5, 2.0), stats.cauchy(0.5, 2), REALS),
    "HalfCauchy": (dist.HalfCauchy, (2.0,), stats.halfcauchy(0, 2), POSITIVES),
    "StudentT": (dist.StudentT, (3.5, 0.5, 2.0), stats.t(3.5, 0.5, 2), REALS),
    "Laplace": (dist.Laplace, (0.5, 2.0), stats.laplace_asymmetric(1, 0.5, 2), REALS),
    "Exponential": (dist.Exponential, (4.0,), stats.expon(0, 0.25), POSITIVES),
    "Gamma": (dist.Gamma, (2.5, 4.0), stats.gamma(2.5, 0, 0.25), POSITIVES),
    "InverseGamma": (dist.InverseGamma, (2.5, 4.0), stats.invgamma(2.5, 0, 4), POSITIVES),
    "Beta": (dist.Beta, (0.7, 3.0), stats.beta(0.7, 3), SHARES),
    "Uniform": (dist.Uniform, (-2.0, 5.0), stats.uniform(-2, 7), REALS),
    "Logistic": (dist.Logistic, (0.5, 2.0), stats.logistic(0.5, 2), REALS),
    "Gumbel": (dist.Gumbel, (0.5, 2.0), stats.gumbel_r(0.5, 2), REALS),
    "Weibull": (dist.Weibull, (2.0, 1.5), stats.weibull_min(1.5, 0, 2), POSITIVES),
    "Pareto": (dist.Pareto, (0.5, 2.5), stats.pareto(2.5, 0, 0.5), POSITIVES[:-1]),
    "VonMises": (dist.VonMises, (0.0, 2.5), stats.vonmises_line(2.5), REALS),
    "VonMises narrow": (dist.VonMises, (0.0, 900.0), stats.vonmises_line(900), REALS),
    "BetaBinomial": (
        lambda a, b: dist.BetaBinomial(a, b, 20),
        (0.7, 3.0),
        stats.betabinom(20, 0.7, 3),
        COUNTS,
    ),
    "Bernoulli": (dist.Bernoulli, (0.3,), stats.bernoulli(0.3), COUNTS),
    "Binomial": (lambda p: dist.Binomial(20, p), (0.3,), stats.binom(20, 0.3), COUNTS),
    "Poisson": (dist.Poisson, (4.5,), stats.poisson(4.5), COUNTS),
    "NegativeBinomial": (dist.NegativeBinomial, (2.5, 0.7), stats.nbinom(2.5, 0.3), COUNTS),
    "NegativeBinomial2": (dist.NegativeBinomial2, (6.0, 2.0), stats.nbinom(2, 0.25), COUNTS),
    "Bernoulli logits": (
        lambda x: dist.Bernoulli(logits=x),
        (-2.0,),
        stats.bernoulli(special.expit(-2)),
        COUNTS,
    ),
    "Binomial logits": (
        lambda x: dist.Binomial(20, logits=x),
        (1.0,),
        stats.binom(20, special.expit(1)),
        COUNTS,
    ),
    "Poisson log rate": (lambda x: dist.Poisson(log_rate=x), (1.0,), stats.poisson(np.e), COUNTS),
    "NegativeBinomial logits": (
        lambda n, x: dist.NegativeBinomial(n, logits=x),
        (2.5, 1.0),
        stats.nbinom(2.5, special.expit(-1)),
        COUNTS,
    ),
    "TruncatedNormal": (
        lambda loc, low: dist.TruncatedNormal(loc, 2.0, low=low, high=9.0),
        (0.5, -2.0),
        stats.truncnorm(-1.25, 4.25, 0.5, 2),
        REALS,
    ),
    "TruncatedNormal far out": (
        lambda loc: dist.TruncatedNormal(loc, low=50.0),
        (0.0,),
        stats.truncnorm(50, np.inf),
        [49, 50, 50.01, 60, 1e10],
    ),
    "truncated Exponential": (
        lambda rate: dist.TruncatedDistribution(dist.Exponential(rate), high=2.0),
        (1.0,),
        stats.truncexpon(2),
        POSITIVES,
    ),
}
WITHOUT_TAILS = ("bernoulli", "truncated", "vonmises", "betabinomial")
WITH_TAILS = [name for name in SCALARS if not name.lower().startswith(WITHOUT_TAILS)]


def log_prob(reference, values):
    with np.errstate(all="ignore"):
        return (reference.logpmf if hasattr(reference, "pmf") else reference.logpdf)(values)


def assert_drawn_from(draws, cdf, *, is_discrete):
    draws = np.asarray(draws)
    levels = cdf(draws)
    if is_discrete:
        levels -= np.random.default_rng(0).random(draws.shape) * (levels - cdf(draws - 1))
    assert stats.kstest(levels, "uniform").pvalue > FALSE_ALARMS


@pytest.mark.parametrize("name", SCALARS)
def test_log_prob_is_scipys_also_far_out(name):
    make, arguments, reference, values = SCALARS[name]
    found = make(*arguments).log_prob(np.array(values, float))
    np.testing.assert_allclose(found, log_prob(reference, values), rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("name", SCALARS)
def test_float32_stays_float32_and_accurate(name):
    make, arguments, reference, values = SCALARS[name]
    values = np.array([x for x in values if x == 0 or 1e-9 <= abs(x) <= 1e10], np.float32)
    found = make(*arguments).log_prob(values)
    assert found.dtype == np.float32
    expected = log_prob(reference, values.astype(float))
    np.testing.assert_allclose(found, expected, rtol=1e-4 if "far" in name else 1e-5, atol=1e-5)


@pytest.mark.parametrize("name", SCALARS)
def test_draws_follow_the_distribution(name):
    make, arguments, reference, _ = SCALARS[name]
    distribution = make(*arguments)
    draws = distribution.sample(KEY, (4000,))
    is_discrete = hasattr(reference, "pmf")
    assert draws.dtype == (np.int64 if is_discrete else np.float64)
    assert distribution.support.check(draws).all()
    assert_drawn_from(draws, reference.cdf, is_discrete=is_discrete)


@pytest.mark.parametrize("name", SCALARS)
def test_gradients_in_the_parameters_match_differences(name):
    make, arguments, reference, _ = SCALARS[name]
    values = reference.ppf([0.1, 0.5, 0.95])

    def total(parameters):
        return make(*parameters).log_prob(values).sum()

    point, shifts = np.array(arguments), 1e-5 * np.eye(len(arguments))
    differences = [float(total(point + h) - total(point - h)) / 2e-5 for h in shifts]
    np.testing.assert_allclose(frit.grad(total)(point), differences, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("name", WITH_TAILS)
def test_both_tails_are_scipys(name):
    make, arguments, reference, _ = SCALARS[name]
    shares = [1e-12, 1e-3, 0.3, 0.5]
    values = np.concatenate([reference.ppf(shares), reference.isf(shares)])
    distribution = make(*arguments)
    # Near 1, SciPy's own figure is only good to rounding.
    close = {"rtol": 1e-5 if name in ("Uniform", "HalfNormal", "Pareto") else 1e-9, "atol": 1e-15}
    with np.errstate(divide="ignore"):
        np.testing.assert_allclose(distribution.log_cdf(values), reference.logcdf(values), **close)
        np.testing.assert_allclose(distribution.log_sf(values), reference.logsf(values), **close)


def test_extremes_where_plain_formulas_overflow_or_cancel():
    mpmath.mp.dps = 60
    log, gamma, big = mpmath.log, mpmath.loggamma, mpmath.mpf(10) ** 12
    cases = [
        (dist.Bernoulli(logits=-800.0).log_prob(1), -800),
        (dist.Bernoulli(logits=50.0).log_prob(1), -np.exp(-50)),
        (dist.Categorical(logits=[0.0, -2000.0]).log_prob(1), -2000),
        (dist.Poisson(log_rate=-800.0).log_prob(2), -1600 - np.log(2)),
        (dist.Cauchy().log_prob(1e300), -600 * np.log(10) - np.log(np.pi)),
        (dist.StudentT(1e15).log_prob(1.0), stats.norm.logpdf(1)),
        (dist.Normal().log_sf(1000.0), special.log_ndtr(-1000)),
        (dist.Gamma(3.0).log_sf(2000.0), log(mpmath.gammainc(3, 2000, regularized=True))),
        (dist.Poisson(2.0).log_sf(400), log(mpmath.gammainc(401, 0, 2, regularized=True))),
        (
            dist.Binomial(10**12, 1e-12).log_prob(3),
            gamma(big + 1) - gamma(big - 2) - log(6) - 3 * log(big) + (big - 3) * log(1 - 1 / big),
        ),
    ]
    found, expected = np.array([(float(a), float(b)) for a, b in cases]).T
    np.testing.assert_allclose(found, expected, rtol=1e-12)


def test_certain_outcomes_have_mass_one():
    assert dist.Poisson(0.0).log_prob([0, 1]).tolist() == [0, -np.inf]
    assert dist.Bernoulli(1.0).log_prob([1, 0]).tolist() == [0, -np.inf]
    np.testing.assert_allclose(dist.Binomial(5, 0.0).log_prob([0, 1]), [0, -np.inf], atol=1e-14)
    assert float(dist.Gamma(1.0, 2.0).log_prob(0.0)) == pytest.approx(np.log(2))
    assert np.isnan(float(dist.Normal().log_prob(np.nan)))


@pytest.mark.parametrize(
    ("base", "reference", "low", "high"),
    [
        (dist.StudentT(3.0), stats.t(3), 100.0, np.inf),
        (dist.Cauchy(), stats.cauchy(), -1.0, 4.0),
        (dist.Gamma(2.5), stats.gamma(2.5), 30.0, 31.0),
        (dist.Poisson(2.0), stats.poisson(2), 1, 6),
    ],
)
def test_any_family_with_tails_can_be_truncated(base, reference, low, high):
    truncated, is_discrete = dist.TruncatedDistribution(base, low, high), base.support.is_discrete
    above = reference.sf(low - is_discrete)
    mass = above - reference.sf(high)
    expected = [-np.inf, log_prob(reference, low + 1) - np.log(mass)]
    np.testing.assert_allclose(truncated.log_prob([low - 1, low + 1]), expected, rtol=1e-10)
    draws = truncated.sample(KEY, (300,))
    assert_drawn_from(draws, lambda x: (above - reference.sf(x)) / mass, is_discrete=is_discrete)


COVARIANCE = np.array([[2.0, 0.9, -0.3], [0.9, 1.0, 0.1], [-0.3, 0.1, 0.5]])
MEAN = np.array([1.0, -2.0, 0.5])
WEIGHTS = np.array([0.2, 0.5, 0.3])
WALK = 4 * np.minimum.outer([1, 2, 3], [1, 2, 3])
GAUSSIAN = stats.multivariate_normal(MEAN, COVARIANCE)
VECTORS = {
    "covariance": (dist.MultivariateNormal(MEAN, COVARIANCE), GAUSSIAN),
    "precision": (dist.MultivariateNormal(MEAN, None, np.linalg.inv(COVARIANCE)), GAUSSIAN),
    "factor": (dist.MultivariateNormal(MEAN, scale_tril=np.linalg.cholesky(COVARIANCE)), GAUSSIAN),
    "Student": (
        dist.MultivariateStudentT(4.0, MEAN, np.linalg.cholesky(COVARIANCE)),
        stats.multivariate_t(MEAN, COVARIANCE, 4),
    ),
    "walk": (dist.GaussianRandomWalk(2.0, 3), stats.multivariate_normal(np.zeros(3), WALK)),
    "Dirichlet": (dist.Dirichlet(5 * WEIGHTS), stats.dirichlet(5 * WEIGHTS)),
    "Multinomial": (dist.Multinomial(9, WEIGHTS), stats.multinomial(9, WEIGHTS)),
    "logits": (dist.Multinomial(9, logits=np.log(WEIGHTS) + 3), stats.multinomial(9, WEIGHTS)),
}


@pytest.mark.parametrize("name", VECTORS)
def test_distributions_of_vectors(name):
    distribution, reference = VECTORS[name]
    draws = np.asarray(distribution.sample(KEY, (8000,)))
    theirs = reference.rvs(8000, random_state=0)
    for direction in [*np.eye(3), [1, -1.3, 0.7]]:
        assert stats.ks_2samp(draws @ direction, theirs @ direction).pvalue > FALSE_ALARMS
    values = theirs[:5] * (1e6 if hasattr(reference, "cov_object") else 1)
    expected = [log_prob(reference, value) for value in values]
    np.testing.assert_allclose(distribution.log_prob(values), expected, rtol=1e-11)


def test_categorical_normalises_and_broadcasts():
    table = np.array([[1.0, 3.0, 0.0], [2.0, 2.0, 4.0]])
    found = frit.exp(dist.Categorical(table).log_prob([[0], [2], [3]]))
    np.testing.assert_allclose(found, [[0.25, 0.25], [0, 0.5], [0, 0]])
    counts = np.bincount(dist.Categorical(WEIGHTS).sample(KEY, (4000,)).tolist())
    assert stats.chisquare(counts, 4000 * WEIGHTS).pvalue > FALSE_ALARMS


@pytest.mark.parametrize("as_list", [False, True])
def test_mixtures(as_list):
    parts = [dist.Normal(x, 0.5) for x in MEAN] if as_list else dist.Normal(MEAN, 0.5)
    mixture, reference = dist.Mixture(dist.Categorical(WEIGHTS), parts), stats.norm(MEAN, 0.5)
    values = np.array([-1e5, -2, 0.7, 300])
    expected = special.logsumexp(reference.logpdf(values[:, None]), axis=1, b=WEIGHTS)
    np.testing.assert_allclose(mixture.log_prob(values), expected, rtol=1e-12)
    draws = mixture.sample(KEY, (4000,))
    assert_drawn_from(draws, lambda x: reference.cdf(x[:, None]) @ WEIGHTS, is_discrete=False)


def test_shapes_broadcast_expand_and_join():
    normal = dist.Normal(np.zeros((4, 1)), np.ones(3))
    assert (normal.batch_shape, normal.event_shape, normal.loc.shape) == ((4, 3), (), (4, 1))
    assert normal.log_prob(np.zeros((2, 1, 1))).shape == (2, 4, 3)
    joined = normal.expand((5, 4, 3)).to_event(2)
    assert joined.sample(KEY, (2,)).shape == (2, 5, 4, 3)
    np.testing.assert_allclose(joined.log_prob(np.zeros((4, 3))), [12 * stats.norm.logpdf(0)] * 5)
    assert np.unique(np.asarray(joined.sample(KEY))).size == 60
    assert dist.Exponential().mask([True, False]).log_prob([2.0, np.nan]).tolist() == [-2, 0]
    flat = dist.ImproperUniform(dist.constraints.positive)
    assert flat.log_prob([3.0, -3.0]).tolist() == [0, -np.inf]


SETS = {
    "positive": dist.constraints.positive,
    "greater_than": dist.constraints.greater_than(-3.0),
    "less_than": dist.constraints.less_than(2.0),
    "interval": dist.constraints.interval(-1.0, np.array([0.0, 1.0, 5.0, 9.0])),
    "partly infinite": dist.constraints.interval([0, -np.inf, -np.inf, 1], [np.inf, 2, np.inf, 3]),
    "simplex": dist.constraints.simplex,
    "ordered": dist.constraints.ordered_vector,
    "positive ordered": dist.constraints.positive_ordered_vector,
}


@pytest.mark.parametrize("name", SETS)
def test_transforms_invert_and_have_the_jacobian_that_autodiff_finds(name):
    transform, x = dist.biject_to(SETS[name]), np.array([0.3, -1.2, 2.0, 0.0])
    y = transform(x)
    assert SETS[name].check(y).all()
    assert SETS[name].check(transform(np.array([30.0, -30.0, 30.0, -30.0]))).all()
    np.testing.assert_allclose(transform.inv(y), x, atol=1e-13)
    _, expected = np.linalg.slogdet(np.asarray(frit.jacobian(transform)(x))[:4])
    assert float(transform.log_abs_det_jacobian(x).sum()) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: dist.Normal(0, -1),
            ValueError,
            "Normal: scale must be positive and finite, got -1",
        ),
        (lambda: dist.Normal(np.nan), ValueError, "loc must be finite"),
        (lambda: dist.Normal(1j), TypeError, "loc must be real"),
        (lambda: dist.Normal().log_prob(1j), TypeError, "complex"),
        (lambda: dist.Normal(np.zeros(2), np.ones(3)), ValueError, "broadcast"),
        (lambda: dist.Bernoulli(1.5), ValueError, "between 0 and 1"),
        (lambda: dist.Bernoulli(0.5, 0.0), TypeError, "exactly one of probs and logits"),
        (lambda: dist.Binomial(2.5, 0.5), ValueError, "whole number"),
        (lambda: dist.Uniform(1, 1), ValueError, "high must be above low"),
        (lambda: dist.Categorical([0.0, 0.0]), ValueError, "some category"),
        (lambda: dist.Dirichlet(1.0), ValueError, "1 or more axes"),
        (lambda: dist.Dirichlet(np.ones(3)).log_prob(np.ones(2)), ValueError, "event's shape"),
        (lambda: dist.MultivariateNormal(0, [[1, 1], [0, 1]]), ValueError, "symmetric"),
        (lambda: dist.TruncatedNormal(low=2, high=1), ValueError, "above low"),
        (lambda: dist.TruncatedDistribution(dist.Dirichlet([1, 1]), 0), ValueError, "truncated"),
        (lambda: dist.Mixture(dist.Categorical(WEIGHTS), []), ValueError, "3 categories"),
        (lambda: dist.ImproperUniform(dist.constraints.real).sample(KEY), ValueError, "flat prior"),
        (lambda: dist.Normal().sample(0), TypeError, "expected a key"),
        (lambda: dist.biject_to(dist.constraints.boolean), ValueError, "no smooth map"),
        (
            lambda: float(frit.jit(lambda s: dist.Normal(0, s).log_prob(0))(-1.0)),
            ValueError,
            "scale",
        ),
    ],
)
def test_mistakes_are_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("base", [dist.Cauchy, lambda loc, scale: dist.StudentT(4.0, loc, scale)])
def test_truncated_draws_have_derivatives(base):
    def draws(x):
        return dist.TruncatedDistribution(base(x[0], x[1]), x[2], 3.0).sample(KEY, (50,))

    at, step = np.array([1.0, 0.7, -0.5]), 1e-6
    expected = [(draws(at + step * unit) - draws(at - step * unit)) / 2e-6 for unit in np.eye(3)]
    np.testing.assert_allclose(frit.jacfwd(draws)(at).T, expected, atol=1e-7)
    np.testing.assert_allclose(
        frit.grad(lambda x: draws(x).sum())(at), np.sum(expected, 1), atol=1e-6
    )
