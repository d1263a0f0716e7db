"""The elementary and special functions: their error bounds, special values and exact cases."""

import itertools
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from accuracy import FUNCTIONS, exact_error, greatest_error, spread
from numpy.testing import assert_array_equal

import frit

each_function = pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.name)
pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])
BY_NAME = {function.name: function for function in FUNCTIONS}


def special_values(dtype):
    info = np.finfo(dtype)
    sizes = [
        0,
        info.smallest_subnormal,
        info.tiny,
        0.25,
        1,
        1.5,
        2,
        3,
        1e30,
        info.max,
        np.inf,
        np.nan,
    ]
    return np.array(sizes + [-size for size in sizes], dtype)


def assert_identical(actual, expected):
    assert_array_equal(actual, expected)
    assert_array_equal(
        np.signbit(actual) | np.isnan(actual), np.signbit(expected) | np.isnan(expected)
    )


@each_function
def test_error_is_within_the_bound(function, dtype):
    error, arguments = greatest_error(function, dtype, 120_000)
    assert error <= function.bound, arguments


@each_function
@np.errstate(all="ignore")
def test_zeros_infinities_and_nans_follow_c99(function, dtype):
    values = special_values(dtype)
    is_binary = function.name in ("atan2", "hypot", "power")
    arguments = np.array(list(itertools.product(values, repeat=2))).T if is_binary else [values]
    expected = function.rough(*arguments).astype(dtype)
    if function.name == "gammaln":  # SciPy overflows early, and has -inf at -inf.
        expected[(values != 0) & (np.abs(values) < np.finfo(dtype).tiny)] = -np.log(values[1])
        expected[values == -np.inf] = np.inf
    if function.name == "erfinv":  # SciPy loses the sign of zero.
        expected = np.copysign(expected, values)
    actual = function.ours(*arguments)
    is_special = ~np.isfinite(expected) | (expected == 0)
    assert_identical(actual[is_special], expected[is_special])
    ordinary = expected[~is_special]
    unit = np.abs(ordinary - np.nextafter(ordinary, 0))
    assert (np.abs(actual[~is_special] - ordinary) <= function.bound * unit).all()


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_angles_closest_to_a_quarter_turn(name, dtype):
    """Continued fractions of pi give each binade's worst cases for the reduction."""
    info = np.finfo(dtype)
    angles = []
    with mpmath.workprec(1400):
        for exponent in [*range(-info.nmant, 20), *range(20, info.maxexp - info.nmant, 7), 797]:
            rest, numerators = mpmath.ldexp(mpmath.pi, -1 - exponent), (0, 1)
            if rest < 1:
                rest = mpmath.frac(1 / rest)
                numerators, rest = (0, 1), 1 / rest
            while (following := int(rest) * numerators[1] + numerators[0]) < 2 ** (info.nmant + 1):
                numerators, rest = (numerators[1], following), 1 / mpmath.frac(rest)
            angles.append(float(mpmath.ldexp(numerators[1], exponent)))
        x = np.array([angle for angle in angles if angle <= float(info.max)], dtype)
        assert np.abs(np.sin(2 * x[x < 1e30].astype(float))).min() < 100 * info.eps
        function = BY_NAME[name]
        assert (
            max(exact_error(function, (a,), y) for a, y in zip(x, function.ours(x), strict=True))
            <= 2
        )


@np.errstate(all="ignore")
def test_power_agrees_with_the_exact_operations(dtype, engine):
    x = np.concatenate(
        [special_values(dtype), np.random.default_rng(0).normal(0, 9, 5000)], dtype=dtype
    )
    for exponent, expected in [
        (2, x * x),
        (1, x),
        (0, np.ones_like(x)),
        (-1, 1 / x),
        (0.5, np.sqrt(x)),
    ]:
        assert_identical(BY_NAME["power"].ours(x, np.full_like(x, exponent)), expected)


@pytest.mark.parametrize("exponent", [-15, -6, -2, 3, 4, 7, 15])
def test_a_short_power_is_all_but_correctly_rounded(exponent, dtype, engine):
    random = np.random.default_rng(0)
    x = (random.uniform(0.1, 9, 300) * random.choice([-1, 1], 300)).astype(dtype)
    found = np.asarray(frit.asarray(x) ** exponent)
    for base, power in zip(x.tolist(), found, strict=True):
        error = abs(Fraction(float(power)) - Fraction(base) ** exponent)
        assert error <= 0.51 * float(np.spacing(abs(power)))
    assert_identical(np.asarray(frit.jit(lambda x: x**exponent)(x)), found)


def test_results_that_are_whole_come_out_exactly(dtype):
    def ours(name, *arguments):
        return BY_NAME[name].ours(*(np.asarray(x, dtype) for x in arguments)).tolist()

    info = np.finfo(dtype)
    exponents = list(range(info.minexp - info.nmant, info.maxexp))
    assert ours("exp2", exponents) == [2.0**k for k in exponents]
    assert ours("log2", [2.0**k for k in exponents]) == exponents
    assert ours("log10", [10**k for k in range(11)]) == list(range(11))
    assert ours("cbrt", [k**3 for k in range(-200, 200)]) == list(range(-200, 200))
    pairs = [
        (b, k)
        for b in range(-200, 200)
        for k in range(3, 40)
        if abs(b) ** k <= 2 ** (info.nmant + 1)
    ]
    assert ours("power", *zip(*pairs, strict=True)) == [b**k for b, k in pairs]
    assert frit.exp(dtype(0)) == frit.cos(dtype(0)) == frit.cosh(dtype(0)) == 1


@pytest.mark.parametrize("name", ["remainder", "floor_divide"])
@np.errstate(all="ignore")
def test_division_has_numpys_bits_for_quotients_of_any_size(name, dtype, engine):
    random = np.random.default_rng(0)
    x = spread(random, dtype, 60_000)
    y = random.permutation(x)
    assert_identical(np.asarray(getattr(frit, name)(frit.asarray(x), y)), getattr(np, name)(x, y))
