"""Distributions at the edges of their parameters: huge, tiny, zero and narrow."""

import math

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import frit
from frit import distributions as dist

KEY = frit.random.key(11)
TOLERANCES = {np.float32: 1e-4, np.float64: 1e-10}
both_dtypes = pytest.mark.parametrize("dtype", TOLERANCES)


@pytest.fixture(autouse=True)
def many_digits():
    with mpmath.workdps(50):
        yield


def assert_close(found, expected, dtype=np.float64, atol=0.0):
    assert found.dtype == dtype
    np.testing.assert_allclose(found, np.array(expected, float), TOLERANCES[dtype], atol)


def exact(rows):
    return [[mpmath.mpf(x) for x in row] for row in rows.tolist()]


def log_choose(n, k):
    return mpmath.loggamma(n + 1) - mpmath.loggamma(k + 1) - mpmath.loggamma(n - k + 1)


@both_dtypes
def test_masses_of_large_counts_keep_their_digits(dtype):
    log = mpmath.log
    rates = (0.1, 32, 1e4, 1e7, 1e15)
    rows = np.array([(r, int(k)) for r in rates for k in (0, 33, r, r + 3 * r**0.5, r / 2)], dtype)
    expected = [k * log(r) - r - mpmath.loggamma(k + 1) for r, k in exact(rows)]
    assert_close(dist.Poisson(rows[:, 0]).log_prob(rows[:, 1]), expected, dtype)

    sizes = (0.5, 40, 1e7, 1e15)
    rows = np.array([(m, c, k) for m in (3, 1e7) for c in sizes for k in (0, m, 2 * m)], dtype)
    expected = [
        log_choose(k + c - 1, k) + k * log(m / (m + c)) + c * log(c / (m + c))
        for m, c, k in exact(rows)
    ]
    found = dist.NegativeBinomial2(rows[:, 0], rows[:, 1]).log_prob(rows[:, 2])
    assert_close(found, expected, dtype)


@both_dtypes
def test_trials_stay_whole_where_a_float_would_round_them(dtype):
    n, p = 2**26 + 1, dtype(0.25)
    counts = np.array([0, 3, 2**24, 2**24 + 4000, n - 1, n])
    expected = [
        log_choose(n, k) + k * mpmath.log(0.25) + (n - k) * mpmath.log(0.75)
        for k in counts.tolist()
    ]
    assert_close(dist.Binomial(n, p).log_prob(counts), expected, dtype)
    assert dist.Binomial(n, dtype(1)).log_prob([n - 1, n + 1]).tolist() == [-np.inf] * 2
    shared = dist.Multinomial(n, np.array([p, 1 - p]))
    assert_close(shared.log_prob(np.stack([counts, n - counts], 1)), expected, dtype)
    assert shared.sample(KEY).sum() == dist.Binomial(float(n), dtype(1)).sample(KEY) == n


@both_dtypes
def test_densities_with_large_concentrations_keep_their_digits(dtype):
    a, b = dtype(2.0**20), dtype(3 * 2.0**20)
    x = np.array([0.25, 0.25 + 2.0**-12, 0.125], dtype)
    expected = [
        (int(a) - 1) * mpmath.log(y) + (int(b) - 1) * mpmath.log(1 - y) for y in x.tolist()
    ] - np.array(mpmath.log(mpmath.beta(int(a), int(b))))
    assert_close(dist.Beta(a, b).log_prob(x), expected, dtype)
    assert_close(
        dist.Dirichlet(np.array([a, b])).log_prob(np.stack([x, 1 - x], 1)), expected, dtype
    )
    at_mean = int(a) * (mpmath.log(int(a)) - 1) - mpmath.loggamma(int(a))
    for family in (dist.Gamma, dist.InverseGamma):
        assert_close(family(a, a).log_prob(dtype(1)), at_mean, dtype)
    assert dist.Gamma(a).log_prob(dtype(0)) == -np.inf


def assert_tails(distribution, x, below, above, dtype):
    lesser = np.minimum(below, above)
    near, far = np.log(lesser), np.log1p(-lesser)
    assert_close(distribution.log_cdf(x), np.where(below < above, near, far), dtype)
    assert_close(distribution.log_sf(x), np.where(below < above, far, near), dtype)


