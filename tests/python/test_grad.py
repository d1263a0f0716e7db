import dataclasses
import math
import pickle

import numpy as np
import pytest
import scipy.special
from derivatives import check_gradient, sample

import frit
from frit import special

ANYWHERE = "negative square sin cos tan exp exp2 expm1 sinh cosh tanh atan asinh abs cbrt"
INSIDE_UNIT = "asin acos atanh log1p"
POSITIVE = "sqrt log log2 log10 reciprocal"
UNARY = [
    *[(getattr(frit, name), -1.4, 1.4) for name in ANYWHERE.split()],
    *[(getattr(frit, name), -0.8, 0.8) for name in INSIDE_UNIT.split()],
    *[(getattr(frit, name), 0.3, 3) for name in POSITIVE.split()],
    *[(getattr(frit, name), -3, 3) for name in ["floor", "ceil", "trunc", "round", "sign"]],
    *[(f, -3, 3) for f in [special.erf, special.erfc, special.expit]],
    *[(f, -2.9, 20) for f in [special.gammaln, special.digamma]],
    (special.erfinv, -0.9, 0.9),
    (frit.acosh, 1.2, 4),
]
BINARY = """add subtract multiply divide remainder floor_divide minimum maximum copysign atan2 hypot
logaddexp"""


@pytest.mark.parametrize(("f", "low", "high"), UNARY, ids=lambda f: getattr(f, "__name__", ""))
def test_functions_of_one_operand(f, low, high):
    check_gradient(f, sample(5, low=low, high=high), order=3)


@pytest.mark.parametrize("name", BINARY.split())
@pytest.mark.parametrize("shapes", [((3,), (3,)), ((), (3,)), ((2, 1), (3,)), ((2, 3), ())])
def test_functions_of_two_operands_broadcast(name, shapes):
    check_gradient(getattr(frit, name), 2 * sample(*shapes[0], seed=1), sample(*shapes[1], seed=4))


def test_power_and_fma():
    check_gradient(frit.power, sample(3, low=0.5, high=2), sample(3, seed=1), order=3)
    check_gradient(lambda x: x**3 + x**2 + x**-1 + x**0, sample(3))
    check_gradient(frit.fma, sample(3), sample(seed=1), sample(2, 1, seed=2))


def test_digamma_has_an_accurate_derivative():
    x = np.array([-100.3, -2.5, -0.01, 1e-8, 0.3, 0.5, 1, 7.7, 1e3, 1e200])
    found = frit.grad(lambda x: special.digamma(x).sum())(x)
    expected = scipy.special.polygamma(1, np.where(x < 0, 1 - x, x))
    expected[:3] = (np.pi / np.sin(np.pi * (x - x.round())[:3])) ** 2 - expected[:3]
    np.testing.assert_allclose(np.asarray(found), expected, rtol=1e-13)


def assigned(x, index, value):
    x = x.copy()
    x[index] = value
    return x


def combined_at(ufunc):
    def f(x):
        y = x[0].copy()
        ufunc.at(y, np.array([1, 3, 1, 1]), x[1])
        return y

    return f


STRUCTURAL = {
    "reshape": lambda x: x.reshape(2, 6),
    "transpose": lambda x: x.reshape(3, 2, 2).transpose(2, 0, 1),
    "broadcast": lambda x: frit.broadcast_to(x[:, None, :1], (2, 3, 2, 4)),
    "slices": lambda x: x[::-1, 1::2] * x[:, :2],
    "element": lambda x: x[1, 2] * x,
    "empty slice": lambda x: x[:0].sum() + x,
    "concatenate": lambda x: frit.concatenate([x, frit.ones((3, 1)), x[:, :0], 2 * x], axis=1),
    "pad and roll": lambda x: frit.roll(frit.pad(x, 1), 2),
    "set slice": lambda x: assigned(x, np.s_[1:, ::2], x[0, :2]),
    "gather": lambda x: x[np.array([2, 0, 2])],
    "gather pairs": lambda x: x[np.array([[2, 0], [2, 2]]), np.array([1, 3])],
    "take clipped": lambda x: frit.take(x, np.array([-5, 1, 9]), axis=1, mode="clip"),
    "take filled": lambda x: frit.take(x, np.array([1, 9]), axis=1, mode="fill", fill_value=0),
    "set repeated": lambda x: assigned(x, np.array([1, 0, 1]), 2 * x),
    "add at": combined_at(frit.add),
    "multiply at": combined_at(frit.multiply),
    "minimum at": combined_at(frit.minimum),
    "maximum at": combined_at(frit.maximum),
    "where": lambda x: frit.where(x > 0, x, x[0] * 2),
    "clip": lambda x: frit.clip(x, -0.5, 0.5),
    "sum": lambda x: x.sum(axis=0),
    "mean": lambda x: x.mean(axis=1, keepdims=True) * x.mean(),
    "std": lambda x: x.std(axis=1),
    "prod": lambda x: x.prod(axis=0) * x[:, 1:].prod(),
    "max and min": lambda x: x.max(axis=0) * x.min(),
    "logsumexp": lambda x: special.logsumexp(x, axis=1),
    "cumsum": lambda x: frit.cumsum(x, axis=1) + frit.cumprod(x, axis=0),
    "small product": lambda x: x @ x.T,
    "library product": lambda x: (frit.tile(x, (12, 10)) @ frit.tile(x, (11, 10)).T)[:2] / 40,
}


