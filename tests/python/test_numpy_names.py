"""NumPy's everyday functions that are composed from frit's core, and the options of the bindings.

Each case is one expression, run with `np` bound to NumPy and then to frit.
"""

import itertools
import warnings

import numpy as np
import pytest
from derivatives import check_gradient
from numpy.testing import assert_allclose
from numpy_programs import PROGRAMS

import frit

rng = np.random.default_rng(7)
INPUTS = {
    "v": rng.normal(size=7),
    "w": rng.uniform(1, 2, size=7),
    "m": rng.normal(size=(3, 7)),
    "s": rng.normal(size=(3, 3)),
    "t": rng.normal(size=(2, 3, 7)),
    "f": rng.normal(size=(3, 7)).astype(np.float32),
    "i": np.int32([-7, 7, 0, 3, -4, 2**31 - 1, -(2**31)]),
    "odd": np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, 2.5, -1.0]),
    "holes": np.array([[np.nan, 1, 3, np.nan], [np.nan, -np.inf, 2, 5], [np.nan, 4, np.nan, 0]]),
}

CASES = """
np.atleast_1d(2), np.atleast_2d(v), np.atleast_3d(v), np.atleast_3d(m), np.atleast_2d(1, t)
np.vstack([v, m]), np.hstack([v, 1, w]), np.hstack([m, s]), np.dstack([m, f]), np.dstack([v, w])
np.column_stack([v, m.T]), np.stack([v, w], 1, dtype=np.float32), np.concatenate([m, s], None)
np.array_split(v, 3), np.array_split(m, 9, 1), np.split(v, [2, 5]), np.hsplit(m, 7), np.vsplit(m, 3)
np.flipud(m), np.fliplr(t), [np.rot90(t, k, (2, 1)) for k in range(-1, 4)]
np.append(m, 1), np.append(f, f, 0), np.append(f, 1.5), np.append([], i)
np.insert(v, 2, 9), np.insert(v, -1, [1, 2])
np.insert(v, [7, 0, 0], [1, 2, 3]), np.insert(i, [], 1)
np.insert(m, 1, [1, 2, 3], 1), np.insert(m, [1], [[1], [2], [3]], 1), np.insert(m, 3, v, 0)
np.insert(m, slice(0, 4, 2), 0, 1), np.delete(m, slice(None, None, 2), 1)
np.delete(m, 3), np.delete(m, [0, -1, 0], 1), np.delete(v, v > 0), np.delete(v, [])
np.logspace(-1, 2, 7), np.logspace(0, 4, 4, False, 2)
np.geomspace(1, 1000, 4), np.geomspace(-8, -1, 5)
np.vander(v, 3), np.vander(i[:4], increasing=True), np.vander(v, 0)
np.indices((2, 3)), np.indices(())
np.unravel_index([5, 0, 41], (2, 3, 7)), np.ravel_multi_index(([1, 0], [2, 2]), (2, 3))
np.tril_indices(3), np.triu_indices(3, 1, 4), np.diag_indices(2)
np.flatnonzero(m > 0), np.argwhere(t > 1)
np.argwhere(np.asarray(1)), np.where(m > 0), m[np.ix_([2, 0], v > 0)]
np.mgrid[1:4], np.mgrid[0:2, 0:1:3j], np.ogrid[:2, 1:7:2], np.r_[0, v, 2:4], np.c_[v, w, m.T]
np.fromfunction(lambda a, b: a - b, (2, 3)), np.ascontiguousarray(m.T), np.divmod(i, 3)
np.deg2rad(f), np.degrees(i), np.fabs(i), np.float_power(f, 2), np.sinc(i[:5] / 3), np.sinc(f)
np.fmod(i[:, None], i[:5]), np.fmod(odd[:, None], odd), np.fmod(f, -0.3), np.heaviside(odd, 0.5)
np.fmin(odd[:, None], odd), np.fmax(odd, 1), np.fmax(f, np.nan), np.isposinf(odd), np.isneginf(i)
np.nan_to_num(odd), np.nan_to_num(odd.astype("f4"), nan=1, posinf=2), np.nan_to_num(i)
np.select([f > 1, f > 0], [f, -f]), np.select([v > 0], [1], 0.5)
[g(holes, axis) for g in (np.nansum, np.nanprod, np.nanmean) for axis in (None, 0, 1)]
[g(holes, axis) for g in (np.nanmin, np.nanmax) for axis in (None, 0, 1)]
np.nanvar(holes, 0), np.nanstd(holes, 1, ddof=2, keepdims=True), np.nanmean(f)
np.nanvar(i), np.nanmax(i)
np.nanargmin(holes, 1), np.nanargmax(holes)
np.nanargmax(holes, keepdims=True), np.nancumsum(holes, 1)
np.ptp(m, 0), np.average(m), np.average(m, 1, w)
np.average(i, weights=i > 0), np.average(f, None, f * f)
np.average(t, (2, 1), m.T**2, keepdims=True), np.maximum.accumulate(odd[::-1])
np.minimum.accumulate(t, 2)
np.cov(v), np.cov(v, w), np.cov(m, bias=True)
np.cov(m, rowvar=False, ddof=0), np.corrcoef(m, v), np.corrcoef(v)
[g(holes, axis) for g in (np.nansum, np.nanprod, np.nanmean) for axis in (None, 0, 1)]
[g(holes, axis) for g in (np.nanmin, np.nanmax) for axis in (None, 0, 1)]
np.interp(m, [-1, 0, 0.5], [3, 1, 2]), np.interp(odd, [-1, 2.5], [1, 2], -5, 5)
np.interp(v, [0], [2])
np.interp([0, 0.5, 1, 1.5], [0, 1, 1, 2], [0, 1, 5, 6]), np.interp(0.5, [0, 1], [np.inf, np.inf])
np.gradient(v), np.gradient(m), np.gradient(f, 0.5, axis=1)
np.gradient(i[:2]), np.gradient(m, 2, w.cumsum())
np.gradient(t, axis=(2, 1), edge_order=2), np.gradient(v, w.cumsum(), edge_order=2)
np.trapezoid(v), np.trapezoid(t, dx=0.1, axis=1), np.trapezoid(m.T, w, axis=0)
np.trapezoid(m, f), np.trapezoid([])
np.polyval([2, 0, -1], m), np.polyval(v, 2), np.polyval([], v), np.convolve([1, 2], [np.inf, 1, 1])
np.inner(m, t), np.inner(2, v), np.vdot(m, f)
np.vecdot(t, v), np.vecdot(m, f, axis=0), np.tensordot(t, m)
np.cross(s, s[0]), np.cross(m, f, axis=0), np.kron(s, m)
np.kron(i[:3], t), np.tensordot(m, s, (0, 1))
np.einsum("ij,kj", m, f), np.einsum("ii", s), np.einsum("ii->i", s)
np.einsum("ba", m), np.einsum("i->", i)
np.einsum("...j,j->...", t, v), np.einsum("bij, ik, j -> kb", t, s, v), np.einsum("i,j", v, i)
np.einsum("...i,...i", t, m), np.einsum("ij,ij->j", m[:1], m)
np.einsum(",i", 2, v), np.einsum("iji->j", t[:, :, :2])
np.einsum("bij,bkj->bik", t, t), np.einsum("a...,a...->...", t, t[:, 0])
np.einsum("ij,jk", m[:, :0], m.T[:0])
np.linspace(0, 1, 5, retstep=True), np.linspace(v, w, 3, axis=1)
np.arange(stop=3), np.identity(2, int)
np.array(v, ndmin=3), np.zeros_like(i, shape=2)
np.full_like(i, 2.5), np.meshgrid(v, i, indexing="ij")
m.reshape(7, 3, order="F"), t.ravel("F"), t.flatten("F")
t.transpose(1, 0, 2), t.mT, np.moveaxis(t, 0, -1)
np.pad(m, ((1, 0), (2, 3)), constant_values=((1, 2), (3, 4))), np.pad(v, 2, "reflect")
np.pad(m, (1, 2))
np.diff(m, prepend=0), np.diff(m, 2, 0, append=f), m.clip(max=0), np.clip(m, -1, None), m.round(1)
m.std(1, ddof=1), np.var(m, correction=1), m.sum(0, np.float32), m.take([], 1), v.repeat(2)
np.histogram(m, "auto"), np.histogram2d(v, w, (2, [1, 1.5, 2]), ((-1, 1), None))
np.sort(m, 0), m.argsort(), np.median(m, 1)
np.percentile(v, [10, 90]), np.unique(i // 4, return_counts=True)
m.sum(1, where=v > 0, initial=2), np.prod(i[:5], where=i[:5] != 0), f.mean(1, where=v > 0)
np.nanmean(holes, 1, where=[True, True, True, False]), np.mean(i, where=i > 0), v[:0].max(initial=3)
np.mean(odd, where=np.isfinite(odd))
m.min(0, initial=0, where=m < 1), np.nanmax(holes, 0, initial=2)
np.block([[s, m], [1, 2, 3, v]]), np.block([v, 1]), np.block(2), np.apply_along_axis(np.sum, 1, t)
np.apply_along_axis(np.diag, -2, t), m.real
np.imag(f), np.conj(i), m.view(np.int64), np.astype(v, int)
np.any(m > 0, 1, where=v < 0), (m > 0).all(where=m > 0), np.full(2, 1, order="F"), np.copy(m, "K")
np.diagflat(s, 1), np.matvec(t, v), np.vecmat(s, m), np.rollaxis(t, 2), np.rollaxis(t, 0, 3)
np.dsplit(t, [2]), np.unwrap(5 * m), np.unwrap(f, 0.1, 0, period=1)
np.logaddexp2(odd[:, None], odd)
m.astype("f4", "C", "same_kind"), i.view(np.uint8), np.add(v, 9, i.copy(), casting="unsafe")
np.shape([v, w]), np.ndim(2), np.size(t, 1), np.isscalar(v[0]), np.isscalar(v), np.can_cast(f, "f8")
""".strip().splitlines()