@both_dtypes
def test_tails_of_the_gamma_family_at_every_size(dtype):
    rows = [(a, a + z * a**0.5) for a in (32, 33, 1e3, 1e5) for z in (-4, 0, 0.1, 5)]
    rows += [(a, x) for a in (1e-20, 1e-6, 0.01, 1) for x in (1e-9, 0.9, 1.1, 20)]
    a, x = np.array(rows, dtype).T
    wide = a.astype(float), x.astype(float)
    assert_tails(dist.Gamma(a), x, special.gammainc(*wide), special.gammaincc(*wide), dtype)
    huge = dtype(1e30)
    assert_close(dist.Gamma(huge).log_cdf(huge), math.log(0.5), dtype)
    assert dist.Gamma(huge).log_sf(dtype(4)) == 0
    assert dist.Poisson(log_rate=dtype(800)).log_sf(3) == 0


@both_dtypes
def test_tails_of_the_beta_family_at_every_size(dtype):
    sizes = (0.5, 32, 33, 1e3)
    rows = [
        (a, b, a / (a + b) * share) for a in sizes for b in (*sizes, 1e10) for share in (0.95, 1)
    ]
    a, b, x = np.array([*rows, (1e-9, 2, 0.1), (2, 1e-9, 0.9)], dtype).T
    wide = a.astype(float), b.astype(float), x.astype(float)
    assert_tails(dist.Beta(a, b), x, special.betainc(*wide), special.betaincc(*wide), dtype)
    huge = dtype(1e30)
    assert_close(dist.Beta(huge, huge).log_cdf(dtype(0.5)), math.log(0.5), dtype)
    z = np.array([-8, -1.7, 0, 2], dtype)
    assert_close(dist.StudentT(huge).log_cdf(z), special.log_ndtr(z.astype(float)), dtype)


def test_a_tail_has_the_same_bits_in_any_batch():
    a = np.array([0.5, 20, 1e9])
    assert dist.Gamma(a).log_sf(a).tolist() == [dist.Gamma(x).log_sf(x).item() for x in a]


def test_tails_have_derivatives_in_large_parameters():
    def tails(x):
        return dist.Gamma(x[0]).log_sf(100.0) + dist.Beta(x[1], 90.0).log_cdf(0.5)

    at = np.array([100.0, 90])
    expected = [(tails(at + h) - tails(at - h)) / 2e-4 for h in 1e-4 * np.eye(2)]
    np.testing.assert_allclose(frit.jacfwd(tails)(at), expected, rtol=1e-7)


def pair(w):
    return frit.stack([1 - w, w])


SLOPES_AT_ZERO = {
    "Poisson": (lambda x: dist.Poisson(x).log_prob(0), -1),
    "Poisson's tail": (lambda x: dist.Poisson(x).log_cdf(0), -1),
    "Binomial": (lambda x: dist.Binomial(100, 1 - x).log_prob(100), -100),
    "Binomial's tail": (lambda x: dist.Binomial(5, x).log_cdf(0), -5),
    "NegativeBinomial": (lambda x: dist.NegativeBinomial(2.0, x).log_prob(0), -2),
    "NegativeBinomial2": (lambda x: dist.NegativeBinomial2(x, 3.0).log_prob(0), -1),
    "Categorical": (lambda x: dist.Categorical(pair(x)).log_prob(0), -1),
    "Multinomial": (lambda x: dist.Multinomial(100, pair(x)).log_prob([100, 0]), -100),
    "Dirichlet": (lambda x: dist.Dirichlet([300.0, 1]).log_prob(pair(x)), -299),
    "Mixture": (
        lambda x: dist.Mixture(dist.Categorical(pair(x)), dist.Normal([0.0, 2])).log_prob(2.0),
        math.exp(2) - 1,
    ),
}


@pytest.mark.parametrize("name", SLOPES_AT_ZERO)
def test_slopes_where_a_parameter_is_zero(name):
    function, expected = SLOPES_AT_ZERO[name]
    assert frit.grad(function)(0.0).item() == pytest.approx(expected)


def test_second_derivatives_where_a_factor_is_zero():
    def slope(z):
        return frit.jvp(dist.StudentT(3.0).log_sf, (z,), (1.0,))[1]

    assert frit.jacfwd(slope)(0.0).item() == pytest.approx(-4 * stats.t.pdf(0, 3) ** 2)
    mixed = frit.hessian(lambda x: dist.Gamma(x[0]).log_prob(x[1]))(np.array([1.0, 2]))
    assert (mixed[0, 1], mixed[1, 0]) == (0.5, 0.5)


@both_dtypes
def test_a_narrow_part_is_flat(dtype):
    centre, wide = dtype(0.3), dtype(1e14)
    for base in (dist.Normal(wide, wide), dist.Laplace(centre, wide), dist.Cauchy(centre, wide)):
        found = dist.TruncatedDistribution(base, 0.0, 2.0).log_prob(0.5)
        assert_close(found, math.log(0.5), dtype)
    counts = dist.TruncatedDistribution(dist.Poisson(dtype(1e7)), 10**7, 10**7 + np.arange(4))
    found = counts.log_prob(10**7)
    np.testing.assert_allclose(found, -np.log([1, 2, 3, 4]), atol=1e-5)


