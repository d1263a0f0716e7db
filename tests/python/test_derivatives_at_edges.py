"""Derivatives where a zero meets an infinity, at kinks, and in the tails."""

import math

import numpy as np
import pytest
from derivatives import sample
from numpy.testing import assert_allclose

import frit
from frit import linalg, special

MODES = [frit.jacrev, frit.jacfwd]
SECOND = [(outer, inner) for outer in MODES for inner in MODES]


def second(f, modes):
    return modes[0](modes[1](f))


def two_steps(x):
    return frit.fori_loop(0, 2, lambda i, y: frit.where(i == 0, frit.sqrt(y), frit.cos(y)), x)


def in_branch(x):
    return frit.cos(frit.cond(x >= 0, lambda: frit.sqrt(x * frit.ones(600))[0], lambda: x))


# Each has a derivative at 0 that is not 0, and that the chain rule cannot find.
HIDDEN_SLOPES = {
    "cosine of root": lambda x: frit.cos(frit.sqrt(x)),
    "cube of root": lambda x: frit.cbrt(x) ** 3,
    "root of cube": lambda x: frit.cbrt(x * x * x),
    "power of cube": lambda x: (x**3) ** (1 / 3),
    "own power": lambda x: x**x,
    "cancellation": lambda x: (lambda y: frit.exp(y) - y)(frit.sqrt(x)),
    "exponential of logarithm": lambda x: frit.exp(frit.log(x)),
    "resistors": lambda x: 1 / (1 / x + 1),
    "cosine of arccosine": lambda x: frit.cos(frit.acos(1 - x)),
    "overflow": lambda x: frit.log(1 + frit.exp(x + 1000)),
    "sum": lambda x: frit.cos(frit.sqrt(x * frit.ones(3)).sum()),
    "running sum": lambda x: frit.cos(frit.cumsum(frit.sqrt(x * frit.ones(3)))[-1]),
    "product": lambda x: frit.cos(frit.sqrt(x * frit.ones((20, 20))) @ frit.ones((20, 20))).sum(),
    "solve": lambda x: frit.cos(linalg.solve(frit.eye(2), frit.sqrt(x * frit.ones(2)))).sum(),
    "loop": two_steps,
    "branch": in_branch,
    "checkpoint": lambda x: frit.checkpoint(frit.cos)(frit.sqrt(x)),
}


@pytest.mark.parametrize("name", HIDDEN_SLOPES)
@pytest.mark.parametrize("mode", MODES)
def test_a_zero_does_not_hide_an_infinite_slope(name, mode):
    assert not frit.isfinite(mode(HIDDEN_SLOPES[name])(0.0))


def test_only_the_member_at_the_root_is_nan(engine):
    found = frit.jit(frit.vmap(frit.grad(two_steps)))(np.array([0.0, 4]))
    assert_allclose(found, [np.nan, -math.sin(2) / 4])
    assert frit.grad(frit.sqrt)(0.0) == math.inf


MASK = np.array([0.0, 1])


def stored_then_masked(x):
    rows = frit.scan(lambda carry, each: (carry, frit.sqrt(each)), 0.0, x)[1]
    return frit.where(x > 0, rows, 0).sum()


# Each is sqrt(x[1]) in effect.
MASKED = {
    "where": lambda x: frit.where(x > 0, frit.cos(frit.sqrt(x)) * 0 + frit.sqrt(x), 0).sum(),
    "unused": lambda x: frit.sqrt(x)[1],
    "factor": lambda x: (frit.sqrt(x) * MASK).sum(),
    "bools": lambda x: (frit.sqrt(x) * (x > 0)).sum(),
    "moving mask": lambda x: (frit.sqrt(x) * frit.where(x > 0, x / x[1], 0)).sum(),
    "factor inside": lambda x: frit.sqrt(x[1] * MASK).sum(),
    "numerator inside": lambda x: frit.sqrt(MASK / (1 / x[1])).sum(),
    "maximum": lambda x: frit.maximum(frit.sqrt(x), 1).sum() + frit.sqrt(x).max() * 0,
    "loop": stored_then_masked,
}


