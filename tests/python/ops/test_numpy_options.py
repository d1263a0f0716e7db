"""NumPy's rarer options work in frit's own functions, and so under transformations."""

import numpy as np
import pytest
from against_numpy import assert_same, check, sample

import frit

X = sample((4, 3))
WEIGHTS = np.array([0.5, 2, 1])

# Each takes the module, X, and the number 2.5, which jit traces.
CALLS = {
    "tolerance": lambda xp, x, t: xp.isclose(x, 0.5, atol=t / 9, rtol=t / 7),
    "tolerance for each": lambda xp, x, t: xp.isclose(x, 0, atol=abs(x[0])),
    "std where": lambda xp, x, t: xp.std(x, where=x > -1),
    "var where": lambda xp, x, t: x.var(0, ddof=1, keepdims=True, where=x > -1),
    "var mean": lambda xp, x, t: xp.var(x, 1, mean=x[:, :1]),
    "nanstd where": lambda xp, x, t: xp.nanstd(xp.where(x > 1, xp.nan, x), where=x > -1),
    "ddof": lambda xp, x, t: (xp.var(x, ddof=t), xp.nanstd(x, correction=t)),
    "returned": lambda xp, x, t: xp.average(x, 1, WEIGHTS, returned=True),
    "returned count": lambda xp, x, t: xp.average(x, 0, None, True),
    "fweights": lambda xp, x, t: xp.cov(x, fweights=[1, 3, 2]),
    "aweights": lambda xp, x, t: xp.cov(x, ddof=2, fweights=[1, 3, 2], aweights=WEIGHTS),
    "corrcoef dtype": lambda xp, x, t: xp.corrcoef(x, dtype="f4"),
    "sublists": lambda xp, x, t: xp.einsum(x, [0, 30], x, [0, 2], [2, 30]),
    "implicit sublists": lambda xp, x, t: xp.einsum(x, [..., 30], x[:2], [4, 30]),
    "einsum dtype": lambda xp, x, t: xp.einsum("ij->j", x > 0, dtype=int),
    "trace dtype": lambda xp, x, t: xp.trace(x > 0, dtype="f4"),
    "cross axes": lambda xp, x, t: xp.cross(x, x.T[::-1], axisb=0, axisc=0),
    "tensordot count": lambda xp, x, t: xp.tensordot(x, x.T, 1),
    "interp period": lambda xp, x, t: xp.interp(x * 9, [2, -1, 0.5], x[0], period=t),
    "unwrap period": lambda xp, x, t: xp.unwrap(x * 3, t, 0, period=t),
    "sample axis": lambda xp, x, t: (
        xp.logspace(x, t, 2, axis=-1),
        xp.geomspace(abs(x), t, 3, axis=1),
    ),
    "stack casting": lambda xp, x, t: xp.stack([x, x], dtype=int, casting="unsafe"),
    "hstack dtype": lambda xp, x, t: (xp.hstack([x, x], dtype="f4"), xp.vstack([x], dtype="f4")),
    "sparse indices": lambda xp, x, t: xp.indices((2, 3), sparse=True),
    "unravel order": lambda xp, x, t: xp.unravel_index(xp.argsort(x[0]) * 5, x.shape, "F"),
    "ravel modes": lambda xp, x, t: xp.ravel_multi_index(
        (x[:2] * 9).astype(int), (3, 4), ("clip", "wrap"), "F"
    ),
    "roll": lambda xp, x, t: (xp.roll(x, x.argmax() - 20), xp.roll(x, x.argmin(0)[:2], (0, 1))),
    "insert": lambda xp, x, t: (xp.insert(x, x.argmax(), t), xp.insert(x, x.argmin(0), t, 0)),
    "delete": lambda xp, x, t: xp.delete(x, x[0].argmax() - 3, 1),
    "pad statistics": lambda xp, x, t: [
        xp.pad(x, (1, 2), mode, stat_length=(2, 9)) for mode in ("maximum", "minimum", "median")
    ],
    "pad integer mean": lambda xp, x, t: xp.pad((x * 9).astype(int), 1, "mean"),
    "pad ramp": lambda xp, x, t: xp.pad(x, ((3, 0), (1, 2)), "linear_ramp", end_values=(t, 1)),
    "pad odd": lambda xp, x, t: [
        xp.pad(x, (9, 2), mode, reflect_type="odd") for mode in ("reflect", "symmetric")
    ],
    "reduce keepdims": lambda xp, x, t: xp.logaddexp.reduce(x, (0, 1), keepdims=True),
    "reduce where": lambda xp, x, t: xp.bitwise_and.reduce((x * 99).astype("i2"), 1, where=x > 0),
    "reduce nothing": lambda xp, x, t: xp.hypot.reduce(x[:0]),
    "dtype of a result": lambda xp, x, t: (
        xp.less(x, 0.5, dtype=bool),
        xp.abs(x * 1j, dtype=float),
        xp.ldexp(x.astype("f4"), 2, dtype=float),
    ),
    "casting": lambda xp, x, t: xp.add(x * 9, x, dtype=int, casting="unsafe"),
    "core axes": lambda xp, x, t: (xp.vecdot(x, x, axis=0), xp.matvec(x, x[0])),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_an_option_works_plain_and_under_jit(call):
    frit.set_engine("reference")
    check(call, X, 2.5, rtol=1e-6)
    for xp in (frit, np):
        found = frit.jit(lambda x, t, xp=xp: call(xp, x, t))(X, 2.5)
        assert_same(found, call(np, X, 2.5), rtol=1e-6)


def test_allclose_with_a_tolerance_for_each_member():
    found = frit.vmap(lambda atol: frit.allclose(X, X + 0.1, atol=atol))(np.array([0.05, 0.2]))
    assert found.tolist() == [False, True]


def test_a_shift_that_differs_between_members_and_steps():
    shifts = np.array([-5, 0, 1, 9], np.int8)
    rolled = frit.vmap(lambda shift: frit.roll(X, shift, 0))(shifts)
    assert_same(rolled, np.stack([np.roll(X, shift, 0) for shift in shifts]))
    assert_same(frit.fori_loop(0, 4, lambda i, x: frit.roll(x, i), X), np.roll(X, 6))
    slope = frit.jit(frit.grad(lambda x, shift: frit.roll(x, shift)[0]))
    assert slope(WEIGHTS, frit.asarray(1)).tolist() == [0, 0, 1]


def test_masked_out_elements_do_not_reach_a_gradient():
    x = np.array([np.nan, 1, 3])
    assert frit.grad(lambda x: frit.std(x, where=x > 0))(x).tolist() == [0, -0.5, 0.5]


def test_cross_products_in_the_plane():
    def products(xp, x):
        if xp is not np:
            return xp.cross(x[:, :2], x[0, 1:]), xp.cross(x[:, :2], x)
        # NumPy 2.5 takes only vectors in space.
        flat = np.pad(x[:, :2], ((0, 0), (0, 1)))
        return np.cross(flat, np.pad(x[0, 1:], (0, 1)))[:, 2], np.cross(flat, x)

    check(products, X)
    with pytest.raises(ValueError, match="length 3"):
        frit.linalg.cross(X[:, :2], X[:, :2])


def test_a_diagonal_that_wraps():
    def filled(xp):
        tall = xp.zeros((7, 3))
        xp.fill_diagonal(tall, [1, 2], wrap=True)
        return tall

    check(filled)


def test_padding_by_a_dict_and_by_a_function():
    def count(vector, widths, axis, options):
        vector[: widths[0]] = options["start"] + axis

    check(lambda xp, x: xp.pad(x, (1, 0), count, start=5), X)
    assert_same(frit.pad(X, {-1: (1, 2)}), np.pad(X, ((0, 0), (1, 2))))


@pytest.mark.parametrize(
    ("call", "kind"),
    [
        (lambda xp: xp.pad(X, 1, "edge", constant_values=3), ValueError),
        (lambda xp: xp.add(X, X, dtype=int), TypeError),
        (lambda xp: xp.add(X, X > 0, casting="no"), TypeError),
        (lambda xp: xp.less(X, X, dtype=float), TypeError),
        (lambda xp: xp.concatenate([X, X], dtype=int), TypeError),
        (lambda xp: xp.cov(X, aweights=[1, -1, 1]), ValueError),
        (lambda xp: xp.cov(X, fweights=[1, 1.5, 1]), TypeError),
        (lambda xp: xp.interp(X, [0], [1], period=0), ValueError),
        (lambda xp: xp.subtract.reduce(X, None), ValueError),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(call, kind):
    for xp in (np, frit):
        with pytest.raises(kind):
            call(xp).tolist()


def test_a_traced_position_is_checked():
    with pytest.raises(IndexError, match="delete: position 3"):
        frit.jit(frit.delete)(WEIGHTS, frit.asarray(3)).tolist()