def assert_matches(actual, expected):
    if isinstance(expected, list | tuple):
        assert len(actual) == len(expected)
        for pair in zip(actual, expected, strict=True):
            assert_matches(*pair)
        return
    assert isinstance(actual, frit.Array) or not isinstance(expected, np.ndarray)
    expected = np.asarray(expected)
    tolerance = 1e-5 if expected.dtype == np.float32 else 1e-12
    assert_allclose(np.asarray(actual), expected, tolerance, tolerance, strict=True)


def run(source, library):
    return eval(source, {"np": library} | {k: library.array(x) for k, x in INPUTS.items()})


@pytest.mark.parametrize("source", CASES, ids=lambda source: source[:30])
def test_expressions_match_numpy(source):
    with warnings.catch_warnings(action="ignore"):
        expected = run(source, np)
    assert_matches(run(source, frit), expected)


@pytest.mark.parametrize("name", ["convolve", "correlate"])
@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_sliding_products_of_all_lengths(name, mode):
    for lengths in itertools.product([1, 2, 5, 40, 43], repeat=2):
        x, y = (rng.integers(-9, 9, length) for length in lengths)
        assert_matches(getattr(frit, name)(x, y, mode), getattr(np, name)(x, y, mode))


@pytest.mark.parametrize(
    "source",
    [
        "np.vstack([v, s])",
        "np.array_split(v, 0)",
        "np.split(v, 2)",
        "np.fliplr(v)",
        "np.rot90(m, 1, (0, 0))",
        "np.insert(v, 8, 0)",
        "np.delete(v, 7)",
        "np.delete(v, [True])",
        "np.geomspace(0, 1)",
        "np.unravel_index(6, (2, 3))[0]",
        "np.ravel_multi_index((2, 0), (2, 3))",
        "np.select([v > 0], [])",
        "np.nanargmax(holes, 0)",
        "np.cov(t)",
        "np.digitize(v, [0, 2, 1])",
        "np.interp(0, v, w[1:])",
        "np.gradient(v[:2], edge_order=2)",
        "np.gradient(v, w[1:])",
        "np.convolve(v, [])",
        "np.cross(v, w)",
        "np.vecdot(m, s)",
        "np.einsum('ij,jk', m, m)",
        "np.einsum('ii', m)",
        "np.einsum('i', m)",
        "np.einsum('i,j', v)",
        "np.einsum('i->j', v)",
        "np.einsum('i->ii', v)",
        "np.einsum('i$', m)",
        "np.einsum('...i->i', m)",
    ],
)
def test_mistakes_raise_what_numpy_raises(source):
    with pytest.raises((ValueError, IndexError)) as expected:
        run(source, np)
    with pytest.raises(expected.type):
        np.asarray(run(source, frit))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: frit.interp(x, np.linspace(-2, 2, 7), x * x),
        lambda x: frit.convolve(x, x[:3]),
        lambda x: frit.correlate(frit.tile(x, 6), frit.tile(x, 5), "same"),
        lambda x: frit.einsum("i,j,j", x, x, x),
        lambda x: frit.nanstd(frit.append(x, np.nan)),
        lambda x: frit.corrcoef(x, x * x),
        lambda x: frit.sinc(x - x[0]),
        lambda x: frit.gradient(x, edge_order=2),
        lambda x: frit.vander(x, 3),
        frit.cummax,
    ],
)
def test_compositions_can_be_differentiated_and_compiled(function):
    check_gradient(lambda x: frit.square(function(x)).sum(), INPUTS["v"], order=1)
    frit.set_engine("reference")
    expected = np.asarray(function(frit.asarray(INPUTS["v"])))
    frit.set_engine("compiled")
    assert np.asarray(frit.jit(function)(INPUTS["v"])).tobytes() == expected.tobytes()


