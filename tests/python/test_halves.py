"""float16 and bfloat16 are stored in 16 bits and computed in float32."""

import pickle

import ml_dtypes
import numpy as np
import pytest

import frit

pytestmark = pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
X = np.random.default_rng(0).normal(size=(40, 30))


def same(found, expected):
    assert found.dtype == expected.dtype
    np.testing.assert_array_equal(np.asarray(found).astype(float), expected.astype(float))


@np.errstate(all="ignore")
def test_every_value_converts_as_numpys_does(dtype, engine):
    every = np.arange(2**16, dtype=np.uint16).view(dtype)
    same(frit.asarray(every).astype("float32"), every.astype("float32"))
    exact = np.sort(every.astype(float))
    ties = (exact[1:] + exact[:-1]) / 2
    for wide in "float32", "float64":
        near = ties.astype(wide)
        values = np.concatenate([exact, near, np.nextafter(near, 1e9), np.nextafter(near, -1e9)])
        values = np.append(values, [65519.9, 65520, 1e38, 3.4e38, -1e300]).astype(wide)
        same(frit.asarray(values).astype(dtype), values.astype(dtype))
        for value in values[::997].tolist():
            same(frit.asarray(value, dtype), np.asarray(value).astype(dtype))


def test_each_step_rounds(dtype, engine):
    def f(x):
        y = x * x + x / dtype(3)
        y[y > 1] = 2
        return np.concatenate([np.maximum(y, x)[::2], np.sort(x, 0)[[3, 1]]]).T

    x = X.astype(dtype)
    for g in f, frit.jit(f):
        same(g(frit.asarray(x)), f(x))


def test_a_reduction_rounds_once(dtype):
    x = frit.full(100_000, 100, dtype) + (frit.arange(100_000) % 2 * 2).astype(dtype)
    assert x.nbytes == 200_000
    assert (x.mean(), x.var(), x.std(keepdims=True)[0], (x / 1024).max()) == (101, 1, 1, 102 / 1024)
    a = frit.asarray(X.astype(dtype))
    same(a @ a.T, np.asarray((a.astype("float32") @ a.T.astype("float32")).astype(dtype)))


def test_promotion(dtype):
    x = frit.ones(2, dtype)
    others = 2.5, frit.ones(2, "int8"), frit.ones(2, "int16"), frit.ones(2), 1j
    assert [(x * y).dtype for y in others] == [dtype, dtype, "float32", "float64", "complex64"]
    assert (frit.ones(2, "float16") + frit.ones(2, "bfloat16")).dtype == "float32"


def test_transformations(dtype, engine):
    def f(x):
        return frit.fori_loop(0, 3, lambda _, y: frit.tanh(y) * x, x).sum()

    x = frit.asarray(X.astype(dtype))
    slopes = frit.jit(frit.vmap(frit.grad(f)))(x)
    assert slopes.dtype == dtype
    expected = frit.grad(f)(x.astype(float))
    np.testing.assert_allclose(slopes.astype(float), expected, 8 * frit.finfo(dtype).eps, 0.01)


def test_elements_text_and_storage(dtype):
    x = frit.zeros(3, dtype)
    x[1] = 1.5
    x[2] += x[1] * 2
    assert x.tolist() == [0, 1.5, 3]
    assert repr(x).endswith(f"dtype={np.dtype(dtype)})")
    same(pickle.loads(pickle.dumps(x)), np.asarray(x))


FUNCTIONS = """abs ceil cos cumsum diff exp expm1 floor gradient log1p median nanmean nanvar
nan_to_num prod ptp rint round sign sinc sqrt square tanh unique linalg.norm special.expit
special.logsumexp special.softmax special.gammaln"""


@pytest.mark.parametrize("name", FUNCTIONS.split())
def test_a_function_is_its_float32_form_rounded(dtype, name):
    module, _, name = name.rpartition(".")
    f = getattr(getattr(frit, module) if module else frit, name)
    x = frit.asarray((abs(X[0]) + 0.4).astype(dtype))
    found, expected = (f(y).astype(float) for y in (x, x.astype("float32")))
    np.testing.assert_allclose(found, expected, frit.finfo(dtype).eps, 1e-7)
