import numpy as np
import pytest
import scipy.linalg
from derivatives import check_gradient, sample

import frit
from frit import linalg


def matrices(*shape, is_complex=False):
    return sample(*shape) + (1j * sample(*shape, seed=1) if is_complex else 0)


def assert_close(found, expected, tolerance=1e-11):
    np.testing.assert_allclose(
        np.asarray(found), expected, 0, tolerance * np.abs(expected).max(initial=0), strict=True
    )


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("n", [1, 4, 30])
def test_factors_and_their_solves(n, is_complex, engine):
    a, b = matrices(n, n, is_complex=is_complex), sample(n, 2, seed=2)
    factors = linalg.lu_factor(a)
    for found, expected in zip(factors, scipy.linalg.lu_factor(a), strict=True):
        assert_close(found, expected)
    for trans, matrix in enumerate([a, a.T, a.T.conj()]):
        assert_close(linalg.lu_solve(factors, b, trans), np.linalg.solve(matrix, b))
    assert_close(
        linalg.lu_solve(linalg.lu_factor(np.stack([a, a[::-1]])), b[:, 0])[1],
        np.linalg.solve(a[::-1], b[:, 0]),
    )
    positive = a @ a.T.conj() + np.eye(n)
    for lower in False, True:
        assert_close(
            frit.jit(linalg.cho_solve)(linalg.cho_factor(positive, lower), b[:, 0]),
            np.linalg.solve(positive, b[:, 0]),
        )
        assert_close(
            linalg.cho_solve(scipy.linalg.cho_factor(positive, lower), b),
            np.linalg.solve(positive, b),
        )


@pytest.mark.parametrize("sides", [(1, 1), (0, 2), (3, 0), (2, 3), (0, 0), (4, 4)])
def test_solve_banded(sides, engine):
    for n, is_complex in (12, False), (3, True):
        bands, b = matrices(sum(sides) + 1, n, is_complex=is_complex), sample(n, 2, seed=2)
        assert_close(
            linalg.solve_banded(sides, bands, b), scipy.linalg.solve_banded(sides, bands, b)
        )
    with pytest.raises(np.linalg.LinAlgError):
        linalg.solve_banded(sides, 0 * bands, b[:, 0])


def test_expm():
    batch = matrices(4, 5, 5) * np.r_[0, 0.01, 1, 30][:, None, None]
    for found, a in zip(linalg.expm(batch), batch, strict=True):
        assert_close(found, scipy.linalg.expm(a))
    for a in (
        np.array([[1, 1e8], [0, -1]]),
        np.array([[-49.0, 24], [-64, 31]]),
        9 * matrices(3, 3, is_complex=True),
    ):
        assert_close(linalg.expm(a), scipy.linalg.expm(a))
    assert_close(
        linalg.expm(batch[2].astype(np.float32)),
        scipy.linalg.expm(batch[2].astype(np.float32)),
        1e-5,
    )
    assert np.isnan(linalg.expm([[[np.nan]], [[0]]])).ravel().tolist() == [True, False]


def test_sqrtm():
    thin = sample(5, 2)
    for a in (
        matrices(5, 5) + 3 * np.eye(5),
        np.array([[4.0, 1], [0, 4]]),
        np.array([[0.0, -1], [1, 0]]),
        np.diag([1e-12, 1e6]),
        matrices(4, 4, is_complex=True),
        np.array([[-4, 1], [0, 9 + 0j]]),
    ):
        assert_close(linalg.sqrtm(a), scipy.linalg.sqrtm(a))
    for a in thin @ thin.T, np.zeros((2, 2)), thin @ thin.T @ (np.eye(5) + 0.1):
        root = linalg.sqrtm(a)
        assert_close(root @ root, a, 1e-9)
    for a in [[-1.0]], [[0.0, 1], [0, 0]]:
        with pytest.raises(np.linalg.LinAlgError):
            linalg.sqrtm(a)
    np.testing.assert_allclose(linalg.sqrtm([[[-1.0]], [[4]]], check=False).ravel(), [np.nan, 2])


def test_block_diag_and_toeplitz():
    blocks = sample(2, 3), [1, 2], 5, np.ones((1, 0))
    assert_close(linalg.block_diag(*blocks), scipy.linalg.block_diag(*blocks))
    for arguments in (matrices(4, is_complex=True),), ([1, 2, 3], [9, 4]):
        assert_close(linalg.toeplitz(*arguments), scipy.linalg.toeplitz(*arguments))


@pytest.mark.parametrize(
    "f",
    [
        lambda a: linalg.lu_factor(a)[0],
        lambda a: abs(linalg.lu_solve(linalg.lu_factor(a + 1j * a.T), a[0])),
        lambda a: linalg.expm(4 * a),
        lambda a: linalg.sqrtm(a + 3 * frit.eye(3)),
        lambda a: linalg.solve_banded((1, 1), a, a[0]),
    ],
)
def test_gradients(f):
    check_gradient(f, sample(3, 3), order=1)


def test_derivatives_where_the_iterations_end_at_once():
    change = sample(3, 3)
    assert_close(frit.jvp(linalg.sqrtm, (np.eye(3),), (change,))[1], change / 2)
    assert_close(frit.jvp(linalg.expm, (np.zeros((3, 3)),), (change,))[1], change)
