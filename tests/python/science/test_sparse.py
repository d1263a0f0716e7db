import pickle

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
from derivatives import check_gradient, sample
from same_bits import assert_same_bits

import frit
from frit.sparse import coo_array, csr_array, linalg

DENSE = np.where(sample(7, 5) > 0.2, sample(7, 5, seed=1), 0) * (np.arange(7) != 3)[:, None]
SOLVERS = ["cg", "gmres", "bicgstab"]


def assert_close(found, expected, tolerance=1e-12):
    np.testing.assert_allclose(np.asarray(found), expected, tolerance, tolerance, strict=True)


@pytest.mark.parametrize("kind", [csr_array, coo_array])
def test_every_source_gives_the_matrix(kind):
    rows, entries = scipy.sparse.csr_array(DENSE), scipy.sparse.coo_array(DENSE)
    twice = (
        np.tile(entries.data, 2)[::-1] / 2,
        (np.tile(entries.row, 2)[::-1], np.tile(entries.col, 2)[::-1]),
    )
    for source in (
        DENSE,
        rows,
        entries,
        rows.tocsc(),
        coo_array(DENSE),
        csr_array(DENSE),
        (rows.data, rows.indices, rows.indptr),
        twice,
    ):
        a = kind(source, shape=(7, 5))
        assert_close(a.toarray(), DENSE)
        assert_close(a.to_scipy().toarray(), DENSE)
    assert csr_array(twice).nnz == rows.nnz
    assert_close(kind((2, 3)) @ np.ones(3), np.zeros(2))
    assert_close(pickle.loads(pickle.dumps(kind(DENSE))).toarray(), DENSE)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex128, np.int64])
@pytest.mark.parametrize("kind", [csr_array, coo_array])
def test_products_and_sums(kind, dtype, engine):
    dense = (DENSE * (9 + 2j if dtype == np.complex128 else 9)).astype(dtype)
    a, x = kind(dense), (9 * sample(5, 37)).astype(dtype)
    for f in [
        lambda m: m @ x,
        lambda m: m @ x[:, 1],
        lambda m: x.T @ m.T,
        lambda m: m.T @ dense[:, 0] * 1j,
        lambda m: m.sum(0),
        lambda m: m.sum(),
        lambda m: m.diagonal(-1),
        lambda m: (2 * m - m / 4 + m * dense[0]) @ x,
        lambda m: frit.asarray(x).T @ m.T,
    ]:
        assert_close(f(a), np.asarray(f(dense)), 1e-4)
    assert_close(frit.jit(lambda m, v: m @ v)(a, x), dense @ x, 1e-4)


def test_threads_and_layouts_give_one_result():
    a = csr_array(scipy.sparse.random_array((3000, 2000), density=0.03, rng=0))
    x = sample(3, 2000)
    expected = np.stack([a.tocoo() @ row for row in x])
    assert_same_bits(frit.vmap(lambda row: a @ row)(x), expected)
    assert_same_bits(a @ x.T, expected.T)


@pytest.mark.parametrize("kind", [csr_array, coo_array])
def test_gradients_in_the_values_and_the_operand(kind):
    a = kind(DENSE)
    check_gradient(
        lambda data, x: frit.sin(a.with_data(data) @ x), np.asarray(a.data), sample(5, 2)
    )
    check_gradient(frit.vmap(lambda data: a.with_data(data) @ DENSE[0]), sample(2, a.nnz), order=1)


@pytest.mark.parametrize(
    "source",
    [
        ([1.0], [2], [0, 1, 1]),
        ([1.0], [-1], [0, 1, 1]),
        ([1.0], [0], [0, 1]),
        ([1.0], [0], [1, 1, 1]),
        ([1.0, 1], [0, 0], [0, 2, 1]),
        ([1.0], [0], [0, 0, 0]),
        ([1.0], [2**32], [0, 1, 1]),
        ([1.0], ([2], [0])),
        ([1.0], ([0, 1], [0])),
        ([1.0], ([0.5], [0])),
        np.ones(2),
    ],
)
def test_malformed_indices_are_refused(source):
    with pytest.raises((ValueError, TypeError)):
        csr_array(source, shape=(2, 2))