def test_weights_that_sum_to_zero_are_an_error():
    with pytest.raises(ZeroDivisionError, match="sum to 0"):
        float(frit.average([1, 2], weights=[1, -1]))


def test_functions_that_update_in_place():
    x = frit.full((2, 3), np.nan)
    frit.fill_diagonal(x, [5, 4])
    frit.nan_to_num(x, copy=False)
    frit.atleast_3d(x)[0, 2] = 1
    x[0].sort()
    assert x.tolist() == [[0, 1, 5], [0, 4, 0]]


def test_files_are_numpys(tmp_path):
    x = frit.arange(6.0).reshape(2, 3).T
    frit.save(tmp_path / "x.npy", x)
    frit.savetxt(tmp_path / "x.txt", x)
    assert_matches(frit.load(tmp_path / "x.npy"), np.asarray(x))
    assert_matches(frit.loadtxt(tmp_path / "x.txt"), np.load(tmp_path / "x.npy"))


@pytest.mark.parametrize("program", PROGRAMS)
def test_whole_programs_give_numpys_answers(program):
    def answers(library):
        library.random.seed(0)
        return program(library, 16)

    assert_matches(answers(frit), answers(np))


@pytest.mark.parametrize(
    "call",
    [
        lambda xp: xp.logspace(0, 2, 3, base=[2, 3, 10]),
        lambda xp: xp.logspace([0, 1], 2, 3, base=[[2], [3], [10]]),
        lambda xp: xp.trapezoid([1, 2, 4], xp.arange(9.0).reshape(3, 3) ** 2),
        lambda xp: xp.r_[xp.ones(2, "float32"), 1.5],
    ],
)
def test_parameters_broadcast_and_promote_as_in_numpy(call):
    np.testing.assert_allclose(np.asarray(call(frit)), call(np), 1e-14, strict=True)
