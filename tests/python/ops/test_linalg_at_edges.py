"""Matrices that are singular, masked, badly scaled, or have equal values."""

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

import frit
from frit import linalg
from frit.linalg import LinAlgError

MODES = [frit.jacrev, frit.jacfwd]
CHECKED = {
    "cholesky": linalg.cholesky,
    "inv": linalg.inv,
    "solve": lambda a, **check: linalg.solve(a, frit.ones(a.shape[-1]), **check),
    "solve_triangular": lambda a, **check: linalg.solve_triangular(a, a, **check),
}


def random(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def rotation(side, seed=0):
    return np.linalg.qr(random(side, side, seed=seed))[0]


@pytest.mark.parametrize("f", [*CHECKED.values(), linalg.svd, linalg.eigh, linalg.eig, linalg.pinv])
def test_a_failure_is_raised_at_the_call(f):
    bad = np.zeros((2, 2)) if f in CHECKED.values() else np.full((2, 2), np.nan)

    def retried(scale):
        try:
            f(scale * bad)
        except LinAlgError:
            return 3 * scale
        return scale

    assert retried(frit.asarray(1.0)) == 3
    assert frit.grad(retried)(1.0) == 3
    assert frit.grad(lambda x: frit.grad(retried)(x) * x)(1.0) == 3
    assert frit.cond(False, lambda: frit.tree_leaves(f(bad))[0].real.sum(), lambda: 2.0) == 2


def test_each_step_of_a_python_loop_is_checked_once():
    def launches(steps):
        def f(a):
            for _ in range(steps):
                a = linalg.inv(a + 1)
            return a.sum()

        before = frit.stats()["launches"]
        frit.eval(frit.grad(f)(np.eye(8)))
        return frit.stats()["launches"] - before

    assert launches(40) < 5 * launches(10)


@pytest.mark.parametrize("name", CHECKED)
@pytest.mark.parametrize("side", [2, 8])
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_without_the_check_only_the_failing_member_is_nan(name, side, dtype):
    f = CHECKED[name]
    batch = np.stack([2 * np.eye(side), np.zeros((side, side))]).astype(dtype)

    def unchecked(a):
        return f(a, check=False)

    for found in unchecked(batch), frit.jit(frit.vmap(unchecked))(batch):
        assert_allclose(found[0], f(batch[0]))
        assert frit.isnan(found[1]).all()

    def total(scale):
        results = unchecked(scale * batch).real
        return frit.where(frit.isnan(results), 0, results).sum()

    def alone(scale):
        return f(scale * batch[0]).real.sum()

    for derivative in frit.grad, frit.hessian, lambda g: frit.grad(frit.grad(g)):
        assert_allclose(derivative(total)(1.5), derivative(alone)(1.5), rtol=1e-5, atol=1e-5)


def test_compiled_code_can_retry_a_factorisation():
    @frit.jit
    def least_jitter(a):
        def fails(jitter):
            return frit.isnan(linalg.cholesky(a + jitter * frit.eye(2), check=False)).any()

        return frit.while_loop(fails, lambda jitter: 2 * jitter, 0.1875)

    assert least_jitter(np.array([[1.0, 2], [2, 1]])) == 1.5


@pytest.mark.parametrize("side", [2, 8])
@pytest.mark.parametrize(
    "f",
    [
        *CHECKED.values(),
        linalg.det,
        lambda a: linalg.slogdet(a)[1],
        lambda a: linalg.qr(a).R,
        lambda a: linalg.eigh(a).eigenvectors ** 4,
        lambda a: linalg.svd(a).U ** 4,
        lambda a: linalg.eigvals(a).real,
        linalg.pinv,
    ],
)
def test_members_that_a_branch_masks_add_nothing(f, side):
    good = random(side, side) @ random(side, side).T + np.eye(side)
    batch = np.stack([good, np.zeros_like(good), np.full_like(good, np.nan)])

    def member(a, shift):
        return frit.cond(a[0, 0] > 0, lambda: f(a + shift).sum(), lambda: 0.0)

    shift = np.zeros_like(good)
    expected = frit.grad(lambda shift: f(good + shift).sum())(shift)
    found = frit.grad(lambda shift: frit.vmap(member, (0, None))(batch, shift).sum())(shift)
    assert_allclose(found, expected, atol=1e-10, equal_nan=False)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex128])
