import subprocess
import sys

import numpy as np
import pytest
import scipy.linalg
from against_numpy import FLOATS, assert_same, check, sample
from numpy.linalg import LinAlgError

import frit
from frit import linalg

# Sides up to 6 are solved and factored inside kernels.
SMALL = [(1, 1), (6, 6), (2, 3, 4, 4), (300, 3, 3)]
SQUARE = [*SMALL, (2, 3, 7, 7), (70, 70), (300, 8, 8), (0, 0), (2, 0, 0), (0, 3, 3)]
RECTANGULAR = [*SQUARE, (6, 3), (3, 6), (2, 40, 1), (2, 10, 20), (0, 3), (3, 0)]


def tolerance(dtype):
    bound = 2000 * np.finfo(dtype).eps
    return {"rtol": bound, "atol": bound}


def positive_definite(shape, dtype=np.float64):
    x = sample(shape)
    return (x @ x.mT / max(shape[-1], 1) + np.eye(shape[-1])).astype(dtype)


def well_conditioned(shape, dtype=np.float64):
    """Its rows are reversed, so that it needs pivoting."""
    return (positive_definite(shape) + sample(shape, seed=1) / 50)[..., ::-1, :].astype(dtype)


def assert_orthonormal_columns(q, dtype):
    q = np.asarray(q)
    identity = np.broadcast_to(np.eye(q.shape[-1]), (q.mT @ q).shape)
    np.testing.assert_allclose(q.mT @ q, identity, **tolerance(dtype))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", SQUARE)
class TestSquare:
    def test_solve(self, shape, dtype):
        a = well_conditioned(shape, dtype)
        for right in (shape[-1:], (shape[-1], 2), (*shape[:-1], 0), (2, *shape[:-1], 3)):
            check(
                lambda xp, a, b: xp.linalg.solve(a, b), a, sample(right, dtype), **tolerance(dtype)
            )

    def test_inverse_and_determinant(self, shape, dtype):
        def results(xp, a):
            return [xp.linalg.inv(a), xp.linalg.det(a), *xp.linalg.slogdet(a)]

        check(results, well_conditioned(shape, dtype), **tolerance(dtype))

    @pytest.mark.parametrize("upper", [False, True])
    def test_cholesky_reads_one_triangle(self, shape, dtype, upper):
        a = (np.triu if upper else np.tril)(positive_definite(shape, dtype))
        check(lambda xp, a: xp.linalg.cholesky(a, upper=upper), a, **tolerance(dtype))

    @pytest.mark.parametrize("triangle", "LU")
    def test_eigh_reads_one_triangle(self, shape, dtype, triangle):
        a = sample(shape, dtype)
        lower = np.tril(a if triangle == "L" else a.mT)
        values, vectors = linalg.eigh(a, triangle)
        assert_same(
            [values, linalg.eigvalsh(a, triangle)],
            [np.linalg.eigvalsh(a, triangle)] * 2,
            **tolerance(dtype),
        )
        assert_orthonormal_columns(vectors, dtype)
        assert_same(
            vectors * values[..., None, :] @ vectors.mT,
            lower + np.tril(lower, -1).mT,
            **tolerance(dtype),
        )


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", RECTANGULAR)
class TestRectangular:
    @pytest.mark.parametrize("mode", ["reduced", "complete", "r"])
    def test_qr(self, shape, dtype, mode):
        check(lambda xp, a: xp.linalg.qr(a, mode), sample(shape, dtype), **tolerance(dtype))

    @pytest.mark.parametrize("full", [False, True])
    def test_svd(self, shape, dtype, full):
        a = sample(shape, dtype)
        u, s, vh = linalg.svd(a, full_matrices=full)
        expected = np.linalg.svd(a, full_matrices=full)
        assert (u.shape, vh.shape) == (expected.U.shape, expected.Vh.shape)
        assert_same([s, linalg.svd(a, compute_uv=False)], [expected.S] * 2, **tolerance(dtype))
        assert_orthonormal_columns(u, dtype)
        assert_orthonormal_columns(vh.mT, dtype)
        count = s.shape[-1]
        assert_same(u[..., :count] * s[..., None, :] @ vh[..., :count, :], a, **tolerance(dtype))


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("trans", ["N", "T"])
@pytest.mark.parametrize("unit", [False, True])
@pytest.mark.parametrize("side", [3, 7])
def test_solve_triangular(engine, lower, trans, unit, side):
    a = sample((side, side)) + 4 * np.eye(side)
    for view in (lambda a: a, lambda a: a.T, lambda a: a[::-1, ::-1]):
        for b in (sample(side), sample((side, 2))):
            expected = scipy.linalg.solve_triangular(view(a), b, trans, lower, unit)
            assert_same(
                linalg.solve_triangular(view(frit.asarray(a)), b, trans, lower, unit),
                expected,
                1e-12,
            )


