"""errstate and seterr, which frit shares with NumPy."""

import numpy as np
import pytest

import frit

KINDS = ["divide", "over", "under", "invalid"]
X = np.array([0.0, 1.0, 2.0])


def divide_in_place(xp, x):
    x += 1
    x /= 0


OPERATIONS = [
    lambda xp, x: (x + 1) / 0,
    lambda xp, x: x / x,
    lambda xp, x: x[1] / x[0],
    lambda xp, x: x**-1.5,
    lambda xp, x: xp.log(x),
    lambda xp, x: xp.sqrt(x - 1),
    lambda xp, x: xp.exp(1000 * x),
    lambda xp, x: xp.exp(-1000 * x),
    lambda xp, x: (x * 8e307).sum(),
    lambda xp, x: xp.cumsum(x * 8e307),
    lambda xp, x: (x * 1e200) @ (x * 1e200),
    lambda xp, x: (x * 1e100).astype(xp.float32),
    lambda xp, x: (x + xp.nan).astype(int),
    lambda xp, x: x.astype(int) // 0,
    lambda xp, x: (x + xp.inf) * 2 + xp.nan,
    lambda xp, x: xp.logaddexp(x - xp.inf, -xp.inf),
    lambda xp, x: xp.divide(1, x, out=xp.zeros(3), where=x != 0),
    divide_in_place,
]


def raises(kind, operation, xp, x):
    with np.errstate(all="ignore"), np.errstate(**{kind: "raise"}):
        try:
            operation(xp, x)
        except FloatingPointError:
            return True
    return False


@pytest.mark.parametrize("operation", OPERATIONS)
def test_raises_where_numpy_does(operation):
    frit.set_engine("reference")
    jitted = frit.jit(operation, static_argnums=0)

    def under_jit(xp, x):
        frit.eval(frit.tree_leaves(jitted(xp, x)))

    for kind in KINDS:
        expected = raises(kind, operation, np, X.copy())
        assert raises(kind, operation, frit, frit.asarray(X)) == expected, kind
        assert raises(kind, under_jit, frit, frit.asarray(X)) == expected, kind


def test_shared_memory():
    x = frit.from_dlpack(X.copy())
    with (
        frit.errstate(divide="raise"),
        pytest.raises(FloatingPointError, match="encountered in log"),
    ):
        frit.log(x)


def test_a_failed_update_keeps_the_values():
    x = frit.ones(2)
    with frit.errstate(divide="raise"), pytest.raises(FloatingPointError):
        x /= 0
    assert x.tolist() == [1, 1]


def test_earlier_work_is_not_blamed():
    infinite = frit.ones(2) / 0
    with frit.errstate(all="raise"):
        assert (infinite + 1).tolist() == [np.inf, np.inf]


@pytest.mark.parametrize("transform", [frit.jit, frit.vmap])
def test_a_function_keeps_its_own_settings(transform):
    def log(x, mode):
        with frit.errstate(divide=mode):
            return frit.log(x)

    with frit.errstate(divide="raise"):
        assert transform(lambda x: log(x, "ignore"))(X)[0] == -np.inf
    with pytest.raises(FloatingPointError):
        transform(lambda x: log(x, "raise"))(X).tolist()


def test_a_handler_is_called_as_numpy_calls_it():
    def calls_of(x):
        calls = []
        with np.errstate(all="call", call=lambda *call: calls.append(call[0])):
            x / 0
        return calls

    assert calls_of(frit.asarray(X)) == calls_of(X) == ["divide by zero", "invalid value"]
    with np.errstate(divide="call", call=print), pytest.raises(frit.TracerError, match="errstate"):
        frit.jit(frit.log)(X)
