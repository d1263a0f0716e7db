import math

import mpmath
import numpy as np
import pytest
import scipy.special
from derivatives import check_gradient, sample

import frit
from frit import special


def spread(low, high, seed=0):
    return np.exp(sample(150, low=np.log(low), high=np.log(high), seed=seed))


def scaled_bessel(order):
    return lambda x: mpmath.besseli(order, x) * mpmath.exp(-abs(x))


# The exact function, the points, and the manual's bounds in units of epsilon for float64 and
# float32.
CASES = [
    ("gamma", mpmath.gamma, [sample(300, low=-30, high=34)], 8, 8),
    ("gamma", mpmath.gamma, [spread(1e-30, 171)], 8, 8),
    ("beta", mpmath.beta, [spread(0.01, 15), spread(0.01, 15, 1)], 40, 40),
    (
        "erfcx",
        lambda x: mpmath.erfc(x) * mpmath.exp(x * x),
        [np.r_[sample(200, low=-9, high=12), spread(1, 1e9)]],
        6,
        6,
    ),
    ("i0", lambda x: mpmath.besseli(0, x), [sample(200, low=-5, high=80)], 8, 8),
    ("i1", lambda x: mpmath.besseli(1, x), [sample(200, low=-80, high=25)], 8, 8),
    ("i0e", scaled_bessel(0), [spread(1e-3, 1e5)], 8, 8),
    ("i1e", scaled_bessel(1), [-spread(1e-3, 1e5)], 8, 8),
    ("zeta", mpmath.zeta, [sample(150, low=-25, high=40)], 100, 100),
    ("zeta", mpmath.zeta, [1 + spread(0.01, 12), spread(0.1, 50, 1)], 16, 16),
    (
        "polygamma",
        lambda n, x: mpmath.polygamma(int(n), x),
        [np.arange(150) % 5 + 1.0, spread(0.01, 1e4)],
        16,
        16,
    ),
    (
        "gammainc",
        lambda a, x: mpmath.gammainc(a, 0, x, regularized=True),
        [spread(0.01, 20), spread(0.1, 50, 1)],
        200,
        200,
    ),
    (
        "gammaincc",
        lambda a, x: mpmath.gammainc(a, x, regularized=True),
        [spread(0.01, 20), spread(0.1, 50, 1)],
        200,
        200,
    ),
    (
        "betainc",
        lambda a, b, x: mpmath.betainc(a, b, 0, x, regularized=True),
        [spread(0.05, 15), spread(0.05, 15, 1), sample(150, low=0.01, seed=2)],
        200,
        200,
    ),
]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("name", "exact", "points", "double", "single"), CASES, ids=[each[0] for each in CASES]
)
def test_error_bounds(name, exact, points, double, single, dtype):
    points, limits = [each.astype(dtype) for each in points], np.finfo(dtype)
    found = getattr(special, name)(*points)
    assert found.dtype == dtype
    with mpmath.workdps(40):
        pairs = [
            (value, exact(*map(mpmath.mpf, at)))
            for value, *at in zip(found.tolist(), *(each.tolist() for each in points), strict=True)
        ]
        errors = [
            float(abs(value / true - 1))
            for value, true in pairs
            if float(limits.tiny) < abs(true) < float(limits.max)
        ]
    assert len(errors) > 100
    assert np.max(errors) / limits.eps <= (double if dtype == np.float64 else single)


EDGES = np.array([-np.inf, -3, -2.5, -1, -0.0, 0, 0.5, 1, 2, 200, 800, np.inf, np.nan])