@pytest.mark.parametrize("name", MASKED)
@pytest.mark.parametrize("modes", SECOND)
def test_a_mask_absorbs_an_infinite_slope(name, modes):
    x = np.array([0.0, 4])
    assert_allclose(modes[0](MASKED[name])(x), [0, 1 / 4], atol=1e-16)
    assert_allclose(second(MASKED[name], modes)(x)[1, 1], -1 / 32)


def test_the_zeros_of_a_large_matrix_are_a_mask():
    matrix, x = np.ones((200, 200)), np.ones(200)
    matrix[0] = matrix[:, 0] = x[0] = 0
    after = frit.grad(lambda x: (matrix @ frit.sqrt(x)).sum())(x)
    before = frit.grad(lambda x: frit.sqrt(matrix @ x).sum())(x)
    assert_allclose(after, x * 199 / 2)
    assert_allclose(before, x * math.sqrt(199) / 2)


def test_a_factor_of_zero_keeps_its_own_derivative():
    def slope(w):
        return frit.grad(lambda x: frit.sqrt(1 + w * x))(3.0)

    assert frit.grad(slope)(0.0) == 0.5


def test_a_function_that_has_levelled_off_is_flat():
    for f in (lambda x: 1 / (1 + frit.exp(x)), lambda x: frit.exp(-frit.exp(x))):
        assert frit.grad(f)(1000.0) == 0


def differences(x):
    return x[:, None] - x[None]


DISTANCES = {
    "scaled first": lambda x, s: frit.sqrt((differences(x / s) ** 2).sum(-1)),
    "scaled after": lambda x, s: frit.sqrt(((differences(x) / s) ** 2).sum(-1)),
    "scaled last": lambda x, s: frit.sqrt((differences(x) ** 2).sum(-1) / s[0] ** 2),
    "quadratic form": lambda x, s: frit.sqrt((differences(x) * s * differences(x)).sum(-1)),
    "norm": lambda x, s: linalg.norm(differences(x * s), axis=-1),
    "power": lambda x, s: (differences(x * s) ** 2).sum(-1) ** 0.75,
}


@pytest.mark.parametrize("name", DISTANCES)
@pytest.mark.parametrize("kernel", [lambda r: frit.exp(-r), lambda r: (1 + r) * frit.exp(-r)])
def test_a_kernel_of_distances_is_right_on_the_diagonal(name, kernel):
    def total(x, s):
        return kernel(DISTANCES[name](frit.asarray(x), s)).sum()

    def off_diagonal(x, s):
        return frit.where(np.eye(3), 0, kernel(DISTANCES[name](frit.asarray(x), s))).sum()

    point = sample(3, 2), np.array([0.7, 1.3])
    for mode in MODES:
        for argument in 0, 1:
            assert_allclose(mode(total, argument)(*point), mode(off_diagonal, argument)(*point))
    expected = frit.hessian(off_diagonal, 1)(*point)
    assert_allclose(frit.hessian(total, 1)(*point), expected, equal_nan=False)


@pytest.mark.parametrize("mode", MODES)
def test_kinks_have_gradient_zero(mode):
    for f in (linalg.norm, frit.std, frit.nanstd, lambda x: frit.hypot(*x), lambda x: abs(x).sum()):
        assert mode(f)(np.zeros(2)).tolist() == [0, 0]
    assert mode(frit.std)(np.ones(3)).tolist() == [0, 0, 0]
    assert mode(lambda x: frit.atan2(*x))(np.zeros(2)).tolist() == [0, 0]
    assert mode(lambda x: frit.cos(frit.sqrt((x * x).sum())))(np.zeros(2)).tolist() == [0, 0]


