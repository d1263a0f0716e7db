"""Values at the ends of a dtype's range, infinities in tables, and complex NaNs."""

import math

import numpy as np
import pytest
from against_numpy import assert_same, check
from same_bits import assert_same_bits

import frit

nan, inf = np.nan, np.inf
LARGE = 2**60

FACTORS = {
    "a zero first": np.arange(3000.0),
    "alternating": np.tile(np.float32([1.25, 0.8]), 500),
    "few and far apart": np.tile([1e200, 1e-200], 3),
    "down and then up": np.repeat([0.1, 10.0], [300, 400]),
    "subnormal": np.tile([1e300, -5e-324, 2e23], 40),
    "near the largest": np.tile(np.float32([3e38, 2e-20, 1.6e-19]), 30),
    "ones": np.ones(5000, np.float32),
    "infinite": np.r_[np.full(99, -0.5), inf],
    "zero and infinite": np.r_[0, np.ones(99), inf],
    "complex": np.tile([1e30j, 1e-30 - 1e-31j], 50),
    "complex after a zero": np.arange(400) * 1j,
}


@pytest.mark.parametrize("factors", FACTORS.values(), ids=FACTORS)
def test_products_stay_in_range_where_numpys_do(factors):
    check(lambda xp, x: (xp.prod(x), xp.cumprod(x)), factors, rtol=1e-4)
    with_gaps = np.stack([factors, np.full_like(factors, nan)], 1)
    check(lambda xp, x: (xp.nanprod(x), xp.nanprod(x, 0, keepdims=True)), with_gaps, rtol=1e-4)


def test_a_running_product_has_numpys_bits(engine):
    x = np.random.default_rng(0).lognormal(size=(2500, 9))
    check(lambda xp, x: (xp.cumprod(x, 0), xp.cumprod(x[:, 0]), xp.prod(x, 1)), x)


def test_a_long_product_overflows_only_if_its_result_does():
    assert frit.prod(np.repeat([1e10, 1e-10], 50)) == pytest.approx(1)
    assert frit.prod(np.full((2, 50), [[-1e10], [1e-10]]), 1).tolist() == [inf, 0]
    assert frit.prod(np.full(1074, 0.5)) == 5e-324


@pytest.mark.parametrize("length", [7, 33, 4200])
def test_a_product_has_the_same_bits_everywhere(length):
    x = np.random.default_rng(length).lognormal(0, 0.1, (3, length)).astype(np.float32)
    frit.set_engine("auto")
    at_once = np.array([frit.prod(row) for row in x])
    np.testing.assert_allclose(at_once, x.astype(float).prod(1), 1e-5)
    for engine in ("reference", "compiled"):
        frit.set_engine(engine)
        assert_same_bits(frit.jit(frit.vmap(frit.prod))(x), at_once)
    assert_same(frit.prod(x.T, 0), at_once)


@pytest.mark.parametrize("name", ["alternating", "down and then up", "ones"])
def test_the_gradient_of_a_product(name):
    x = FACTORS[name]
    assert_same(frit.grad(frit.prod)(x), np.prod(x) / x, rtol=1e-4)


def test_derivatives_of_a_product_at_zeros():
    assert frit.grad(frit.prod)(np.arange(3000.0)).tolist() == [inf] + [0] * 2999
    assert frit.grad(frit.prod)(np.arange(40.0))[0] == pytest.approx(math.factorial(39))
    x = np.r_[0, 0, np.full(38, 2.0)]
    expected = np.zeros((40, 40))
    expected[0, 1] = expected[1, 0] = 2.0**38
    assert_same(frit.hessian(frit.prod)(x), expected)


def test_the_gradient_of_a_running_product():
    x = np.tile([1e-3, 1e3], 600)
    expected = np.cumsum(np.cumprod(x)[::-1])[::-1] / x
    assert_same(frit.grad(lambda x: x.cumprod().sum())(x), expected, rtol=1e-10)


@pytest.mark.parametrize(
    "table", [[-inf, 0, 1], [0, inf, 1], [inf, inf, -inf], [1, nan, 2], [complex(1, -inf), 2j, 3]]
)
def test_interpolation_in_a_table_with_infinities(table):
    at = np.array([-1, 0, 0.25, 1, 1.5, 2, 3, nan])
    found, expected = frit.interp(at, [0, 1, 2], table), np.interp(at, [0, 1, 2], table)
    assert_same((found.real, found.imag), (expected.real, expected.imag))


def test_interpolation_beside_a_knot_that_is_not_finite():
    for first in (nan, -inf):
        check(lambda xp, x: xp.interp(0.5, x, [0, 10]), np.array([first, 1]))


def test_large_integers_keep_their_digits():
    ticks = np.array([0, 100, 200, 44, 144, 16, 144]) + LARGE
    check(lambda xp, x: (xp.unwrap(x, period=256), xp.unwrap(x, 150, period=255)), ticks)
    check(lambda xp, x: xp.unwrap(x, period=8), np.int16([[6, 7, 0], [1, 5, 1]]))
    check(lambda xp, x: (xp.quantile(x, [0, 1]), xp.nanquantile(x, 1)), ticks)
    assert frit.unwrap(np.uint8([200, 44]), period=256).tolist() == [200, 300]
    times = LARGE + np.array([0, 1, 3, 4])
    assert frit.gradient([0.0, 2, 6, 8], times).tolist() == [2] * 4
    assert frit.gradient([0, 2.0**63], [-1, 2**63 - 1]).tolist() == [1, 1]


def test_the_reciprocal_of_unsigned_integers():
    check(lambda xp, x: xp.reciprocal(x), np.uint8([1, 2, 3, 255]))


def test_even_coordinates_keep_a_nan_out_of_its_own_slope():
    check(lambda xp, y: xp.gradient(y, xp.arange(5.0)), np.array([0, 1, nan, 3, 4]))


def test_a_complex_dtype_lets_a_geometric_sequence_change_sign():
    for ends in [(-1, 1), (1, -16), (-1, -16)]:
        check(lambda xp, ends=ends: xp.geomspace(*ends, 5, dtype=complex), atol=1e-14)


def test_the_order_of_complex_nans():
    parts = [0, 1, inf, nan]
    z = np.random.default_rng(0).permutation([complex(a, b) for a in parts for b in parts])
    for side in ("left", "right"):
        check(lambda xp, z, side=side: xp.searchsorted(xp.sort(z), z, side), z)
    for pick in (lambda xp, z: xp.max(z.reshape(4, 4), 1), lambda xp, z: xp.fmin(z, z[::-1])):
        found, expected = pick(frit, frit.asarray(z)), pick(np, z)
        assert_same((found.real, found.imag), (expected.real, expected.imag))