def test_traced_indices_are_checked_at_the_run():
    product = frit.jit(
        lambda columns: csr_array(([1.0], columns, [0, 1]), shape=(1, 2)) @ np.r_[3.0, 4]
    )
    assert product(np.r_[1]).tolist() == [4]
    with pytest.raises(ValueError, match="column indices"):
        product(np.r_[10**9]).tolist()


def system(name, n=60, imaginary=0):
    lower = -1 + imaginary if name == "cg" else -0.6
    return scipy.sparse.diags_array(
        [lower, np.linspace(2.3, 9, n), -1 - imaginary],
        offsets=[-1, 0, 1],
        shape=(n, n),
        dtype=None,
    ).tocsr()


@pytest.mark.parametrize("imaginary", [0, 0.4j])
@pytest.mark.parametrize("name", SOLVERS)
def test_solvers(name, imaginary):
    a, b, solve = system(name, 60, imaginary), sample(60), getattr(linalg, name)
    own, expected = csr_array(a), np.linalg.solve(a.toarray(), b)
    for operator, options in (
        (a, {}),
        (scipy.sparse.linalg.aslinearoperator(a), {}),
        (a.toarray(), {"x0": b}),
        (lambda x: own @ x, {"M": lambda r: r / a.diagonal()}),
    ):
        x, info = solve(operator, b, rtol=1e-11, **options)
        assert info == 0
        assert_close(x, expected, 1e-9)
    assert_close(solve(own, 1e-200 * b, rtol=1e-11)[0] * 1e200, expected, 1e-9)
    assert not solve(own, 0 * b, b)[0].any()


@pytest.mark.parametrize("name", SOLVERS)
def test_solvers_are_differentiated_at_the_solution(name):
    a, solve = csr_array(system(name, 4)), getattr(linalg, name)

    def f(data, b):
        own = a.with_data(data)
        return solve(lambda x: own @ x + (own.T @ x if name == "cg" else 0), b, rtol=1e-13)[0]

    check_gradient(f, np.asarray(a.data), sample(4), step=1e-4)
    b = sample(4)
    start = np.linalg.solve(a.toarray(), b)
    for jacobian in frit.jacfwd, frit.jacobian:
        assert_close(
            jacobian(lambda b: solve(a, b, start, rtol=1e-12)[0])(b),
            np.linalg.inv(a.toarray()),
            1e-9,
        )
    z = system(name, 4, 0.4j).toarray()
    assert_close(
        frit.grad(lambda b: solve(z, b, rtol=1e-12)[0][0].real)(b + 1j), np.linalg.inv(z)[0], 1e-9
    )


@pytest.mark.parametrize("name", SOLVERS)
def test_solvers_say_when_they_fail(name):
    solve, a, b = getattr(linalg, name), system(name), sample(60)
    assert solve(a, b, rtol=1e-14, maxiter=1)[1] == 1
    assert solve(np.diag([1.0, 0]), [1, 1])[1] != 0
    x, info = frit.vmap(lambda b: solve(a, b))(np.stack([b, b * np.nan]))
    assert info.tolist() == [0, -1] and np.isfinite(x[0]).all()
    with pytest.raises(ValueError, match="square"):
        solve(DENSE, b)


def test_more_of_scipys_spellings():
    dense = np.array([[4.0, 1], [0, 3]])
    a = frit.sparse.csr_array(dense)
    np.testing.assert_array_equal(sum([a, a.multiply(2)]).conjugate().toarray(), 3 * dense)
    assert (a.mean(), a.mean(0).tolist(), a.trace()) == (2, [2, 2], 7)
    assert frit.sparse.coo_array(([1.0], np.uint8([[255], [0]]))).shape == (256, 1)
    x, _ = frit.sparse.linalg.gmres(a, np.c_[[5, 3]], np.zeros(2))
    np.testing.assert_allclose(x, [1, 1])
    with pytest.raises(TypeError, match="dense"):
        a * a