def test_a_norm_that_underflows_is_at_its_kink():
    assert frit.grad(linalg.norm)(np.full(2, 1e-200)).tolist() == [0, 0]


@pytest.mark.parametrize("mode", MODES)
def test_high_orders_where_a_lower_one_is_zero(mode):
    def f(x):
        return frit.exp(x * x) * frit.cos(frit.sin(x))

    found = []
    for _ in range(4):
        f = mode(f)
        found.append(float(f(0.0)))
    assert found == [0, 1, 0, 5]


def test_products_at_an_index_have_second_derivatives_at_zero():
    def product(x):
        result = frit.ones(1)
        frit.multiply.at(result, np.zeros(3, int), x)
        return result[0]

    assert frit.hessian(product)(np.array([0.0, 2, 3])).tolist() == [
        [0, 3, 2],
        [3, 0, 0],
        [2, 0, 0],
    ]


# Each is the sum of the squares of two elements.
SQUARES = {
    "abs": lambda x: (abs(x) ** 2).sum(),
    "abs twice": lambda x: (abs(x) * abs(x)).sum(),
    "half": lambda x: (lambda a: 0.5 * a * a)(abs(x)).sum() * 2,
    "huber": lambda x: (frit.minimum(abs(x), 1) ** 2).sum(),
    "array of exponents": lambda x: (abs(x) ** np.full(2, 2.0)).sum(),
    "complex": lambda x: abs(x[0] + 1j * x[1]) ** 2,
    "hypot": lambda x: frit.square(frit.hypot(*x)),
    "norm": lambda x: linalg.norm(x) ** 2,
    "norm twice": lambda x: linalg.norm(x) * linalg.norm(x),
    "scaled norms": lambda x: ((linalg.norm(x[:, None], axis=1, keepdims=True) / 2) ** 2).sum() * 4,
    "std": lambda x: 2 * frit.std(frit.concatenate([x, -x])) ** 2,
    "root": lambda x: frit.sqrt(x @ x) ** 2,
}


@pytest.mark.parametrize("name", SQUARES)
def test_the_square_of_a_kink_is_smooth(name):
    f, origin = SQUARES[name], np.zeros(2)
    for modes in SECOND:
        assert_allclose(second(f, modes)(origin), 2 * np.eye(2), atol=1e-15)
    along = frit.grad(frit.grad(frit.grad(frit.grad(lambda t: frit.exp(f(t * np.eye(2)[0]))))))
    assert float(along(0.0)) == pytest.approx(12)
    x = sample(2)
    assert frit.value_and_grad(f)(x)[0] == f(frit.asarray(x))


@pytest.mark.parametrize("modes", SECOND)
def test_another_function_of_a_norm_has_no_wrong_curvature_at_zero(modes):
    assert not frit.isfinite(second(lambda x: frit.cos(linalg.norm(x)), modes)(np.zeros(2))[0, 0])
    assert not second(lambda x: linalg.norm(x) ** 4, modes)(np.zeros(2)).any()


TAILS = [
    (frit.tanh, lambda x: np.cosh(x) ** -2, [1e-20, -0.9, 1, 5, -9, 15, 40]),
    (frit.grad(frit.tanh), lambda x: -2 * np.tanh(x) / np.cosh(x) ** 2, [1e-20, 0.9, -9, 40]),
    (special.expit, lambda x: 0.25 / np.cosh(x / 2) ** 2, [-80, -20, 0, 20, 80]),
    (frit.grad(frit.asin), lambda x: x / (1 - x * x) ** 1.5, [1e-20, -0.75]),
    (frit.expm1, np.exp, [-80, 1e-20, 80]),
    (lambda x: frit.logaddexp(x, 0), lambda x: 1 / (1 + np.exp(-x)), [-80, 0, 80, 1e30]),
    (frit.asinh, lambda x: 1 / np.hypot(x, 1), [1e-30, -1e30]),
    (lambda x: frit.hypot(x, 1), lambda x: np.sin(np.arctan(x)), [1e-30, 1e30, -np.inf]),
    (lambda x: frit.atan2(1, x), lambda x: -1 / (1 + x * x), [1e-30, 1e18, np.inf]),
]