@pytest.mark.parametrize("side", [3, 9])
def test_a_pivot_that_is_only_rounding_is_zero(side, dtype, engine):
    singular = scipy.linalg.block_diag(np.arange(1, 10).reshape(3, 3), np.eye(side - 3))
    with pytest.raises(LinAlgError, match="Singular"):
        linalg.inv(singular.astype(dtype))
    rows, columns = np.logspace(-12, 12, side), np.logspace(3, -3, side)
    even = rotation(side)
    found = linalg.inv((rows[:, None] * even * columns).astype(dtype))
    assert_allclose(columns[:, None] * np.asarray(found) * rows, even.T, atol=1e-3)


def test_an_ill_conditioned_system_is_still_solved():
    hilbert = scipy.linalg.hilbert(12)
    assert_allclose(hilbert @ np.asarray(linalg.solve(hilbert, hilbert.sum(1))), hilbert.sum(1))


SCALE_FREE = {
    "svd": lambda a: linalg.svd(a).U ** 2,
    "tall svd": lambda a: linalg.svd(a[:, :2], full_matrices=False).U ** 2,
    "eigh": lambda a: linalg.eigh(a).eigenvectors ** 2,
    "eig": lambda a: abs(linalg.eig(a).eigenvectors).sum(1),
    "qr": lambda a: linalg.qr(a).Q,
    "lstsq": lambda a: linalg.lstsq(a[:, :2], a[:, 2])[0],
    "solve": lambda a: linalg.solve(a, a.T),
    "cholesky": lambda a: linalg.cholesky(a) / frit.sqrt(a[0, 0]),
    "slogdet": lambda a: linalg.slogdet(a)[1],
}


@pytest.mark.parametrize("name", SCALE_FREE)
@pytest.mark.parametrize(("dtype", "scale"), [("f4", 2.0**90), ("f8", 2.0**700)])
def test_derivatives_at_extreme_scales(name, dtype, scale):
    a = (random(3, 3) / 2 + np.diag([2, 4, 7])).astype(dtype)
    for mode in MODES:
        derivative = mode(SCALE_FREE[name])
        for each in scale, 1 / scale:
            assert_allclose(derivative(a * each) * each, derivative(a), atol=1e-4, equal_nan=False)


def root_by_eigh(a):
    values, vectors = linalg.eigh(a)
    return (vectors * frit.sqrt(values)) @ vectors.T


def rebuilt_by_eig(a):
    values, vectors = linalg.eig(a)
    return ((vectors * values) @ linalg.inv(vectors)).real


def rebuilt_by_svd(a):
    u, s, vh = linalg.svd(a, full_matrices=False)
    return (u * s) @ vh


