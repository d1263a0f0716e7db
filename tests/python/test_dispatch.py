"""NumPy's functions, called on frit arrays."""

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose

import frit

HOST = np.array([[3.0, 1.0, 2.0], [0.5, 4.0, 6.0]])

OWN = {
    "sum": lambda x: np.sum(x, axis=0),
    "exp": np.exp,
    "array - x": lambda x: HOST[0] - x,
    "scalar * x": lambda x: np.float32(2) * x,
    "array < x": lambda x: HOST[0] < x,
    "array @ x": lambda x: HOST.T @ x,
    "concatenate": lambda x: np.concatenate([x, HOST]),
    "where": lambda x: np.where(x > 2, x, 0),
    "add.reduce": np.add.reduce,
    "add.accumulate": lambda x: np.add.accumulate(x, 1),
    "subtract.outer": lambda x: np.subtract.outer(x[0], x),
    "zeros_like": np.zeros_like,
    "flag": lambda x: np.sum(x, keepdims=1),
    "subok": lambda x: np.copy(x, subok=True),
    "erf": scipy.special.erf,
}
ON_HOST = {
    "function": np.sort_complex,
    "unique": lambda x: np.unique(x, return_counts=True)[1],
    "ufunc": np.spacing,
    "option": lambda x: np.pad(x, 1, lambda row, *_: None),
    "type of an option": lambda x: np.convolve(x[0], x[1], 2),
    "ufunc method": lambda x: np.add.reduceat(x, [0, 1]),
    "ufunc option": lambda x: np.add(x, 1, signature="dd->d"),
    "submodule": lambda x: np.fft.irfft(x),
}


@pytest.mark.parametrize("call", [*OWN.values(), *ON_HOST.values()], ids=[*OWN, *ON_HOST])
def test_results_are_frit_arrays_with_numpys_values(call):
    result = call(frit.asarray(HOST))
    assert isinstance(result, frit.Array)
    assert_allclose(np.asarray(result), call(HOST), rtol=1e-14, strict=True)


@pytest.mark.parametrize("call", OWN.values(), ids=OWN)
def test_frits_own_functions_stay_lazy(call):
    frit.set_engine("reference")  # Under "auto", such small work is done at the call.
    x = frit.asarray(HOST) * 1.5
    launches = frit.stats()["launches"]
    call(x)
    assert frit.stats()["launches"] == launches


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, x: xp.polymul(x[0], x[1]),
        lambda xp, x: xp.hanning(3),
        lambda xp, x: xp.fft.fft(x),
        lambda xp, x: xp.fft.fftfreq(4),
        lambda xp, x: xp.r_["0,2", x[0], x[1]],
        lambda xp, x: xp.spacing(x),
        lambda xp, x: xp.linalg.tensorinv(x[:, :2], 1),
    ],
)
def test_frit_borrows_the_names_that_it_lacks(call):
    result = call(frit, frit.asarray(HOST))
    assert isinstance(result, frit.Array)
    assert_allclose(np.asarray(result), call(np, HOST), rtol=1e-14, strict=True)


def test_a_borrowed_function_that_returns_its_argument():
    x = frit.ones(2)
    assert frit.require(x) is x


def test_numpys_assertions():
    frit.testing.assert_equal(frit.arange(2), [0, 1])
    with pytest.raises(AssertionError, match="Mismatched elements: 1 / 2"):
        frit.testing.assert_equal(frit.arange(2), [0, 2])


def test_only_numpys_public_names_are_borrowed():
    for name in ("no_such_name", "show_config", "_NoValue"):
        with pytest.raises(AttributeError, match="module 'frit' has no"):
            getattr(frit, name)


def test_samplers_without_a_key_follow_numpys_global_state():
    def draw(xp):
        xp.random.seed(3)
        rows = xp.arange(8).reshape(4, 2)
        xp.random.shuffle(rows)
        draws = [xp.random.rand(2), xp.random.normal(1, 2, 3), xp.random.uniform(size=2)]
        return [rows, *draws, xp.random.randint(9, size=3), xp.random.choice(rows[0], 5)]

    for found, expected in zip(draw(frit), draw(np), strict=True):
        assert isinstance(found, frit.Array)
        assert found.tolist() == expected.tolist()
    with pytest.raises(frit.TracerError, match="without a key"):
        frit.jit(lambda x: x + frit.random.normal(size=2))(1.0)