@pytest.mark.parametrize(("f", "slope", "points"), TAILS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_slopes_keep_their_digits_in_the_tails(f, slope, points, dtype):
    x = np.array(points, dtype)
    expected = slope(x.astype(float))
    for mode in MODES:
        assert_allclose(frit.vmap(mode(f))(x), expected, rtol=16 * np.finfo(dtype).eps)


def test_the_square_of_a_divisor_is_never_formed():
    x = np.float32([1e-30, 1e30])
    assert_allclose(frit.vmap(frit.grad(frit.grad(lambda x: x * frit.log(x))))(x), 1 / x, 1e-6)


@frit.custom_vjp
def clipped(x):
    return x


clipped.defvjp(lambda x: (x, None), lambda _, cotangent: (frit.clip(cotangent, -1, 1),))


def in_while(w):
    return frit.while_loop(lambda c: c[0] < 1, lambda c: (c[0] + c[1], clipped(c[1])), (0.0, w))[1]


@pytest.mark.parametrize(
    "shared", [clipped, lambda w: frit.fori_loop(0, 2, lambda _, w: clipped(w), w), in_while]
)
def test_a_rule_on_a_shared_argument_sees_each_member(shared):
    xs = np.array([5.0, 0.5, -0.25, 3])
    total = frit.grad(lambda w: frit.vmap(lambda x: shared(w) * x)(xs).sum())
    assert total(2.0) == frit.jit(total)(2.0) == 1 + 0.5 - 0.25 + 1
    both = frit.jit(lambda w: frit.vmap(lambda x: (x, shared(w)), out_axes=(0, None))(xs))
    assert both(2.0)[1].tolist() == 2


def iterated(x, loop):
    def step(y):
        return frit.sin(y) * frit.sqrt(x) + x[::-1] / (2 + y)

    if loop == "while":
        return frit.while_loop(lambda c: c[0] < 4, lambda c: (c[0] + 1, step(c[1])), (0, x))[1]
    return step(step(step(step(x))))


def nth_derivative(loop, order):
    def total(x):
        return frit.sin(iterated(x, loop)).sum()

    for _ in range(order):
        total = lambda x, f=total: frit.grad(f)(x) @ x  # noqa: E731
    return total


@pytest.mark.parametrize("order", [2, 3])
def test_reverse_mode_again_through_a_while_loop(order):
    x = np.array([0.3, 0.8])
    assert_allclose(nth_derivative("while", order)(x), nth_derivative("unrolled", order)(x))


def test_the_depth_of_loops_does_not_grow_with_the_order():
    def depth(order):
        graph = frit.explain(nth_derivative("while", order), np.ones(2)).graph
        return max(len(line) - len(line.lstrip()) for line in graph.splitlines())

    assert depth(2) == depth(1)


def test_a_third_derivative_has_the_same_bits_with_traced_bounds():
    def power(x, steps):
        return frit.fori_loop(0, steps, lambda _, y: frit.sin(y) * x, x)

    third = frit.grad(frit.grad(frit.grad(power)))
    assert third(0.7, 40) == third(0.7, frit.asarray([40])[0])


def test_a_masked_element_of_a_while_loop_adds_nothing_at_second_order():
    def total(x):
        roots = frit.while_loop(lambda c: c[0] < 2, lambda c: (c[0] + 1, frit.sqrt(c[1])), (0, x))
        return frit.where(x > 0, roots[1], 0).sum()

    found = frit.grad(lambda x: frit.grad(total)(x).sum())(np.array([-1.0, 0, 1]))
    assert found.tolist() == [0, 0, -3 / 16]
