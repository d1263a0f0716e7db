"""Complex arrays behave as NumPy's do."""

import copy
import itertools
import operator
import pickle

import numpy as np
import pytest
from against_numpy import DTYPES, assert_same, check, sample
from complex_numbers import COMPLEXES, complex_sample, grid

import frit

CALLS = {
    "arithmetic": lambda np, z, w: (z * w - z / w + 2 * z - w / 3 + 1j, -z, +z, z**2, np.square(z)),
    "with reals": lambda np, z, w: (z.real * w, z.real / w, z + w.imag),
    "parts": lambda np, z, w: (z.real, np.imag(z), z.conj(), np.angle(z), np.angle(z, deg=True)),
    "rounding": lambda np, z, w: (np.round(z * 9), np.round(z, 2), np.rint(z), np.sign(z)),
    "closeness": lambda np, z, w: (np.isclose(z, z + 1e-9), np.isclose(z, w), z == w),
    "selection": lambda np, z, w: (np.where(z.real > 0, z, w), np.where(z, 1, 2j), np.triu(z)),
    "truth": lambda np, z, w: (np.any(z), np.all(z * 0), np.count_nonzero(z, axis=0)),
    "sums": lambda np, z, w: (z.sum(), z.sum(0), z.mean(1, keepdims=True), np.trace(z)),
    "spread": lambda np, z, w: (z.var(), z.std(0), np.var(z, axis=1, ddof=1), np.nanvar(z)),
    "products": lambda np, z, w: (z.prod(), z.prod(1), z[:0].prod(0), z.prod(0, keepdims=True)),
    "extremes": lambda np, z, w: (z.max(), z.min(0), z.argmax(1), np.round(z).argmin()),
    "running": lambda np, z, w: (np.cumsum(z), z.cumsum(1), np.cumprod(z), z.cumprod(0)),
    "running extremes": lambda np, z, w: (np.maximum.accumulate(z), np.minimum.accumulate(z, 1)),
    "views": lambda np, z, w: (z.T, z[::-2, 1:], z.reshape(7, 5), np.flip(z), np.diagonal(z)),
    "gathers": lambda np, z, w: (z[[0, 3], [1, 1]], z[abs(z) > 1], np.take(z, [5, -1]), z[2, 3]),
    "joins": lambda np, z, w: (np.stack([z, w.real]), np.pad(z, 1), np.roll(z, 3), np.tile(z, 2)),
    "matrices": lambda np, z, w: (z @ w.T, z.real @ w.T, np.outer(z[0], w[1]), np.kron(z, w)),
    "conjugating": lambda np, z, w: (np.vdot(z, w), np.vecdot(z, w), np.correlate(z[0], w[0, :3])),
    "contractions": lambda np, z, w: (np.einsum("ij,kj", z, w), np.inner(z, w), np.diff(z)),
    "convolution": lambda np, z, w: (np.convolve(z[0], w[1, :3]), np.polyval(z[0], w[0])),
    "statistics": lambda np, z, w: (np.average(z, 0, abs(w)), np.nanmean(z), np.nansum(z, 1)),
    "like": lambda np, z, w: (np.ones_like(z), np.full_like(z, 1 - 2j), np.eye(3, dtype=z.dtype)),
    "slopes": lambda np, z, w: (*np.gradient(z), np.gradient(z, 0.5, axis=1), np.trapezoid(z)),
    "spacing": lambda np, z, w: (np.linspace(z[0], w[0], 5), np.diag(z[0])),
}


@pytest.mark.parametrize("dtype", COMPLEXES)
@pytest.mark.parametrize("name", CALLS)
def test_functions(name, dtype):
    z, w = complex_sample((5, 7), dtype), complex_sample((5, 7), dtype, seed=1)
    tolerance = 50 * np.finfo(dtype).eps
    check(CALLS[name], z, w, rtol=tolerance, atol=tolerance)


def test_functions_that_work_in_double_precision():
    z = complex_sample((3, 9))
    check(lambda np, z: (np.cov(z), np.corrcoef(z), np.vander(z[0], 4)), z, rtol=1e-12, atol=1e-15)
    check(lambda np, z: np.interp(z[0].real, np.linspace(-1, 1, 9), z[1]), z, rtol=1e-14)
    check(lambda np: (np.geomspace(1j, 1000j, 4), np.geomspace(-1 + 0j, 1, 5)), rtol=1e-14)


def test_large_products_go_through_the_library(engine):
    z, w = complex_sample((2, 30, 40)), complex_sample((40, 20), seed=1)
    check(lambda np, z, w: (z @ w, z.real @ w, z @ w.imag), z, w, rtol=1e-13, atol=1e-13)


def test_comparisons_and_tests_of_special_values():
    z = grid(np.array([0, 1, np.inf, np.nan]))
    for name in ("equal", "not_equal", "less", "less_equal", "greater", "minimum", "maximum"):
        check(lambda np, z, name=name: getattr(np, name)(z[:, None], z), z)
    check(lambda np, z: (np.isnan(z), np.isinf(z), np.isfinite(z), z.astype(bool)), z)
    check(lambda np, z: np.nan_to_num(z), z)