@pytest.mark.parametrize("name", STRUCTURAL)
def test_structural_operations(name):
    check_gradient(lambda x: frit.sin(STRUCTURAL[name](x)), sample(3, 4))


def test_many_small_slices():
    x = sample(200)
    found = frit.grad(lambda x: sum(x[i] * x[i + 1] for i in range(9)))(x)
    expected = np.zeros(200)
    expected[:9] += x[1:10]
    expected[1:10] += x[:9]
    np.testing.assert_allclose(np.asarray(found), expected, rtol=1e-15)


def test_a_network_agrees_with_jax():
    jax = pytest.importorskip("jax")

    def loss(xp, layers, x):
        for layer in layers:
            x = xp.tanh(x @ layer["w"] + layer["b"])
        return xp.mean(xp.log(xp.sum(xp.exp(x), axis=1)) - x.max(axis=1))

    sizes = [(30, 40), (40, 5)]
    layers = [{"b": np.float32(sample(n)), "w": np.float32(sample(m, n) / 4)} for m, n in sizes]
    x = np.float32(sample(50, 30, seed=3))
    found = frit.jit(frit.grad(lambda *args: loss(frit, *args)))(layers, x)
    expected = jax.jit(jax.grad(lambda *args: loss(jax.numpy, *args)))(layers, x)
    for ours, theirs in zip(frit.tree_leaves(found), jax.tree.leaves(expected), strict=True):
        assert ours.dtype == np.float32
        np.testing.assert_allclose(np.asarray(ours), theirs, atol=1e-6)


@pytest.mark.usefixtures("engine")
class TestAwkwardPoints:
    def test_the_branch_not_taken_contributes_nothing(self):
        def root(x):
            return frit.where(x > 0, frit.sqrt(x), 0)

        def selu(x):
            return 1.05 * frit.where(x > 0, x, 1.67 * frit.exp(x) - 1.67)

        assert float(frit.grad(root)(-4.0)) == 0
        assert float(frit.grad(frit.grad(root))(-4.0)) == 0
        assert frit.grad(selu)(np.float32(100)).item() == np.float32(1.05)
        assert float(frit.grad(frit.grad(selu))(np.float32(100))) == 0

    def test_zero(self):
        assert float(frit.grad(frit.abs)(0.0)) == 0
        assert float(frit.grad(frit.grad(frit.abs))(0.0)) == 0
        assert float(frit.grad(lambda x: frit.sqrt(x) ** 2)(0.0)) == 1
        assert float(frit.grad(frit.hypot)(0.0, 0.0)) == 0
        assert frit.grad(lambda x: frit.linalg.norm(x) ** 2)(np.zeros(2)).tolist() == [0, 0]
        assert [float(g) for g in frit.grad(frit.power, (0, 1))(0.0, 2.0)] == [0, 0]
        assert float(frit.grad(frit.power)(0.0, 0.0)) == 0

    def test_ties_share_equally(self):
        assert frit.grad(frit.max)(np.array([3.0, 1, 3, 3, 3])).tolist() == [
            0.25,
            0,
            0.25,
            0.25,
            0.25,
        ]
        assert [float(g) for g in frit.grad(frit.maximum, (0, 1))(2.0, 2.0)] == [0.5, 0.5]

    def test_a_product_with_zeros(self):
        assert frit.grad(frit.prod)(np.array([2.0, 0, 3])).tolist() == [0, 6, 0]
        second = frit.grad(lambda x: frit.grad(frit.prod)(x)[0])(np.array([0.0, 0, 3]))
        assert second.tolist() == [0, 3, 0]

    def test_a_failed_check_reaches_the_gradient(self):
        gradient = frit.jit(frit.grad(lambda x, i: x[i].sum()))(sample(3), np.array([7]))
        with pytest.raises(IndexError):
            gradient.tolist()


@dataclasses.dataclass(frozen=True)
class Parameters:
    scale: object
    extras: dict
    name: str = "model"


