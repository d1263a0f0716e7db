"""jvp, vjp, jacobian, hessian and custom_vjp."""

import pickle

import numpy as np
import pytest
from derivatives import sample
from test_control_flow import collatz_like, newton_root
from test_grad import STRUCTURAL

import frit


def assert_close(found, expected):
    np.testing.assert_allclose(np.asarray(found), np.asarray(expected), atol=1e-12, strict=True)


FUNCTIONS = {
    **STRUCTURAL,
    "while": lambda x: newton_root(x + 2),
    "nested": lambda x: collatz_like(x[0], x[1, 1] / 2),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_modes_agree(name):
    f, x, tangent = FUNCTIONS[name], sample(3, 4), sample(3, 4, seed=1)
    value, pullback = frit.vjp(f, x)
    cotangent = sample(*value.shape, seed=2)
    jacobian = np.asarray(frit.jacobian(f)(x))
    assert_close(frit.jacfwd(f)(x), jacobian)
    assert_close(frit.jvp(f, (x,), (tangent,))[1], np.tensordot(jacobian, tangent, 2))
    assert_close(pullback(cotangent)[0], np.tensordot(cotangent, jacobian, value.ndim))


def polar(point, scale):
    radius, angle = point["radius"] * scale, point["angle"]
    return (radius * frit.cos(angle), radius * frit.sin(angle)), radius > 0


POINT = {"radius": 2.0, "angle": 0.0}


def as_lists(tree):
    return frit.tree_map(lambda leaf: leaf.tolist(), tree)


def test_jvp_and_vjp_take_trees():
    found = frit.jvp(polar, (POINT, 3.0), ({"angle": 1, "radius": 0.5}, 0.0), has_aux=True)
    assert as_lists(found) == ((6, 0), (1.5, 6), True)
    _, pullback = frit.vjp(polar, POINT, 3.0)
    assert as_lists(pullback(((1.0, 0.0), False))) == ({"radius": 3, "angle": 0}, 2)
    assert as_lists(pullback(((0.0, 1.0), False))) == ({"radius": 0, "angle": 6}, 0)


@pytest.mark.parametrize("jacobian", [frit.jacobian, frit.jacfwd])
def test_a_jacobian_is_a_tree_of_trees(jacobian):
    blocks, aux = as_lists(jacobian(polar, (0, 1), has_aux=True)(POINT, 3.0))
    assert blocks == (({"radius": 3, "angle": 0}, 2), ({"radius": 0, "angle": 6}, 0))
    assert aux is True
    assert jacobian(lambda x: x.sum() * frit.ones(2))(np.ones((0, 3))).shape == (2, 0, 3)


def test_hessian():
    matrix = sample(3, 3)
    assert_close(frit.hessian(lambda x: x @ matrix @ x)(sample(3)), matrix + matrix.T)
    blocks = frit.hessian(lambda x, y: x * x * y, (0, 1))(2.0, 3.0)
    assert as_lists(blocks) == ((6, 4), (4, 0))


def test_a_pullback_can_be_transformed():
    x = sample(3)
    _, pullback = frit.vjp(frit.exp, x)
    assert_close(frit.jit(frit.vmap(pullback))(np.eye(3))[0], np.diag(np.exp(x)))


@frit.custom_vjp
def fake_exp(x):
    """Has the values of round, and at every order the derivative rule of exp(2x)."""
    return frit.round(x)


def fake_exp_forward(x):
    return (fake_exp(x),) * 2


fake_exp.defvjp(fake_exp_forward, lambda y, cotangent: (2 * y * cotangent,))


@frit.custom_vjp
def clip_gradient(x, limit=1.0):
    return x


clip_gradient.defvjp(lambda x, limit: (x, limit), lambda limit, g: (g.clip(-limit, limit), None))


@pytest.mark.usefixtures("engine")
class TestCustomVjp:
    def test_the_rule_holds_to_any_order(self):
        f = fake_exp
        for order in range(6):
            assert f(3.25).item() == frit.jit(f)(3.25).item() == 3 * 2**order
            f = frit.grad(f)

    def test_forward_mode_transposes_the_rule(self):
        assert as_lists(frit.jvp(fake_exp, (3.25,), (5.0,))) == (3, 30)
        assert frit.hessian(lambda x: fake_exp(x).sum())(np.array([1.0, 2])).tolist() == [
            [4, 0],
            [0, 8],
        ]

    def test_the_rule_survives_jit_loops_and_vmap(self):
        inner = frit.jit(fake_exp)
        inner(1.0)

        def thrice(x):
            return frit.scan(lambda c, _: (inner(c), None), x, length=3)[0]

        x = np.array([1.0, 2.0])
        assert frit.vmap(frit.grad(thrice))(x).tolist() == [8, 64]
        assert frit.grad(lambda x: frit.vmap(thrice)(x).sum())(x).tolist() == [8, 64]

    def test_the_rule_need_not_be_linear(self):
        def f(x, weight):
            return weight * clip_gradient(x, limit=2.0)

        weights = np.array([1.0, 5, -7, 9])
        assert frit.grad(f)(1.0, 5.0).item() == 2
        shared = frit.grad(lambda x: frit.vmap(lambda w: f(x * w, w))(weights).sum())
        assert shared(1.0).item() == 1 + 10 + 14 + 18


def test_custom_vjp_with_trees_fixed_arguments_and_closures():
    def outer(x, shift):
        f = frit.custom_vjp(lambda name, p: {name: p["a"] * p["n"] + shift}, nondiff_argnums=0)
        f.defvjp(
            lambda name, p: (f(name, p), (p["n"], 2)),
            lambda name, saved, g: ({"a": g[name] * sum(range(saved[1] + 1)) * shift, "n": None},),
        )
        return f("y", {"a": x, "n": 4})["y"]

    assert frit.grad(frit.jit(outer))(1.0, 10.0).item() == 30
    with pytest.raises(frit.TracerError, match="closes over a value that is being differentiated"):
        frit.grad(outer, 1)(1.0, 10.0)


def test_custom_vjp_pickles():
    assert pickle.loads(pickle.dumps(fake_exp)) is fake_exp


def test_a_rule_traced_for_lower_orders_says_so():
    f = frit.jit(fake_exp)
    f(1.0)
    third = frit.grad(frit.grad(frit.grad(f)))
    with pytest.raises(frit.TracerError, match="clear_cache"):
        third(1.0)
    f.clear_cache()
    assert third(1.0).item() == 8


@pytest.mark.parametrize(
    ("forward", "backward", "message"),
    [
        (lambda x: x, None, r"must return \(result, residuals\)"),
        (lambda x: (x[1:], None), None, r"forward rule gives float64\[1\] for result"),
        (lambda x: (x, None), lambda _, g: g, "must return a tuple of 1"),
        (lambda x: (x, None), lambda _, g: (g.sum(),), r"gives float64\[\] for args\[0\]"),
    ],
)
def test_bad_rules(forward, backward, message):
    f = frit.custom_vjp(lambda x: x)
    with pytest.raises(TypeError, match="defvjp"):
        f(1.0)
    f.defvjp(forward, backward or (lambda _, g: (g,)))
    with pytest.raises(TypeError, match=message):
        frit.vjp(f, np.ones(2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: frit.jvp(frit.sin, 1.0, 1.0), "must be tuples"),
        (lambda: frit.jvp(frit.sin, (1.0,), ()), "1 primals and 0 tangents"),
        (lambda: frit.jvp(frit.sin, (np.ones(2),), (1.0,)), r"tangent of args\[0\] is float64\[\]"),
        (
            lambda: frit.vjp(frit.sin, np.ones(2))[1](np.ones(3)),
            r"cotangent of result is float64\[3\]",
        ),
        (lambda: frit.vjp(frit.sin, 1.0)[1]((1.0,)), "has a tuple of 1 for result"),
        (lambda: frit.jacobian(frit.argmax)(np.ones(2)), r"returns int64\[\]"),
    ],
)
def test_errors(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_checkpoint_sets_the_items_of_the_callers_containers():
    def loss(w):
        def step(state):
            state["h"][0] = state["h"][0] * w
            state["new"] = w

        state = {"h": [w]}
        frit.checkpoint(step)(state)
        return state["h"][0] + state["new"]

    assert [each.item() for each in frit.value_and_grad(loss)(3.0)] == [12, 7]


def test_interp_has_derivatives_on_knots_and_level_stretches():
    knots = frit.arange(3.0)
    by_values = frit.grad(lambda values: frit.interp([0.25, 1.5], knots, values).sum())
    assert by_values(frit.zeros(3)).tolist() == [0.75, 0.75, 0.5]
    by_point = frit.grad(lambda x: frit.interp(x, knots, [0, 2, 5]).sum())
    assert by_point(frit.arange(-1.0, 4)).tolist() == [0, 2, 3, 3, 0]


def test_sinc_and_fmod_have_derivatives_at_zero():
    assert frit.hessian(frit.sinc)(0.0).item() == pytest.approx(-(np.pi**2) / 3)
    assert frit.grad(frit.sinc)(np.float32(1e-4)).item() == pytest.approx(-(np.pi**2) / 3e4, 1e-5)
    points = np.linspace(-0.3, 0.3, 61)
    np.testing.assert_allclose(frit.sinc(points), np.sinc(points), 5e-16)
    assert frit.grad(lambda x: frit.fmod(x, 1))(0.0).item() == 1