def test_promotion():
    for first, second in itertools.product([*DTYPES, *COMPLEXES], COMPLEXES):
        check(lambda np, x, y: x * y, np.ones(2, first), np.ones(2, second))
    for dtype in [*DTYPES, *COMPLEXES]:
        check(lambda np, x: (x + 1j, x * np.complex64(1j), x * 0.5), np.ones(2, dtype))


@pytest.mark.parametrize(
    "call",
    [
        lambda z: z // 2,
        lambda z: z % z,
        lambda z: z & z,
        lambda z: ~z,
        frit.floor,
        frit.signbit,
        frit.isposinf,
        frit.fabs,
        frit.deg2rad,
        frit.special.erf,
        lambda z: frit.atan2(z, 1),
        lambda z: frit.logaddexp(z, 1),
        lambda z: frit.histogram(z),
        lambda z: frit.asarray(z, float),
        lambda z: z.sum(dtype=float),
        lambda z: float(z[0]),
        lambda z: operator.setitem(frit.zeros(3), ..., z),
        lambda z: operator.setitem(frit.zeros(3), 0, 1j),
        lambda z: operator.imul(frit.zeros(3), z),
        lambda z: frit.random.uniform(frit.random.key(0), (3,), z.dtype),
    ],
)
def test_no_imaginary_part_is_dropped_in_silence(call):
    with pytest.raises(TypeError, match="complex"):
        call(frit.asarray(complex_sample(3)))


def test_an_explicit_cast_to_real_warns():
    with pytest.warns(np.exceptions.ComplexWarning):
        assert_same(frit.asarray([1.5 + 2j]).astype(np.float32), np.float32([1.5]))


def test_updates_and_views_of_parts_write_through(engine):
    def updated(np, z):
        z = z.copy()
        real, imag = z.real, z.T.imag[1:]
        z[0] = 1j
        z[1:, ::2] *= 2j
        real[2] += 5
        imag[:, 3] = -1
        z.real = z.real * 2
        z[3].imag = [1, 2, 3]
        np.imag(z)[0, 0] = 7
        z[[0, 1], [2, 2]] = 3
        z[abs(z) > 10] = 4j
        np.add.at(z, ([1, 1], 0), 1 + 1j)
        for i in range(12):
            z[i % 4, 1] += z[(i + 1) % 4, 0]
        return z, real, imag

    check(updated, complex_sample((4, 3)))


def test_strides_of_parts():
    z = complex_sample((4, 3))
    assert frit.asarray(z).T.imag[::2].strides == z.T.imag[::2].strides


def test_scalars():
    z = frit.asarray([1.5 - 2j], frit.complex64)
    assert (complex(z[0]), z.item(), z.tolist(), bool(z[0])) == (1.5 - 2j,) * 2 + ([1.5 - 2j], True)
    assert hash(z[0]) == hash(1.5 - 2j)
    assert (repr(z[0]), f"{z[0]:.2f}") == ("frit.complex64(1.5-2j)", "1.50-2.00j")
    assert repr(z) == "Array([1.5-2.j], dtype=complex64)"
    assert_same(frit.array([z[0], 1j, 2]), np.array([1.5 - 2j, 1j, 2]))
    assert_same(frit.make_complex(np.inf, -0.0).imag.reshape(1), np.array([-0.0]))


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_exchange(dtype):
    host = complex_sample((4, 6), dtype)
    for source in (host, host[::-1, ::2], host.T, host[1, 2], host[:0], host.astype(">c16")):
        z = frit.asarray(source)
        expected = np.asarray(source, z.dtype)
        for same in (z, pickle.loads(pickle.dumps(z)), copy.deepcopy(z), frit.from_dlpack(z)):
            assert_same(same, expected)
    assert_same(np.exp(frit.asarray(host)), np.asarray(frit.exp(host)))


def test_shared_memory_is_read_at_each_call():
    host = complex_sample(5)
    shared = frit.asarray(host, copy=False)
    before, expected = [shared * 2, shared.conj(), frit.jit(lambda z: +z.imag)(shared)], host.copy()
    host[:] = 1j
    assert_same(before, [expected * 2, expected.conj(), expected.imag])
    assert_same(shared + 0, np.full(5, 1j))
    assert shared.imag.tolist() == [1] * 5


def test_a_long_plain_loop_stays_bounded_and_right():
    turn = np.exp(1j * sample(4))
    z = frit.ones(4, complex)
    for _ in range(3000):
        z = z * turn
    assert_same(z, turn**3000, 1e-11)


def test_an_error_reaches_both_parts():
    picked = frit.asarray(complex_sample(3))[frit.asarray([5])]
    for part in (picked, picked.real, picked.imag):
        with pytest.raises(IndexError):
            part.tolist()