def test_the_gradient_is_a_tree_like_the_argument():
    def f(p):
        return (p.scale * p.extras["x"]).sum()

    x = np.float32([1, 2])
    gradient = frit.grad(f)(Parameters(3.0, {"x": x, "unused": [np.ones(2), None]}))
    assert (gradient.name, float(gradient.scale)) == ("model", 3)
    assert gradient.extras["x"].tolist() == [3, 3]
    assert gradient.extras["x"].dtype == np.float32
    assert gradient.extras["unused"][0].tolist() == [0, 0]
    assert gradient.extras["unused"][1] is None


def test_argnums_aux_and_keywords():
    def f(x, y, *, power):
        return x * y**power, {"sum": x + y}

    (value, aux), (dy, dx) = frit.value_and_grad(f, (-1, 0), has_aux=True)(2.0, 3.0, power=2)
    assert [float(each) for each in (value, aux["sum"], dx, dy)] == [18, 5, 9, 12]
    outer = frit.grad(lambda x: frit.grad(f, has_aux=True)(x * x, 3.0, power=2)[1]["sum"])
    assert float(outer(2.0)) == 4


def test_nested_gradients_keep_their_variables_apart():
    assert float(frit.grad(lambda x: x * frit.grad(lambda y: x + y)(x))(5.0)) == 1
    assert float(frit.grad(lambda x: x * frit.grad(lambda y: x * y)(x))(5.0)) == 10


def test_stop_gradient():
    value, slope = frit.value_and_grad(lambda x: x * frit.stop_gradient({"a": x * x})["a"])(3.0)
    assert (float(value), float(slope)) == (27, 9)


def test_python_may_branch_on_values_outside_jit():
    def power_past_ten(a):
        c = 1.0
        while c < 10:
            c = c * a
        return c

    assert float(frit.grad(power_past_ten)(2.0)) == 32
    assert float(frit.grad(frit.grad(power_past_ten))(2.0)) == 48
    assert frit.grad(lambda x: x[x > 0].sum())(np.array([1.0, -1])).tolist() == [1, 0]


def test_a_derivative_is_not_lost_in_silence(capsys):
    x = np.array([2.0, 1.0])
    for through_numpy in np.asarray, scipy.special.j0, np.poly:
        with pytest.raises(frit.TracerError, match="stop_gradient"):
            frit.grad(lambda x, f=through_numpy: f(2 * x).sum())(x)
    with pytest.raises(frit.TracerError, match="no derivative"):
        frit.grad(lambda x: math.sin(x))(1.0)

    def smallest(x):
        print(x, np.asarray(x > 1), x[0].item())
        return x[np.argmin(np.asarray(frit.stop_gradient(x)))]

    assert frit.grad(smallest)(x).tolist() == [0, 1]
    assert capsys.readouterr().out == "[2. 1.] [ True False] 2.0\n"


def test_an_update_of_the_argument_reaches_the_caller():
    def f(x):
        x[0] = 0
        return (x * x).sum()

    x = frit.asarray([1.0, 2.0])
    assert frit.grad(f)(x).tolist() == [0, 4]
    assert x.tolist() == [0, 2]


def test_a_constant_function_and_an_empty_argument():
    assert frit.grad(lambda x: 1.0)(np.ones(2)).tolist() == [0, 0]
    assert frit.grad(lambda x: frit.exp(x).sum())(np.ones((0, 3))).shape == (0, 3)


def test_a_gradient_function_has_metadata_and_pickles():
    slope = pickle.loads(pickle.dumps(frit.grad(frit.sin)))
    assert float(slope(1.0)) == pytest.approx(math.cos(1))
    assert frit.grad(assigned).__name__ == "assigned"
    assert repr(frit.jit(frit.grad(assigned))) == "jit(grad(assigned))"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: frit.grad(frit.sin)(np.ones(3)), r"returns float64\[3\].*Sum the result"),
        (lambda: frit.grad(lambda x: x > 0)(1.0), r"returns bool\[\]"),
        (lambda: frit.grad(lambda x: (x, x))(1.0), "returns 2 arrays.*has_aux"),
        (lambda: frit.grad(lambda x: None)(1.0), "returns 0 arrays"),
        (lambda: frit.grad(frit.sin)(1), r"args\[0\] is int64\[\].*1\.0"),
        (lambda: frit.grad(frit.sin)({"n": [np.arange(2)]}), r"args\[0\]\['n'\]\[0\] is int64"),
        (lambda: frit.grad(frit.sin, argnums=1)(1.0), "argnums is 1, but the call has 1"),
        (lambda: frit.grad(frit.sin, has_aux=True)(1.0), "must return a pair"),
        (lambda: frit.grad(3), "expected a function"),
    ],
)
def test_errors(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_allow_int_gives_zeros_for_integers():
    gradient = frit.grad(lambda p: p[0] * p[1] + p[1], allow_int=True)((1.5, np.int32(2)))
    assert [(each.item(), each.dtype) for each in gradient] == [(2, frit.float64), (0, frit.int32)]
