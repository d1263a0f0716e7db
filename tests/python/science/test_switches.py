"""Derivatives of integrals and solutions whose functions jump or bend."""

import numpy as np
import pytest

import frit
from frit.integrate import quad, solve_ivp

METHODS = ["RK45", "DOP853", "Radau"]


def assert_same_derivatives(found, exact, at, tolerance):
    for derive in (frit.grad, lambda f: frit.jit(frit.jacfwd(f)), frit.hessian):
        expected = float(derive(exact)(at))
        assert float(derive(found)(at)) == pytest.approx(expected, rel=tolerance, abs=tolerance)


# An integrand, its limits, and its integral near c = 0.3.
INTEGRALS_THAT_MOVE = {
    "step": (lambda x, c: frit.where(x < c, frit.exp(x), 0), lambda _: (0.0, 1.0), frit.expm1),
    "backwards": (lambda x, c: (x < c) * x, lambda _: (0.6, 0.0), lambda c: -c * c / 2),
    "limit": (
        lambda x, c: frit.heaviside(x - c, 0.5) * x,
        lambda c: (0.0, 3 * c),
        lambda c: 4 * c * c,
    ),
    "stairs": (lambda x, c: frit.floor(x / c), lambda _: (0.0, 1.0), lambda c: 3 - 6 * c),
    "tail": (lambda x, c: (x > c) * frit.exp(-x), lambda _: (0.0, np.inf), lambda c: frit.exp(-c)),
    "circle": (lambda x, c: c / frit.sqrt(c * c - x * x), lambda c: (-c, c), lambda c: np.pi * c),
    "turning point": (
        lambda x, c: 1 / frit.sqrt(c - x**4),
        lambda c: (0.0, c**0.25),
        lambda c: 1.3110287771460599 / c**0.25,
    ),
}


@pytest.mark.parametrize("name", INTEGRALS_THAT_MOVE)
def test_an_integral_follows_its_jumps_and_singularities(name):
    f, limits, exact = INTEGRALS_THAT_MOVE[name]
    assert_same_derivatives(lambda c: quad(f, *limits(c), (c,))[0], exact, 0.3, 1e-5)


@pytest.mark.parametrize("moves", [True, False])
def test_a_jump_that_is_named_counts_once(moves):
    def integral(c):
        return quad(lambda x: (x < c) * frit.exp(x), 0.0, 1.0, points=[c if moves else 0.3])[0]

    assert frit.grad(integral)(0.3) == pytest.approx(np.exp(0.3))


# A field, and y(2) near c = 1.5 if y(0) is 1.
SWITCHED_FIELDS = {
    "dose": (lambda t, y, c: frit.where(t < c, 1, 0) - y, lambda c: frit.exp(c - 2)),
    "cap": (lambda t, y, c: frit.where(y < c, y, 0), lambda c: c),
    "two masks": (lambda t, y, c: (y < c) * y + (y >= c) * 0.5, lambda c: c + 1 - frit.log(c) / 2),
    "period": (lambda t, y, c: frit.where(t % c < c / 2, t, 0), lambda c: 3 - 3 * c * c / 8),
    "two at once": (
        lambda t, y, c: (t < c) * 1.0 + (t < c * c / 1.5),
        lambda c: 1 + c + c * c / 1.5,
    ),
}


