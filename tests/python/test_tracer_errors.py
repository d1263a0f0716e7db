"""Errors name the place in the tree, and the remedy."""

import numpy as np
import pytest

import frit

TREE = {"x": [np.ones(2), np.ones(2)]}


def branches(tree):
    return 1.0 if tree["x"][1].sum() > 0 else 2.0


@pytest.mark.parametrize(
    ("call", "place"),
    [
        (lambda: frit.jit(branches)(TREE), "jit's args[0]['x'][1],"),
        (lambda: frit.jit(branches)(tree=TREE), "jit's tree['x'][1],"),
        (lambda: frit.jit(frit.grad(branches))(TREE), "jit's args[0]['x'][1],"),
        (lambda: frit.vmap(branches)(TREE), "vmap's args[0]['x'][1],"),
        (lambda: frit.while_loop(branches, lambda c: c, TREE), "while_loop's carry['x'][1],"),
        (lambda: frit.cond(True, branches, branches, TREE), "cond's operands[0]['x'][1],"),
        (lambda: frit.scan(lambda c, x: (c, c and x), 1, np.ones(2)), "scan's carry,"),
        (
            lambda: frit.scan(lambda c, x: (c, x["t"] and c), 1, {"t": np.ones(2)}),
            "scan's xs['t'],",
        ),
        (
            lambda: frit.fori_loop(0, 2, lambda i, c: frit.ones(5)[i + c : 4], 0),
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