@pytest.mark.parametrize("side", [4, 7])
def test_singular_and_extreme_matrices(engine, side):
    regular = well_conditioned((side, side))
    singular = np.eye(side)
    singular[0] = singular[1]
    with pytest.raises(LinAlgError, match=r"Singular.*number 1 of"):
        linalg.inv(np.stack([regular, singular, regular])).tolist()
    with pytest.raises(LinAlgError, match="positive definite"):
        linalg.cholesky(singular - 0.5).tolist()
    assert [float(each) for each in (linalg.det(singular), *linalg.slogdet(singular))] == [
        0,
        0,
        -np.inf,
    ]
    extreme = np.diag([1e200, -1e200, 1e-200, 1e-200, 1, 1, 1][:side])
    np.testing.assert_allclose(linalg.det(extreme), -1, 1e-12)


def test_many_systems_with_one_matrix(engine):
    a, b = np.triu(positive_definite((7, 7))), sample((2, 300, 7, 3))
    assert_same(
        [linalg.solve(a, b), linalg.solve_triangular(a, b)],
        [np.linalg.solve(a, b)] * 2,
        1e-12,
        1e-14,
    )
    with pytest.raises(LinAlgError, match="Singular"):
        linalg.solve(0 * a, b).tolist()


@pytest.mark.parametrize("shape", [(8, 3), (3, 8), (4, 4), (0, 2), (3, 0)])
@pytest.mark.parametrize("deficient", [False, True])
def test_least_squares(shape, deficient):
    a = sample(shape)
    if deficient and a.size:
        a[:, 0] = a[:, 1]
    for b in (sample(shape[0], seed=1), sample((shape[0], 2), seed=1)):
        x, residuals, rank, values = linalg.lstsq(a, b)
        expected = np.linalg.lstsq(a, b)
        assert_same([x, residuals, values], [expected[i] for i in (0, 1, 3)], 1e-10, 1e-12)
        assert rank == linalg.matrix_rank(a) == expected[2]
    assert_same(linalg.pinv(a), np.linalg.pinv(a, rtol=None), 1e-10, 1e-12)


def test_tolerances_and_hermitian():
    def results(xp, a):
        ranks = [xp.linalg.matrix_rank(a, 2.0, True), xp.linalg.matrix_rank(a, rtol=0.5)]
        return [*ranks, xp.linalg.pinv(a, 0.3, True), xp.linalg.svd(a, hermitian=True).S]

    check(results, sample((2, 5, 5)), rtol=1e-10)


def test_least_squares_in_a_batch():
    a, b = sample((3, 7, 2)), sample((7, 4), seed=1)
    expected = [
        np.stack(each) for each in zip(*(np.linalg.lstsq(one, b) for one in a), strict=True)
    ]
    assert_same(frit.jit(linalg.lstsq)(frit.asarray(a), frit.asarray(b))[:2], expected[:2], 1e-10)


@pytest.mark.parametrize("keepdims", [False, True])
def test_norms(keepdims):
    def norm(xp, x, order, axis):
        return xp.linalg.norm(x, order, axis, keepdims)

    x = sample((3, 4, 5), np.float32)
    check(norm, x, None, None, rtol=1e-6)
    for order in (None, 0, 1, -1, 2, 3, 0.5, np.inf, -np.inf):
        check(norm, x, order, 1, rtol=1e-5)
        check(norm, np.array([3, 0, -4]), order, None, rtol=1e-14)
    for order in (None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf):
        check(norm, x, order, (2, 0), rtol=1e-5)
        check(norm, x[0], order, None, rtol=1e-5)
    for order in (None, 1, 2, np.inf):
        assert linalg.norm(np.zeros((0, 3)), order) == linalg.norm(np.zeros(0), order) == 0
    check(lambda xp, x: [xp.linalg.vector_norm(x, ord=1), xp.linalg.matrix_norm(x)], x, rtol=1e-6)


@pytest.mark.parametrize("exponent", [-3, 0, 1, 6])
def test_matrix_power(exponent):
    check(
        lambda xp, a: xp.linalg.matrix_power(a, exponent), np.array([[[1, 1], [1, 0]]]), rtol=1e-14
    )


def test_integers_are_taken_as_float64():
    a = np.array([[2, 1], [1, 3]], np.int8)
    check(
        lambda xp, a: [xp.linalg.inv(a), xp.linalg.solve(a.astype(np.float32), a[0])], a, rtol=1e-14
    )


def test_determinants_at_the_limits():
    for a in (
        np.ones((3, 3)),
        np.eye(400) * 10,
        np.eye(401) * -0.1,
        np.diag([1e300, 1e300, 1e-300]),
    ):
        check(lambda xp, a: [xp.linalg.det(a), *xp.linalg.slogdet(a)], a, rtol=1e-12)
    assert np.isnan(linalg.det([[1, np.nan], [2, 3]]).item())


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("dtype", FLOATS)
def test_non_finite_matrices(engine, bad, dtype):
    a = np.ones((30, 30), dtype)
    a[7, 0] = bad
    for function in (
        linalg.svd,
        linalg.svdvals,
        linalg.eigh,
        linalg.pinv,
        linalg.cholesky,
        lambda a: linalg.lstsq(a, a[0]),
    ):
        with pytest.raises(LinAlgError):
            frit.eval(function(a))
    assert np.isnan(linalg.qr(a).Q).any()
    assert np.isfinite(linalg.eigvalsh(a, "U")).all()