@pytest.mark.parametrize(
    ("name", "method"),
    [(name, "RK45") for name in SWITCHED_FIELDS] + [("two masks", each) for each in METHODS[1:]],
)
def test_a_solution_follows_the_jumps_of_its_field(name, method):
    field, exact = SWITCHED_FIELDS[name]

    def last(c):
        options = {"method": method, "rtol": 1e-9, "atol": 1e-11, "max_step": 0.1}
        return solve_ivp(field, (0, 2), [1.0], args=(c,), t_eval=[1, 2], **options).y[0, -1]

    assert_same_derivatives(last, exact, 1.5, 1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_each_member_of_a_batch_has_its_own_jump(dtype):
    def last(c):
        return solve_ivp(SWITCHED_FIELDS["dose"][0], (0, 2), np.ones(1, dtype), args=(c,)).y[0, -1]

    ends = np.array([0.2, 0.7, 1.9, 3], dtype)
    found = frit.jit(frit.vmap(frit.grad(last)))(ends)
    np.testing.assert_allclose(found, np.exp(ends - 2) * (ends < 2), rtol=1e-2)


def test_a_fixed_jump_moves_against_the_start():
    def last(start):
        return solve_ivp(lambda t, y: (t < 1) * y, (start, 2), [1.0], rtol=1e-9).y[0, -1]

    assert_same_derivatives(last, lambda start: frit.exp(1 - start), 0.3, 1e-4)


def test_the_time_of_an_event_at_a_jump():
    def time(c):
        options = {"events": lambda t, y: y[0] - c, "rtol": 1e-9, "atol": 1e-11}
        return solve_ivp(lambda t, y: frit.where(y < c, y, 9), (0, 2), [1.0], **options).t_events[
            0
        ][0]

    assert_same_derivatives(time, frit.log, 1.5, 1e-5)


def test_a_solution_that_slides_along_a_jump_has_no_derivative():
    def last(c):
        return solve_ivp(lambda t, y: frit.sign(c - y), (0, 2), [1.0]).y[0, -1]

    assert frit.isnan(frit.grad(last)(1.5))


def test_a_tank_that_has_drained_stays_empty():
    def level(c):
        def drain(t, y):
            return frit.where(y > 0, -c * frit.sqrt(y), 0)

        return solve_ivp(drain, (0, 2), [1.0], rtol=1e-9, atol=1e-11).y[0, -1]

    assert abs(frit.grad(level)(1.5)) < 1e-8


def test_a_jump_inside_a_branch():
    def integral(c):
        def inner(x):
            return frit.cond(x < c, lambda: frit.exp(x), lambda: 0 * x)

        return quad(lambda x: frit.cond(x < 0.5, lambda: inner(x), lambda: 0 * x), 0.0, 1.0)[0]

    assert_same_derivatives(integral, frit.expm1, 0.3, 1e-5)


def test_jumps_in_the_branches_of_a_batch():
    def integral(c):
        def member(x, end):
            return frit.cond(
                x < end, lambda: frit.exp(x * frit.ones((40, 40))).mean(), lambda: 0 * x
            )

        both = frit.vmap(member, in_axes=(None, 0))
        return quad(lambda x: both(x, frit.stack([c, 2 * c])).sum(), 0.0, 1.0)[0]

    assert frit.grad(integral)(0.3) == pytest.approx(np.exp(0.3) + 2 * np.exp(0.6))


def doses(t, c):
    """Twenty steps of height 1, at c, c + 0.01 and so on."""
    return frit.fori_loop(0, 20, lambda i, total: total + (t > c + i / 100), 0.0)


def first_edge_above(t, c):
    for i in range(300):
        if t < c * (i + 1):
            return 1.0 * i
    return 0.0


def doubled_into_range(x):
    return frit.while_loop(lambda z: z < 1, lambda z: 2 * z, x)


def rivals(x, c):
    return frit.stack([x, 0 * x, c, c / 2, x - 1])


# An integrand on (0, 1), and its integral near c = 0.3.
HIDDEN_SWITCHES = {
    "abs": (lambda x, c: abs(x - c), lambda c: (c * c + (1 - c) ** 2) / 2),
    "maximum": (lambda x, c: frit.maximum(x - c, 0), lambda c: (1 - c) ** 2 / 2),
    "clip": (lambda x, c: frit.clip(x, c, 2 * c), lambda c: 2 * c - 1.5 * c * c),
    "seam": (lambda x, c: (lambda z: frit.where(z > 0, z, 0))(c - x), lambda c: c * c / 2),
    "bends that cancel": (lambda x, c: abs(x - c) - 2 * frit.maximum(x, c), lambda c: -0.5 - c),
    "interp": (lambda x, c: frit.interp(x / c, [0, 1, 2], [0, 1, 3]), lambda c: 3 - 3.5 * c),
    "max": (lambda x, c: rivals(x, c).max(), lambda c: (1 + c * c) / 2),
    "argmax": (lambda x, c: 1.0 * rivals(x, c).argmax(), lambda c: 2 * c),
    "sort": (lambda x, c: frit.sort(rivals(x, c))[3], lambda c: c - 3 * c * c / 8),
    "argsort": (
        lambda x, c: 1.0 * frit.argsort(rivals(x, c), descending=True)[1],
        lambda c: 2 - c / 2,
    ),
    "loop": (doses, lambda c: 18.1 - 20 * c),
    "loop with a return": (first_edge_above, lambda c: 3 - 6 * c),
    "checkpoint": (frit.checkpoint(lambda x, c: (x < c) * x), lambda c: c * c / 2),
    "endless but for its branch": (
        lambda x, c: frit.cond(
            x > c, lambda: 1 + 0 * frit.sign(doubled_into_range(x - c)), lambda: 0.0
        ),
        lambda c: 1 - c,
    ),
}


@pytest.mark.parametrize("name", HIDDEN_SWITCHES)
def test_an_integral_follows_bends_and_the_choices_inside_operations(name):
    f, exact = HIDDEN_SWITCHES[name]
    assert_same_derivatives(lambda c: quad(f, 0.0, 1.0, (c,), limit=1000)[0], exact, 0.3, 1e-5)


# A field, and y(2) near c = 1.5 if y(0) is 1.
BENT_FIELDS = {
    "minimum": (lambda t, y, c: frit.minimum(y, c), lambda c: c * (3 - frit.log(c))),
    "abs": (lambda t, y, c: abs(t - c) + 0 * y, lambda c: 1 + (c * c + (2 - c) ** 2) / 2),
    "argmax": (
        lambda t, y, c: frit.stack([y[0], c]).argmax() * y,
        lambda c: c,
    ),
    "loop": (lambda t, y, c: doses(t, c) * y / 20, lambda c: frit.exp(1.905 - c)),
}


@pytest.mark.parametrize(
    ("name", "method"),
    [(name, "RK45") for name in BENT_FIELDS] + [("minimum", each) for each in METHODS[1:]],
)
def test_a_solution_follows_bends_and_the_choices_inside_operations(name, method):
    field, exact = BENT_FIELDS[name]

    def last(c):
        options = {"method": method, "rtol": 1e-9, "atol": 1e-11}
        return solve_ivp(field, (0, 2), [1.0], args=(c,), **options).y[0, -1]

    assert_same_derivatives(last, exact, 1.5, 1e-5)


@pytest.mark.parametrize("outer", [frit.grad, frit.jacfwd])
@pytest.mark.parametrize("inner", [frit.grad, frit.jacfwd])
def test_a_bend_is_followed_in_a_function_that_was_compiled_before(outer, inner):
    @frit.jit
    def shortfall(c):
        return quad(lambda x: frit.maximum(x - c, 0) * frit.exp(-x), 0.0, np.inf)[0]

    places = np.array([0.3, 1.1, 2.0])
    np.testing.assert_allclose(frit.vmap(shortfall)(places), np.exp(-places), rtol=1e-7)
    curvatures = frit.vmap(outer(frit.jit(inner(shortfall))))(places)
    np.testing.assert_allclose(curvatures, np.exp(-places), rtol=1e-6)


def test_the_choices_of_an_inner_solver_are_no_jumps():
    def volume(c):
        def slab(x):
            return quad(lambda z: frit.cos(c * x * z) * c * x, 0.0, 1.0)[0] * (x < c)

        return quad(slab, 0.0, 1.0)[0]

    def exact(c):
        return (1 - frit.cos(c * c)) / c

    assert frit.jacfwd(volume)(0.8) == pytest.approx(frit.grad(exact)(0.8))