@both_dtypes
def test_draws_fill_a_narrow_part(dtype):
    wide = dtype(1e20)
    for base in (dist.Normal(wide, wide), dist.Cauchy(wide, wide)):
        draws = dist.TruncatedDistribution(base, 0.0, 1.0).sample(KEY, (300,))
        assert stats.kstest(np.asarray(draws), "uniform").pvalue > 1e-5


@both_dtypes
@pytest.mark.parametrize("side", [1, -1])
def test_a_normal_far_from_its_mean_is_an_exponential(dtype, side):
    rate = 1e9
    bound = {"low" if side == 1 else "high": 0.0}
    tail = dist.TruncatedNormal(dtype(-side * rate), **bound)
    assert_close(tail.log_prob(dtype(side * 2 / rate)), math.log(rate) - 2, dtype)
    draws = side * rate * np.asarray(tail.sample(KEY, (1000,)))
    assert stats.kstest(draws, "expon").pvalue > 1e-5


def test_counts_with_no_upper_bound_can_be_drawn():
    draws = np.asarray(dist.TruncatedDistribution(dist.Poisson([2.0, 1e9]), 1).sample(KEY, (200,)))
    assert draws.min() == 1
    assert draws[:, 0].mean() == pytest.approx(2 / (1 - math.exp(-2)), abs=0.4)
    assert stats.kstest(draws[:, 1], stats.norm(1e9, 1e9**0.5).cdf).pvalue > 1e-5


@pytest.mark.parametrize(
    "make",
    [
        lambda s: dist.TruncatedDistribution(dist.Cauchy(0.5, s), low=1.0),
        lambda s: dist.TruncatedNormal(0.1, s, low=3.0),
    ],
)
def test_truncated_draws_have_second_derivatives(make):
    slope = frit.grad(lambda s: make(s).sample(KEY, (5,)).sum())
    expected = float(slope(1.3001) - slope(1.2999)) / 2e-4
    assert frit.grad(slope)(1.3).item() == pytest.approx(expected, rel=1e-5)


def test_multinomials_with_different_totals_mix():
    half, totals = [0.5, 0.5], np.array([2, 3])
    for parts in ([dist.Multinomial(n, half) for n in totals], dist.Multinomial(totals, half)):
        mixture = dist.Mixture(dist.Categorical(half), parts)
        found = frit.exp(mixture.log_prob([[1, 1], [2, 1], [2, 2]]))
        np.testing.assert_allclose(found, [0.25, 0.1875, 0])


UPPER = np.array([[1.0, 0.5], [0, 1]])


@pytest.mark.parametrize("wrap", [lambda f: f, frit.jit], ids=["plain", "jit"])
@pytest.mark.parametrize(
    ("function", "argument", "message"),
    [
        (lambda x: dist.MultivariateNormal(scale_tril=x).sample(KEY), UPPER, "lower triangular"),
        (lambda x: dist.MultivariateNormal(0, x).sample(KEY), UPPER, "symmetric"),
        (lambda x: dist.NegativeBinomial(2.0, x).log_prob(1), 1.0, "below 1"),
        (lambda x: dist.TruncatedDistribution(dist.Poisson(1.0), 1.2, x).log_prob(1), 1.8, "low"),
        (lambda x: dist.TruncatedDistribution(dist.Poisson(x), 1).sample(KEY), 0.0, "no probab"),
    ],
)
def test_impossible_parameters_are_refused(wrap, function, argument, message):
    with pytest.raises(ValueError, match=message):
        wrap(function)(argument).tolist()


def test_a_mask_on_the_mixing_distribution_is_not_ignored():
    with pytest.raises(TypeError, match="no mask"):
        dist.Mixture(dist.Categorical([0.5, 0.5]).mask(False), dist.Normal([0.0, 1]))


def test_labelled_parameters_and_values_must_agree():
    first, second = pd.Series({"a": 1.0, "b": 2.0}), pd.Series({"b": 2.0, "a": 1.0})
    assert dist.Normal(first, first).log_prob(first).shape == (2,)
    with pytest.raises(ValueError, match="labels"):
        dist.Normal(first, second)
    with pytest.raises(ValueError, match="labels"):
        dist.TruncatedNormal(first, low=0).expand((3, 2)).log_prob(second)
    with pytest.raises(AttributeError, match="cannot set 'loc'"):
        dist.Normal().loc = 1.0