def test_a_failure_follows_its_dependents_and_names_the_member(engine):
    a = frit.asarray([np.eye(2), np.eye(2), [[1, 1], [0, 0]]])
    for f in (
        linalg.inv,
        lambda a: linalg.solve(a, a),
        lambda a: linalg.solve_triangular(a, a),
        linalg.cholesky,
    ):
        with pytest.raises(LinAlgError, match="number 2 of the batch"):
            f(a)
        with pytest.raises(LinAlgError, match="number 2 of the batch"):
            (frit.jit(f)(a).sum() + 1).item()
    assert linalg.inv(a[:2]).sum() == 4


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: linalg.inv(a), LinAlgError, r"inv: .*square.*\(2, 3\)"),
        (lambda a: linalg.svd(a[0]), LinAlgError, "svd: needs at least two axes"),
        (lambda a: linalg.solve(a[:, :2], a[0]), ValueError, r"solve: shapes \(2, 2\) and \(3,\)"),
        (lambda a: linalg.solve(a[:, :2], 1.0), ValueError, "solve: shapes"),
        (lambda a: linalg.lstsq(a, a[0]), LinAlgError, "lstsq"),
        (lambda a: linalg.qr(a, "economy"), ValueError, "qr: mode"),
        (lambda a: linalg.eigh(a, "X"), ValueError, "UPLO"),
        (lambda a: linalg.norm(a, 3), ValueError, "matrix norm"),
        (lambda a: linalg.norm(a[0], "fro"), ValueError, "two axes"),
        (lambda a: linalg.norm(a, "max"), ValueError, "norm"),
    ],
)
def test_errors_at_the_call(call, error, message):
    with pytest.raises(error, match=message):
        call(frit.ones((2, 3)))


def test_the_published_singular_values():
    x = frit.random.normal(frit.random.key(1701, layout="legacy"), (10, 20), frit.float32)
    expected = [
        6.91782,
        5.95803,
        5.58111,
        4.50696,
        4.11158,
        3.97354,
        3.33073,
        2.86649,
        1.82294,
        1.54789,
    ]
    np.testing.assert_allclose(linalg.svd(x).S, expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    ("layout", "expected"), [("legacy", 1.021667), ("partitionable", 1.040129)]
)
def test_the_published_gram_mean(layout, expected):
    x = frit.random.normal(frit.random.key(0, layout=layout), (3000, 3000), frit.float32)
    assert frit.dot(x, x.T).mean().item() == pytest.approx(expected, abs=2e-6)


def test_the_library_is_loaded_on_first_use_with_local_symbols():
    script = """
import ctypes, frit
def is_loaded():
    return "scipy_openblas32/" in open("/proc/self/maps").read()
assert not is_loaded()
assert frit.linalg.det(frit.eye(99)) == 1 and is_loaded()
assert not hasattr(ctypes.CDLL(None), "scipy_dgemm_")
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_fork_while_another_thread_factors():
    script = """
import os, threading, time, frit
frit.set_num_threads(2)
a = frit.sin(frit.arange(250 * 250) ** 2).reshape(250, 250)
done = threading.Event()
def factor():
    frit.eval(frit.linalg.eigh(a))
def keep_factoring():
    while not done.wait(0.001):
        factor()
factor()
threading.Thread(target=keep_factoring).start()
for _ in range(4):
    time.sleep(0.01)
    if os.fork() == 0:
        factor()
        os._exit(0)
    print(os.wait()[1])
done.set()
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=60).split() == [b"0"] * 4


def test_a_missing_library_is_a_clear_error(monkeypatch, tmp_path):
    monkeypatch.setenv("FRIT_BLAS", str(tmp_path / "absent.so"))
    script = """
import frit
try:
    frit.linalg.det(frit.eye(99)).item()
except frit.DeviceError as error:
    print(error, frit.ones(3).sum())
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "Install" in output
    assert "absent.so" in output
    assert output.endswith("3.0\n")


def test_each_matrix_may_have_its_own_tolerance_of_rank():
    matrices = np.stack([np.diag([1.0, 3])] * 2)
    assert linalg.matrix_rank(matrices, np.array([0.5, 5])).tolist() == [2, 0]


@pytest.mark.parametrize("order", [1, np.inf, "fro", "nuc"])
def test_a_singular_matrix_is_infinitely_ill_conditioned(order):
    matrices = np.array([[[1.0, 2], [2, 4]], [[1, 2], [3, 4]]])
    expected = [np.inf, pytest.approx(np.linalg.cond(matrices[1], order))]
    assert linalg.cond(matrices, order).tolist() == expected
