"""Functions of NumPy's and JAX's that are put together from others, plain and traced."""

import math

import numpy as np
import pytest
import scipy.stats

import frit

RNG = np.random.default_rng(0)
X, A = RNG.normal(size=40), RNG.normal(size=(40, 3))


def steep(x, k=2):
    if x > 0:
        return math.exp(x) * k
    return x * x


CALLS = {
    "isreal": lambda xp, x, a: (xp.isreal(x + 1j * (x > 0)), xp.iscomplex(x), xp.isrealobj([x])),
    "iscomplexobj": lambda xp, x, a: x * (2 if xp.iscomplexobj(x * 1j) else 3),
    "vectorize": lambda xp, x, a: xp.vectorize(steep)(a, k=x[:, None]),
    "signature": lambda xp, x, a: xp.vectorize(xp.dot, signature="(n),(n)->()")(a, x[:3]),
    "piecewise": lambda xp, x, a: xp.piecewise(x, [x < -1, x > 0], [5.0, xp.sqrt, lambda v: -v]),
    "polyfit": lambda xp, x, a: xp.polyfit(x, a, 3, w=abs(x) + 1, cov=True),
    "line": lambda xp, x, a: xp.polyfit(x, a[:, 0], 1),
    "histogramdd": lambda xp, x, a: xp.histogramdd(a, (2, 3, [-1, 0, 2]), weights=x)[0],
    "density": lambda xp, x, a: xp.histogramdd(a.round(), 3, [(-2, 2)] * 3, density=True)[0],
    "windows": lambda xp, x, a: [
        x * f(len(x)) for f in (xp.bartlett, xp.blackman, xp.hamming, xp.hanning)
    ],
    "kaiser": lambda xp, x, a: (xp.kaiser(8, 10 * x[0]), xp.log(xp.i0(30 * x))),
    "multi_dot": lambda xp, x, a: xp.linalg.multi_dot([x, a, a.T, a, x[:3]]),
}


@pytest.mark.parametrize("name", CALLS)
def test_it_gives_numpys_values_and_their_slopes(name):
    def own(x, a):
        return CALLS[name](frit, x, a)

    def loss(x, xp=frit):
        return sum(xp.sum(xp.sin(y * 1.0)) for y in frit.tree_leaves(CALLS[name](xp, x, A)))

    expected = frit.tree_leaves(CALLS[name](np, X, A))
    for f in own, frit.jit(own):
        found = frit.tree_leaves(f(frit.array(X), frit.array(A)))
        for one, other in zip(found, expected, strict=True):
            np.testing.assert_allclose(one, other, 1e-11, 1e-14)
    step = 1e-7 * np.cos(np.arange(40))
    change = (loss(X + step, np) - loss(X - step, np)) / 2
    for f in frit.grad(loss), frit.jit(frit.grad(loss)):
        assert f(X) @ step == pytest.approx(change, 1e-4, 1e-13)


def test_an_update_with_at_gives_a_new_array():
    def f(x):
        at = x.at[frit.array([0, 2, 0])]
        return [x.at[1:].set(7), at.add(1), at.multiply(2), at.min(2), at.max(2), at.divide(2)]

    x = frit.array([1.0, 2, 3])
    expected = [[1, 7, 7], [3, 2, 4], [4, 2, 6], [1, 2, 2], [2, 2, 3], [0.25, 2, 1.5]]
    for g in f, frit.jit(f):
        assert frit.stack(g(x)).tolist() == expected
    assert x.tolist() == [1, 2, 3]
    assert frit.grad(lambda x: x.at[0].set(x[1] ** 2).sum())(x).tolist() == [0, 5, 1]


def test_top_k_and_segment_sum():
    x = frit.array([[1.0, 5, 3, 5], [9, 8, 7, 6]])
    assert [y.tolist() for y in frit.top_k(x, 2)] == [[[5, 5], [9, 8]], [[1, 3], [0, 1]]]
    assert frit.grad(lambda x: frit.top_k(x, 1)[0].sum())(x[0]).tolist() == [0, 1, 0, 0]
    assert frit.segment_sum(x.T, [2, 0, 2, -1], 3).tolist() == [[5, 8], [0, 0], [4, 16]]
    with pytest.raises(ValueError, match="k is 5"):
        frit.top_k(x, 5)


