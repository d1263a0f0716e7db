"""cuBLAS and cuSOLVER through frit.linalg, in both precisions, against float64 NumPy.

The shapes choose between the single, the batched and the looped calls. None is small enough to be
inlined into a kernel.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import frit
from frit import linalg

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])
SQUARES = [(40, 40), (3, 24, 24), (2, 260, 260)]


def normals(shape, dtype, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def positive_definite(shape, dtype):
    x = normals(shape, dtype)
    return x @ x.mT / shape[-1] + np.eye(shape[-1], dtype=dtype)


def assert_close(actual, expected):
    """To a thousand roundings of the largest element, which TF32 would miss."""
    actual = np.asarray(actual)
    assert actual.shape == np.shape(expected)
    assert_allclose(actual, expected, 0, 1000 * np.finfo(actual.dtype).eps * np.abs(expected).max())


def assert_orthonormal(columns):
    products = columns.mT @ columns
    assert_close(products, np.broadcast_to(np.eye(columns.shape[-1]), products.shape))


def test_products(gpu, dtype):
    def products(x, y, batch):
        return x @ y, y.T @ x.T, x[::-1, ::2] @ y[::2], batch @ y, batch @ batch[::-1].mT

    shapes = [(130, 200), (200, 150), (3, 140, 200)]
    operands = [normals(shape, dtype, seed) for seed, shape in enumerate(shapes)]
    results = frit.jit(products)(*(frit.asarray(x, device=gpu) for x in operands))
    expected = products(*(x.astype(np.float64) for x in operands))
    for result, wanted in zip(results, expected, strict=True):
        assert result.device == gpu
        assert_close(result, wanted)


@pytest.mark.parametrize("side", [130, 1030])
def test_a_gram_matrix_is_exactly_symmetric(gpu, dtype, side):
    host = normals((side, 100), dtype)
    x = frit.asarray(host, device=gpu)
    gram = np.asarray(x @ x.T)
    assert_array_equal(gram, gram.T)
    assert_close(gram, host.astype(np.float64) @ host.T)


@pytest.mark.parametrize("shape", SQUARES)
def test_square_systems(gpu, dtype, shape):
    a = positive_definite(shape, dtype)
    # Its rows are out of order, so the factorisation has to pivot.
    general = np.roll(a + np.triu(a, 1) / 2, 1, axis=-2)
    b = normals((*shape[:-1], 3), dtype, 1)

    @frit.jit
    def solutions(a, general, b):
        lower = linalg.cholesky(a)
        triangular = linalg.solve_triangular(lower, b, lower=True)
        return lower, triangular, linalg.solve(general, b), *linalg.slogdet(general)

    results = solutions(*(frit.asarray(x, device=gpu) for x in (a, general, b)))
    lower, general = np.linalg.cholesky(a.astype(np.float64)), general.astype(np.float64)
    solved = np.linalg.solve(lower, b), np.linalg.solve(general, b)
    for result, wanted in zip(results, [lower, *solved, *np.linalg.slogdet(general)], strict=True):
        assert_close(result, wanted)


@pytest.mark.parametrize("shape", [(40, 40), (3, 24, 24), (3, 40, 40)])
def test_symmetric_eigenvalues(gpu, dtype, shape):
    a = positive_definite(shape, dtype)
    values, vectors = map(np.asarray, linalg.eigh(frit.asarray(np.tril(a), device=gpu)))
    assert_close(values, np.linalg.eigvalsh(a.astype(np.float64)))
    assert_close(vectors * values[..., None, :] @ vectors.mT, a)
    assert_orthonormal(vectors)


@pytest.mark.parametrize("shape", [(50, 35), (10, 20), (3, 12, 20), (5, 35, 50)])
def test_singular_values_and_qr(gpu, dtype, shape):
    a = normals(shape, dtype)
    count = min(shape[-2:])
    factor = frit.jit(lambda a: (*linalg.svd(a), linalg.svdvals(a), *linalg.qr(a, mode="complete")))
    u, values, vh, values_alone, q, r = map(np.asarray, factor(frit.asarray(a, device=gpu)))
    for each in (values, values_alone):
        assert_close(each, np.linalg.svdvals(a.astype(np.float64)))
    assert_close(u[..., :count] * values[..., None, :] @ vh[..., :count, :], a)
    assert_close(q @ r, a)
    assert_array_equal(r, np.triu(r))
    for basis in (u, vh, q):
        assert_orthonormal(basis)


def test_a_batch_of_singular_and_badly_scaled_matrices(gpu, dtype):
    a = normals((5, 40, 34), dtype)
    a[0] = 0
    a[1] = a[1, :, :2] @ a[1, :2]
    a[2] *= np.logspace(0, -20, 34, dtype=dtype)
    scales = np.array([1, 1, 1, np.finfo(dtype).max / 1e3, np.finfo(dtype).tiny * 1e9], dtype)
    scaled = frit.asarray(a * scales[:, None, None], device=gpu)
    u, values, vh = map(np.asarray, linalg.svd(scaled, full_matrices=False))
    q, r = map(np.asarray, linalg.qr(scaled))
    for i, scale in enumerate(scales):
        assert_close(values[i] / scale, np.linalg.svdvals(a[i].astype(np.float64)))
        assert_close(u[i] * (values[i] / scale) @ vh[i], a[i])
        assert_close(q[i] @ (r[i] / scale), a[i])
    for basis in (u, vh, q):
        assert_orthonormal(basis)


def test_a_matrix_that_cannot_be_factored_raises(gpu, dtype):
    zeros = frit.asarray(np.zeros((40, 40), dtype), device=gpu)
    for f in (linalg.cholesky, linalg.inv, lambda a: linalg.svdvals(a + np.inf)):
        with pytest.raises(np.linalg.LinAlgError):
            f(zeros)