@pytest.mark.parametrize("name", ["gamma", "factorial", "erfcx", "i0e", "i1e"])
def test_edges_are_scipys(name):
    np.testing.assert_allclose(
        getattr(special, name)(EDGES), getattr(scipy.special, name)(EDGES), 1e-13
    )


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("zeta", [EDGES[1:]]),
        ("zeta", [np.r_[0.5, 1, 2, 2.5, 3][:, None], np.r_[-2.5, -1, 0, 0.3, 1e9]]),
        ("polygamma", [np.arange(3)[:, None], np.r_[-2.3, 0.5, 30]]),
        ("beta", [np.r_[-2.5, 0.5, 300, 1e8][:, None], np.r_[-0.3, 2, 400]]),
        ("comb", [np.r_[0, 5, 6.5, 40, 1000][:, None], np.r_[-1, 0, 2, 6, 20]]),
        ("gammainc", [np.r_[-1, 0, 0.5, 1e6][:, None], np.r_[-1, 0, 1, 1e6, np.inf]]),
        ("gammaincc", [np.r_[0, 2, 1e6][:, None], np.r_[0, 1, 1e6, np.inf]]),
        ("betainc", [np.r_[-1, 0.5, 1e4][:, None], 1e4, np.r_[-1, 0, 0.5, 1, 2]]),
    ],
)
def test_wide_ranges_are_scipys(name, arguments):
    np.testing.assert_allclose(
        getattr(special, name)(*arguments), getattr(scipy.special, name)(*arguments), 1e-10
    )


def test_counts_are_exact():
    assert special.factorial(np.arange(23)).tolist() == [
        special.factorial(n, exact=True) for n in range(23)
    ]
    assert special.comb(45, np.arange(46)).tolist() == [
        special.comb(45, k, exact=True) for k in range(46)
    ]
    assert special.comb(3, 2, repetition=True) == 6


@pytest.mark.parametrize("name", ["gamma", "erfcx", "i0", "i1", "i1e", "zeta"])
def test_derivatives(name):
    f, points = getattr(special, name), np.r_[-1.5, 0.5 * (name in ("gamma", "i1e")), 2, 3, 8.5, 25]
    check_gradient(lambda x: f(x) / np.maximum(abs(np.asarray(f(points))), 1), points, step=1e-5)


@pytest.mark.parametrize(
    "f",
    [
        special.beta,
        special.gammainc,
        special.zeta,
        special.comb,
        lambda a, x: special.betainc(a, 2, x / 4),
        lambda a, x: special.polygamma(2, a * x),
    ],
)
def test_derivatives_in_two_operands(f):
    check_gradient(f, np.r_[3.0, 4.5], np.r_[1.0, 2.2], order=1)


@pytest.mark.parametrize(
    ("name", "arguments", "log_slope"),
    [
        ("gamma", (170.0,), scipy.special.psi(170)),
        ("gamma", (-150.5,), scipy.special.psi(-150.5)),
        ("factorial", (np.float32(30),), scipy.special.psi(31)),
        ("beta", (70.0, 100.0), scipy.special.psi(70) - scipy.special.psi(170)),
        ("comb", (700.0, 280.0), scipy.special.psi(701) - scipy.special.psi(421)),
    ],
)
def test_derivatives_of_huge_and_tiny_values(name, arguments, log_slope):
    value, slope = frit.value_and_grad(getattr(special, name))(*arguments)
    assert slope / value == pytest.approx(log_slope, 1e-5)


def test_the_slopes_of_incomplete_functions_at_zero():
    shapes, zeros = np.r_[1.0, 2, 500], np.zeros(3)
    assert frit.vmap(frit.grad(special.gammainc, 1))(shapes, zeros).tolist() == [1, 0, 0]
    slopes = frit.vmap(frit.grad(lambda a, x: special.betainc(a, 2, x), 1))(shapes, zeros)
    np.testing.assert_allclose(slopes, [2, 0, 0])


def test_counts_of_several():
    assert special.factorial([3, 25], exact=True).tolist() == [6, math.factorial(25)]
    assert special.comb([5, 6], [2, 3], repetition=True).tolist() == [15, 56]


def test_beta_at_the_poles_of_gamma():
    a, b = np.meshgrid(*[[-200, -5, -2, -1.5, -1, 0, 0.5, 1, 2, 3, 5, 180]] * 2)
    np.testing.assert_allclose(special.betaln(a, b), scipy.special.betaln(a, b), atol=1e-12)
    # The sign of a pole depends on the side from which it is reached.
    found, expected = np.asarray(special.beta(a, b)), scipy.special.beta(a, b)
    assert np.array_equal(np.isinf(found), np.isinf(expected))
    np.testing.assert_allclose(found[np.isfinite(found)], expected[np.isfinite(found)], rtol=1e-11)
    assert special.beta(1, -2) == -0.5