@pytest.mark.parametrize("f", [root_by_eigh, rebuilt_by_eig, rebuilt_by_svd])
@pytest.mark.parametrize("basis", [np.eye(3), rotation(3)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("mode", MODES)
def test_vectors_of_equal_values_have_no_finite_derivative(f, basis, dtype, mode):
    a = (basis @ np.diag([1.0, 1, 2]) @ basis.T).astype(dtype)
    assert not frit.isfinite(mode(lambda a: (f(a) * random(3, 3)).sum())(a)).all()


@pytest.mark.parametrize("f", [rebuilt_by_svd, lambda a: frit.matmul(*linalg.qr(a))])
def test_vectors_beyond_the_rank_have_no_finite_derivative(f):
    a = np.diag([1.0, 0, 0])[:, :2]
    assert not frit.isfinite(frit.jacrev(f)(a)).all()


@pytest.mark.parametrize("mode", MODES)
def test_equal_values_do_not_spoil_the_other_vectors(mode):
    basis = rotation(4)
    a = basis @ np.diag([0.0, 0, 0, 2]) @ basis.T
    direction = random(4, 4) + random(4, 4).T
    top = basis[:, 3]
    turn = (direction @ top - top * (top @ direction @ top)) / 2
    for vector in (lambda a: linalg.eigh(a)[1][:, -1], lambda a: linalg.svd(a).U[:, 0]):
        found = mode(lambda t, vector=vector: vector(a + t * direction) ** 2)(0.0)
        assert_allclose(found, 2 * top * turn)


def test_close_values_that_are_distinct_keep_their_derivative():
    found = frit.jacrev(rebuilt_by_svd)(rotation(3) @ np.diag([1, 1 + 1e-7, 2]) @ rotation(3, 1))
    assert_allclose(found.reshape(9, 9), np.eye(9), atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_least_squares_in_single_precision(dtype):
    year = np.random.default_rng(0).integers(1950, 2020, 20_000).astype(float)
    design = np.stack([year**0, year, year**2], 1).astype(dtype)
    target = ((year - 1984) ** 2).astype(dtype)
    solution, residuals, rank, values = linalg.lstsq(design, target)
    assert (rank, solution.dtype, residuals.dtype, values.dtype) == (3, dtype, "f4", "f4")
    assert_allclose(solution, [1984**2, -2 * 1984, 1], rtol=1e-5)
    expected = np.linalg.pinv(design)
    assert_allclose(linalg.pinv(design), expected, atol=1e-5 * abs(expected).max())


def test_columns_that_are_dependent_but_for_rounding():
    exact = random(50, 2) @ random(2, 5, seed=1)
    rounded = exact.astype(np.float32)
    assert linalg.lstsq(rounded, rounded[:, 0])[2] == linalg.matrix_rank(rounded) == 2
    assert_allclose(linalg.pinv(rounded), np.linalg.pinv(exact), atol=1e-6)


@pytest.mark.parametrize("order", [2, -2])
def test_the_condition_number_of_zeros(order):
    assert linalg.cond(np.zeros((2, 2)), order) == np.linalg.cond(np.zeros((2, 2)), order)


@pytest.mark.parametrize("norm", [linalg.norm, linalg.vector_norm])
def test_the_order_of_a_norm_loses_no_derivative(norm):
    with pytest.raises(TypeError):
        frit.grad(lambda order: norm(np.ones(2), ord=order))(3.0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex128])
@pytest.mark.parametrize("side", [3, 4, 6, 8, 12, 16])
def test_small_singular_matrices_of_integers_are_found(side, dtype):
    side = min(side, 8) if dtype is np.complex128 else side
    factors = np.random.default_rng(side).integers(-3, 4, (2, 1000, side, side - 1))
    matrices = (factors[0] @ factors[1].mT).astype(dtype)
    # About one in 10,000 has its zero in an earlier pivot, on which the last does not depend.
    assert frit.isnan(linalg.inv(matrices, check=False)).mean() > 0.998
    for matrix in matrices[:30]:
        with pytest.raises(LinAlgError):
            linalg.solve(matrix, matrix[0])


def test_ill_conditioned_and_badly_scaled_matrices_are_still_solved():
    scales = 10.0 ** np.arange(-55, 55, 10)
    hilbert = scipy.linalg.hilbert(11)
    for matrix in (hilbert, scales[:, None] * hilbert * scales[::-1], np.vander(np.arange(16.0))):
        assert frit.isfinite(linalg.inv(matrix)).all()


@pytest.mark.parametrize("rest", [0, 1])
@pytest.mark.parametrize("values", [linalg.svdvals, linalg.eigvalsh])
def test_equal_values_give_no_wrong_curvature_where_the_slope_is_zero(values, rest):
    def energy(t):
        return ((values(rest * np.eye(2) + t * (1 - np.eye(2))) - rest) ** 2).sum()

    for outer in MODES:
        for inner in MODES:
            found = outer(inner(energy))(0.0)
            assert frit.isnan(found) or found == pytest.approx(4)


def test_a_distinct_value_has_curvature_beside_equal_ones():
    def greatest(t):
        return linalg.eigvalsh(np.diag([1.0, 1, 3]) + t * np.eye(3)[::-1] * [1, 0, 1])[-1] ** 2

    assert frit.hessian(greatest)(0.0) == pytest.approx(6)