def test_a_size_makes_a_length_static():
    def f(x):
        counted = frit.unique(x, True, True, True, size=4, fill_value=9)
        return [frit.flatnonzero(x, size=4, fill_value=-1), frit.argwhere(x, size=1), *counted]

    found = frit.vmap(f)(frit.array([[0, 3, 0, 1, 3]]))
    assert [x[0].tolist() for x in found] == [
        *([1, 3, 4, -1], [[1]]),
        *([0, 1, 3, 9], [0, 3, 1, 0], [0, 2, 0, 1, 2], [2, 1, 2, 0]),
    ]
    rows = frit.unique([[2, 1], [0, 5], [2, 1]], axis=0, size=3, fill_value=[7, 8])
    assert rows.tolist() == [[0, 5], [2, 1], [7, 8]]


def test_spellings_that_numpy_takes():
    x = frit.ndarray((2, 3), "int32")
    assert (type(x), x.shape, x.dtype) == (frit.Array, (2, 3), "int32")
    memory = bytearray(4)
    frit.ndarray(2, "uint8", memory, 1)[:] = 7
    assert list(memory) == [0, 7, 7, 0]
    assert frit.arange(3, like=x).tolist() == frit.array([0, 1, 2], like=x).tolist()
    with pytest.raises(TypeError, match="like"):
        frit.zeros(3, like=[])
    key = frit.random.key(0)
    assert frit.random.normal(key, dtype=None) == frit.random.normal(key)
    assert frit.random.randint(key, (), 0, 9, dtype=None).dtype == "int64"
    assert x.view(frit.ndarray).base is x
    assert frit.einsum("ij->ji", x + 1, order="C").flags.c_contiguous

    class Grid:
        def __array__(self, dtype=None, copy=None):
            return frit.arange(3)

    assert frit.sum(Grid()) == 3


LAWS = {
    "f": ((5, 9), scipy.stats.f(5, 9)),
    "noncentral_chisquare": ((0.5, 3), scipy.stats.ncx2(0.5, 3)),
    "noncentral_f": ((3, 8, 2), scipy.stats.ncf(3, 8, 2)),
    "pareto": ((2.5,), scipy.stats.lomax(2.5)),
    "power": ((0.3,), scipy.stats.powerlaw(0.3)),
    "weibull": ((1.7,), scipy.stats.weibull_min(1.7)),
    "rayleigh": ((2,), scipy.stats.rayleigh(scale=2)),
    "triangular": ((1, 2, 5), scipy.stats.triang(0.25, 1, 4)),
    "wald": ((2, 3), scipy.stats.invgauss(2 / 3, scale=3)),
    "vonmises": ((0, 2.5), scipy.stats.vonmises(2.5)),
    "negative_binomial": ((3.5, 0.3), scipy.stats.nbinom(3.5, 0.3)),
    "logseries": ((0.9,), scipy.stats.logser(0.9)),
    "zipf": ((2.2,), scipy.stats.zipf(2.2)),
    "hypergeometric": ((30, 70, 45), scipy.stats.hypergeom(100, 30, 45)),
}


@pytest.mark.parametrize("name", LAWS)
def test_a_generator_draws_from_the_law(name):
    parameters, law = LAWS[name]

    def draw(rng, first, size=20_000):
        return getattr(rng, name)(first, *parameters[1:], size=size)

    draws = np.asarray(draw(frit.random.default_rng(1), parameters[0]))
    cuts = law.ppf(np.linspace(0.02, 0.98, 25))
    np.testing.assert_allclose((draws[:, None] <= cuts).mean(0), law.cdf(cuts), atol=0.012)
    traced = frit.jit(draw)(frit.random.default_rng(1), frit.array(parameters[0]))
    np.testing.assert_array_equal(traced, draws)
    assert draw(frit.random.default_rng(1), parameters[0], None).shape == ()
    if name not in ("triangular", "vonmises"):
        with pytest.raises(ValueError, match=r"must|needs"):
            draw(frit.random.default_rng(1), -1, 3).tolist()


def test_vectors_from_a_generator():
    rng = frit.random.Generator(np.random.PCG64(0))
    covariance = np.array([[2, 1, 2], [1, 3, 1], [2, 1, 2.0]])
    draws = rng.multivariate_normal([1, 2, 3], covariance, 100_000)
    np.testing.assert_allclose(draws.mean(0), [1, 2, 3], atol=0.02)
    np.testing.assert_allclose(frit.cov(draws.T), covariance, atol=0.04)
    with pytest.raises(ValueError, match="semidefinite"):
        rng.multivariate_normal([0, 0], [[1, 2], [2, 1]], check_valid="raise")
    counts = rng.multivariate_hypergeometric([10, 0, 30], 8, 5000)
    assert (counts.sum(1) == 8).all()
    np.testing.assert_allclose(counts.mean(0), [2, 0, 6], atol=0.06)
    assert len(rng.bytes(5)) == 5
    assert rng.gamma([0, 1.0])[0] == 0
