"""Derivatives that pass through a kink, a custom rule, or a value that vanishes."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import frit
from frit import distributions as dist, linalg, special

MODES = [frit.jacrev, frit.jacfwd]

# Each is smooth at 0, with this second derivative.
SMOOTH = {
    "cosine": (lambda x: frit.cos(abs(x)), -1),
    "log cosh": (lambda x: abs(x) + frit.log1p(frit.exp(-2 * abs(x))), 1),
    "cross entropy": (lambda x: frit.maximum(x, 0) - x + frit.log1p(frit.exp(-abs(x))), 0.25),
    "Matern kernel": (lambda x: (1 + abs(x) / 2) * frit.exp(-abs(x) / 2), -0.25),
    "hypotenuse": (lambda x: frit.hypot(abs(x), 1), 1),
    "root": (lambda x: frit.sqrt(1 - abs(x)) + abs(x) / 2, -0.25),
    "two in turn": (lambda x: frit.cosh(abs(frit.cos(abs(x)) - 1 + 3 * x)), 9),
}


@pytest.mark.parametrize("inner", MODES)
@pytest.mark.parametrize("outer", MODES)
@pytest.mark.parametrize("name", SMOOTH)
def test_a_smooth_function_of_abs_has_its_curvature(name, outer, inner):
    f, curvature = SMOOTH[name]
    x, step = np.array([0.0, 0.5]), 1e-4
    away = (f(x + step) - 2 * f(x) + f(x - step))[1] / step**2
    found = outer(inner(lambda x: f(x).sum()))(x)
    assert_allclose(found, np.diag([curvature, away]), rtol=1e-5)


def test_a_smooth_function_of_abs_has_higher_derivatives():
    slope = frit.jit(frit.grad(lambda x: frit.cos(abs(x))))
    found = []
    for _ in range(4):
        found.append(float(slope(0.0)))
        slope = frit.grad(slope)
    assert found == [0, -1, 0, 1]


def test_a_true_kink_keeps_a_finite_hessian():
    assert frit.hessian(lambda x: abs(x) + x * x)(0.0) == 2

    def rough(t):
        return frit.exp(-(abs(t[:, None] - t) ** 1.5)).sum()

    assert frit.isfinite(frit.jacrev(frit.grad(rough))(frit.arange(3.0))).all()


def with_rule(kind, f, slope):
    custom = kind(f)
    if kind is frit.custom_jvp:
        custom.defjvp(lambda x, t: (f(*x), slope(*x) * t[0]))
    else:
        custom.defvjp(lambda x: (f(x), x), lambda x, g: (slope(x) * g,))
    return custom


@pytest.mark.parametrize("kind", [frit.custom_jvp, frit.custom_vjp])
def test_only_a_mask_in_a_custom_function_absorbs_an_infinite_slope(kind):
    cosine = with_rule(kind, frit.cos, lambda x: -frit.sin(x))
    hinge = with_rule(kind, lambda x: frit.maximum(x, 1), lambda x: x > 1)
    x = frit.asarray([0.0, 4.0])

    def slopes(f):
        return frit.grad(lambda x: f(frit.sqrt(x)).sum())(x)

    assert_allclose(slopes(cosine), [np.nan, -math.sin(2) / 4])
    assert_allclose(slopes(hinge), [0, 0.25])
    assert_allclose(slopes(lambda y: cosine(y)[1]), [0, -math.sin(2) / 4])


@pytest.mark.parametrize("side", [2, 8])
def test_a_singular_matrix_has_no_slope_through_slogdet(side):
    batch = np.stack([np.eye(side), np.diag(np.arange(side))])

    def sizes(a):
        return frit.exp(linalg.slogdet(a).logabsdet)

    assert not frit.isfinite(frit.grad(lambda a: sizes(a)[1])(batch)[1, 0, 0])
    assert_allclose(frit.grad(lambda a: sizes(a)[0])(batch), batch * [[[1]], [[0]]])


@pytest.mark.parametrize("mode", MODES)
def test_a_quantile_is_infinitely_steep_at_both_ends(mode):
    assert [float(mode(special.ndtri)(p)) for p in (0.0, 1.0)] == [np.inf] * 2


@pytest.mark.parametrize(
    "weigh", [lambda d, s: d * s, lambda d, s: d / s**2, lambda d, s: frit.cos(s) * d]
)
def test_points_and_the_weights_of_their_distances_move_together(weigh):
    def kernel_sum(x):
        points, weight = x[1:], x[0]
        return frit.exp(-frit.sqrt(weigh((points[:, None] - points) ** 2, weight))).sum()

    x = np.array([0.7, 0, 1, 3])
    expected = [(kernel_sum(x + step) - kernel_sum(x - step)) / 2e-6 for step in 1e-6 * np.eye(4)]
    assert_allclose(frit.grad(kernel_sum)(x), expected, rtol=1e-6)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_the_slopes_of_a_product_that_leaves_the_range(factor, mode):
    x = np.array([factor, factor] + [1.0] * 40)
    assert mode(frit.prod)(x).tolist() == [factor] * 2 + [factor * factor] * 40


@pytest.mark.parametrize("x", [2.5, 4, 9, -15])
def test_the_complex_tanh_keeps_its_slope_as_it_levels_off(x):
    z = np.complex64(x + 0.5j)
    _, slope = frit.jvp(frit.tanh, (z,), (np.complex64(1),))
    assert_allclose(slope, np.cosh(complex(z)) ** -2, rtol=1e-4)


def pair(p):
    return frit.stack([1 - p, p])


# A component of p, a value, and the first two derivatives of its mass at p = 0.
VANISHING = {
    "Poisson": (dist.Poisson, 1, 1, -2),
    "Poisson of two": (dist.Poisson, 2, 0, 1),
    "Bernoulli": (dist.Bernoulli, 1, 1, 0),
    "Binomial": (lambda p: dist.Binomial(3, p), 1, 3, -12),
    "certain Binomial": (lambda p: dist.Binomial(3, 1 - p), 2, 3, -12),
    "NegativeBinomial": (lambda p: dist.NegativeBinomial(2.0, p), 1, 2, -8),
    "NegativeBinomial2": (lambda p: dist.NegativeBinomial2(p, 2.0), 1, 1, -3),
    "Categorical": (lambda p: dist.Categorical(pair(p)), 1, 1, 0),
    "Multinomial": (lambda p: dist.Multinomial(3, pair(p)), [2, 1], 3, -12),
    "event": (lambda p: dist.Bernoulli(pair(p)).to_event(1), [1, 1], 1, -2),
}


@pytest.mark.parametrize("form", ["probs", "logits"])
@pytest.mark.parametrize("name", VANISHING)
def test_a_mixture_has_slopes_where_a_component_has_no_mass(name, form):
    component, value, first, second = VANISHING[name]
    value, other = frit.asarray(value), component(frit.asarray(0.5))
    weights = dist.Categorical(**{form: frit.ones(2)})

    def log_mass(p):
        return dist.Mixture(weights, [component(p), other]).log_prob(value)

    mass = math.exp(other.log_prob(value))
    for mode in MODES:
        assert_allclose(mode(log_mass)(0.0), first / mass)
    assert_allclose(frit.hessian(log_mass)(0.0), second / mass - (first / mass) ** 2)
    for p in map(frit.asarray, (0.0, 0.3)):
        assert frit.jit(log_mass)(p) == log_mass(p)


@pytest.mark.parametrize("greatest", [5, 10**7])
def test_many_masses_are_those_of_a_few(greatest):
    counts = np.resize([0, 3, greatest], 5000)
    rates = counts + 0.5

    def log_mass(rates):
        return dist.Poisson(rates).log_prob(counts[: len(rates)])

    def along(f):
        return lambda rates: frit.jvp(f, (rates,), (frit.ones_like(rates),))[1]

    slopes = frit.grad(lambda rates: log_mass(rates).sum())
    assert frit.array_equal(log_mass(rates)[:3], log_mass(rates[:3]))
    for f in (slopes, along(log_mass), along(slopes), frit.jit(slopes)):
        assert_allclose(f(rates)[:3], f(rates[:3]), rtol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_shares_of_huge_gamma_draws(dtype):
    key, huge = frit.random.key(0), np.finfo(dtype).max * dtype(0.9)
    assert_allclose(frit.random.beta(key, huge, huge, dtype=dtype), 0.5)
    assert_allclose(frit.random.dirichlet(key, np.full(4, huge), dtype=dtype), 0.25)


def test_a_condition_number_that_overflows_is_infinite():
    assert linalg.cond(np.float32([[1e30, 1], [1, 1e30]]), "fro") == np.inf


def test_the_order_of_a_norm_is_not_differentiated_in_silence():
    with pytest.raises(frit.TracerError, match="norm"):
        frit.grad(lambda p: linalg.vector_norm(frit.ones(2), ord=p))(3.0)


def complex_of(x):
    return x[0] + 1j * x[1]


# Each is smooth at the origin, where its Hessian has this diagonal and nothing else.
SEVERAL_KINKS = {
    "product": (lambda x: frit.cos(abs(x[0])) * frit.cos(abs(x[1])), [-1, -1]),
    "stack": (lambda x: frit.cos(frit.stack([abs(x[0]), abs(x[1])])).sum(), [-1, -1]),
    "multiples": (lambda x: (abs(x) * abs(np.array([2, -3]) * x)).sum(), [4, 6]),
    "sine": (lambda x: (abs(x) * abs(frit.sin(-x))).sum(), [2, 2]),
    "norm along a line": (lambda x: linalg.norm(x[0] * np.array([1, -2]), 1) ** 2, [18, 0]),
    "square": (lambda x: abs((x * x).sum()), [2, 2]),
    "hypot": (lambda x: frit.cos(frit.hypot(*x)), [-1, -1]),
    "Matern kernel": (lambda x: (1 + frit.hypot(*x)) * frit.exp(-frit.hypot(*x)), [-1, -1]),
    "complex": (lambda x: frit.log(frit.cosh(abs(complex_of(x)))), [1, 1]),
    "complex multiples": (lambda x: abs(complex_of(x)) * abs(2 * complex_of(x)), [4, 4]),
    "three axes": (lambda x: frit.hypot(frit.hypot(*x), x[0]) ** 2, [4, 2]),
    "above a plane": (lambda x: frit.hypot(frit.hypot(*x), 1 + x[0]), [1, 1]),
}


@pytest.mark.parametrize("name", SEVERAL_KINKS)
def test_kinks_that_cancel_leave_the_true_curvature(name):
    f, diagonal = SEVERAL_KINKS[name]
    for outer in MODES:
        for inner in MODES:
            assert_allclose(outer(inner(f))(np.zeros(2)), np.diag(diagonal), atol=1e-14)
    slopes = frit.vmap(frit.grad(f))
    in_batch = frit.jacfwd(lambda x: slopes(frit.stack([x, x + 1]))[0])(np.zeros(2))
    assert_allclose(in_batch, np.diag(diagonal), atol=1e-14)


@pytest.mark.parametrize("mode", MODES)
def test_a_smooth_factor_that_vanishes_hides_the_slope_of_a_root(mode):
    assert mode(lambda x: x * frit.sqrt(x))(0.0) == 0
    assert mode(lambda x: frit.sin(2 * x) * (3 + frit.cbrt(x)))(0.0) == 6
    assert frit.isnan(mode(lambda x: frit.cbrt(x) * frit.cbrt(x * x))(0.0))
