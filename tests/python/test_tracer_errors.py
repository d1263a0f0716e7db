"""Errors name the place in the tree, and the remedy."""

import functools
import math

import numpy as np
import pytest

import frit

TREE = {"x": [np.ones(2), np.ones(2)]}


def branches(tree):
    return 1.0 if tree["x"][1].sum().tolist() > 0 else 2.0


@pytest.mark.parametrize(
    ("call", "place"),
    [
        (lambda: frit.jit(branches)(TREE), "jit's args[0]['x'][1],"),
        (lambda: frit.jit(branches)(tree=TREE), "jit's tree['x'][1],"),
        (lambda: frit.jit(frit.grad(branches))(TREE), "jit's args[0]['x'][1],"),
        (lambda: frit.vmap(branches)(TREE), "vmap's args[0]['x'][1],"),
        (lambda: frit.while_loop(branches, lambda c: c, TREE), "while_loop's carry['x'][1],"),
        (lambda: frit.cond(True, branches, branches, TREE), "cond's operands[0]['x'][1],"),
        (lambda: frit.scan(lambda c, x: (c, c.tolist()), 1, np.ones(2)), "scan's carry,"),
        (
            lambda: frit.scan(lambda c, x: (c, x["t"].tolist()), 1, {"t": np.ones(2)}),
            "scan's xs['t'],",
        ),
        (
            lambda: frit.fori_loop(0, 2, lambda i, c: (i + c).tolist(), 0),
            "fori_loop's counter and fori_loop's carry,",
        ),
    ],
)
def test_python_cannot_read_a_traced_value(call, place):
    with pytest.raises(frit.TracerError, match=r"frit\.where or frit\.cond") as caught:
        call()
    assert f"comes from {place}" in str(caught.value)


@pytest.mark.parametrize(
    "use", [float, frit.eval, frit.jit(frit.sin), lambda x: frit.jit(lambda y: x + y)(1.0)]
)
def test_a_value_that_escapes(use):
    def body(_, carry):
        raise LookupError(2 * carry["b"])

    with pytest.raises(LookupError) as caught:
        frit.fori_loop(0, 2, body, {"a": 0.0, "b": 1.0})
    with pytest.raises(frit.TracerError, match=r"from fori_loop's carry\['b'\], .* Return the"):
        use(caught.value.args[0])


def test_the_gradient_of_an_array():
    with pytest.raises(TypeError, match=r"float64\[2\] as result\['loss'\], .* use jacobian"):
        frit.grad(lambda x: {"loss": x})(np.ones(2))


def catches_all(x):
    try:
        return x * math.fsum(x.reshape(-1))
    except TypeError:
        return x


@pytest.mark.parametrize(
    "transform",
    [frit.jit, frit.vmap, frit.jacfwd, lambda f: lambda x: frit.cond(True, f, f, x)],
)
def test_an_except_cannot_swallow_a_refusal(transform):
    with pytest.raises(frit.TracerError) as caught:
        transform(catches_all)(frit.ones(3))
    assert "catches_all" in caught.value.__notes__[0]


def test_an_except_that_names_the_refusal_may_catch_it():
    def asks(x):
        try:
            return x * x.sum().tolist()
        except frit.TracerError:
            return x * x.sum()

    assert frit.jit(asks)(frit.ones(3)).tolist() == [3, 3, 3]


def test_a_number_that_is_needed_inside_try_becomes_static():
    def fills(n):
        try:
            return frit.ones(n)
        except TypeError:
            return None

    inner = frit.jit(fills)
    assert inner(2).shape == (2,)
    assert frit.jit(lambda n: inner(n + 1))(2).shape == (3,)


class Model:
    def error(self, x):
        return x * x


def through_a_method(x, model=Model()):  # noqa: B008
    return x + model.error(float(x))


def through_a_walrus(x):
    return x * value if (value := float(x)) > 0 else x


@functools.cache
def remembered(x):
    return x * x


@pytest.mark.parametrize("f", [through_a_method, through_a_walrus, remembered])
def test_a_derivative_is_not_dropped(f):
    with pytest.raises(frit.TracerError, match="no derivative"):
        frit.grad(f)(2.0)