def test_results_that_frit_cannot_hold_stay_numpy_arrays():
    x = frit.asarray(HOST)
    assert_allclose(np.fft.fft(x), np.fft.fft(HOST))
    assert_allclose(np.array([1j]) * x, 1j * HOST)


def test_a_numpy_array_is_updated_in_place():
    alias = host = np.ones(3)
    host += frit.arange(3)
    assert host is alias
    assert host.tolist() == [1, 2, 3]


def test_writes_by_numpy_reach_the_frit_array():
    x = frit.zeros((3, 3))
    np.fill_diagonal(x, 1)
    np.putmask(x[0], [False, True, False], 5)
    np.add.at(x, ([2, 2], [0, 0]), 1)
    np.negative.at(x, (2, 2))
    assert np.nextafter(x[1], x[1], out=x[1]).base is x
    assert np.multiply(x, 2, out=x) is x
    assert x.tolist() == [[2, 10, 0], [0, 2, 0], [4, 0, -2]]


def test_a_mask_is_not_lost():
    masked = np.ma.array([1.0, 2.0], mask=[True, False])
    assert (frit.ones(2) + masked).mask.tolist() == [True, False]


def test_another_librarys_array_gets_its_turn():
    class Other:
        def __array_ufunc__(self, *_, **__):
            return "ufunc"

        def __array_function__(self, *_):
            return "function"

        def __radd__(self, _):
            return "operator"

    x = frit.ones(2)
    assert (np.add(x, Other()), np.dot(x, Other()), x + Other()) == (
        "ufunc",
        "function",
        "operator",
    )


def test_ufunc_options():
    x, out = frit.arange(3), frit.full(3, -1.0)
    assert frit.divide(6, x, out=out, where=x != 0) is out
    assert out.tolist() == [-1, 6, 3]
    assert frit.add(x, x, dtype=frit.int8).dtype == frit.int8
    with pytest.raises(TypeError, match="cannot be written"):
        frit.sqrt(x, x)


@pytest.mark.parametrize("call", [np.roots, lambda x: np.poly(x)[1]])
def test_a_derivative_is_not_lost_on_the_host(call):
    with pytest.raises(frit.TracerError, match="no derivative"):
        frit.grad(call)(HOST[0])


def test_positions_and_constants_may_come_from_the_host_while_tracing():
    assert frit.grad(lambda x: x[np.argsort(x)[0]])(HOST[0]).tolist() == [0, 1, 0]
    captured = frit.asarray(HOST[0])
    scaled = frit.jit(frit.grad(lambda x: x * np.median(captured)))
    assert float(scaled(1.0)) == 2
    captured[1] = 9
    assert float(scaled(1.0)) == 3


@pytest.mark.parametrize(
    "call",
    [
        lambda x: np.where(x > 2, "high", "low"),
        lambda x: np.where(x > 2, 1, None),
        lambda x: np.select([x > 2], [["a", "b", "c"]], "z"),
        lambda x: np.zeros_like(x, dtype=object),
        lambda x: np.sum(x, 0, np.longdouble),
        lambda x: np.concatenate([x, np.array([["a"] * 3])]),
        lambda x: np.add(x, 1, dtype=np.longdouble),
    ],
)
def test_numpy_gets_the_calls_with_a_dtype_that_frit_lacks(call):
    np.testing.assert_array_equal(call(frit.asarray(HOST)), call(HOST), strict=True)


def test_frits_errors_are_not_retried_in_numpy():
    # NumPy would drop the imaginary part, with a warning.
    with pytest.raises(TypeError, match="imaginary"):
        np.sum(frit.asarray([1j]), dtype=float)


@pytest.mark.parametrize(
    ("call", "start"),
    [
        (lambda x: frit.polymul(x, x), "polymul: NumPy runs this on a host copy, so"),
        (np.poly, "poly: NumPy runs"),
        (np.spacing, "spacing: NumPy runs"),
        (lambda x: frit.add.reduceat(x, [0]), "add.reduceat: NumPy runs"),
        (lambda x: np.sum(x, dtype=np.longdouble), "sum: .* frit lacks an option or a dtype"),
    ],
)
def test_a_function_that_only_numpy_runs_names_itself_under_jit(call, start):
    with pytest.raises(frit.TracerError, match=f"^{start}"):
        frit.jit(call)(HOST[0])


def test_an_integer_that_numpy_needs_becomes_static():
    assert frit.jit(lambda n: frit.hanning(n))(3).tolist() == [0, 1, 0]
