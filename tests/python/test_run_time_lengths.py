"""Slices with traced bounds and selections by traced masks."""

import numpy as np
import pytest

import frit

RNG = np.random.default_rng(0)
X, A, K = RNG.normal(size=300), RNG.normal(size=(60, 60)), RNG.integers(-300, 300, 300)
BOUNDS = [(0, 300), (5, 6), (7, 23), (40, 200), (-50, -3), (250, 900), (-900, 70)]


def written(x, key, value):
    x[key] = value
    return x


def updated_through_a_view(x, i, j):
    part = x[i:j]
    doubled = part * 2
    part += 1
    doubled[0] = x[i:j].sum()
    part[::-1] = doubled
    return x


def swaps_parts(a, i, j):
    kept = a[3, i:j].copy()
    a[3, i:j] = a[4, i:j]
    a[4, i:j] = kept
    return a


SLICES = {
    "reductions": lambda x, a, k, i, j: (
        x[i:j].sum(),
        x[i:j].mean(),
        np.max(x[i:j]),
        x[i:j].argmin(),
    ),
    "moments": lambda x, a, k, i, j: (frit.var(x[i:j]), x[i:j].std(), k[i:j].mean()),
    "lengths": lambda x, a, k, i, j: (len(x[i:j]), x[i:j:3].size, x[j:i:-2].shape[0]),
    "arithmetic": lambda x, a, k, i, j: frit.sum(np.exp(x[i:j]) * k[i:j] - abs(x[i:j][::-1])),
    "choices": lambda x, a, k, i, j: np.where(x[i:j] > 0, x[i:j], 1.0).prod(),
    "product": lambda x, a, k, i, j: (x[i:j] @ x[::-1][i:j], a[:3, :j] @ a[0, :j]),
    "rows": lambda x, a, k, i, j: (a[:j].sum(0), a[:j, :j].sum(), a[:j, 2:j].max(0).sum()),
    "elements": lambda x, a, k, i, j: (x[i:j][0], x[i:j][-1], sum(x[i:j]), np.sort(x[i:j])[0]),
    "gather": lambda x, a, k, i, j: x[k[i:j]].sum(),
    "scatter": lambda x, a, k, i, j: written(x, k[i:j], x[i:j] + 1),
    "shift": lambda x, a, k, i, j: written(x, slice(i, j), x[i:j][::-1]),
    "outer": lambda x, a, k, i, j: written(a, np.s_[:j, :j], np.outer(a[0, :j], a[:j, 1])),
    "view": lambda x, a, k, i, j: updated_through_a_view(x, i, j),
    "swap": lambda x, a, k, i, j: swaps_parts(a, i, j),
    "arange": lambda x, a, k, i, j: (np.arange(j % 50) * x[: j % 50]).sum() + np.ones(j % 9).sum(),
}


@pytest.mark.parametrize("name", SLICES)
def test_a_slice_has_the_bits_that_it_has_without_jit(name):
    f, jitted = SLICES[name], frit.jit(SLICES[name])
    for i, j in BOUNDS:
        found, expected = (
            each(*map(frit.array, (X, A, K)), *bounds)
            for each, bounds in ((jitted, frit.array([i, j])), (f, (i, j)))
        )
        frit.tree_map(np.testing.assert_array_equal, found, expected)
    assert jitted.cache_size() == 1


def test_a_long_sum_keeps_its_order(engine):
    x = frit.array(RNG.normal(size=70_000))
    f = frit.jit(lambda i, j: x[i:j].sum())
    for i, j in (3, 4100), (9, 9), (100, 20_000), (1, 69_000):
        assert f(*frit.array([i, j])) == x[i:j].sum()


def test_a_window_has_its_written_length():
    def medians(x):
        y = frit.zeros_like(x)
        for i in range(2, len(x) - 2):
            y[i] = np.median(x[i - 2 : i + 3])
        return y

    def blocks(x):
        total = 0.0
        for i in range(0, len(x), 7):
            total += x[i : i + 7].mean()
        return total

    for f in medians, blocks:
        np.testing.assert_array_equal(frit.jit(f)(X), f(frit.array(X)))
        assert "recorded once" in frit.explain(f, X).source_loops[0]
    window = frit.jit(lambda x, i: frit.median(x[i : i + 3]))
    assert window(X, frit.array(5)[()]) == np.median(X[5:8])
    with pytest.raises(ValueError, match="cut short"):
        window(X, frit.array(298)[()])


def test_lengths_that_disagree_raise():
    f = frit.jit(lambda x, i: (x[:i] + x[i:]).sum())
    assert f(X, frit.array(150)) == pytest.approx(X.sum())
    with pytest.raises(ValueError, match="lengths differ"):
        f(X, frit.array(100))
    with pytest.raises(ValueError, match="no elements"):
        frit.jit(lambda x: x[x > 9].max())(X)


def masked_updates(x, a):
    positive = x > 0
    x[positive] = np.log(x[positive])
    x[x < -2] *= 2
    a[a[:, 0] > 0] += a[0]
    a[a > 2] = x[: (a > 2).sum()]
    return x, a


MASKS = {
    "reductions": lambda x, a: (x[x > 0].mean(), x[x < 0].max(), len(x[x > 1]), a[a > 0].std()),
    "rows": lambda x, a: (a[a[:, 0] > 0].mean(0), a[a[:, 0] > 0, 3].sum()),
    "order": lambda x, a: (x[x > 0][2], x[x > 0].argmax(), np.diff(x[x > 0]).min()),
    "method": lambda x, _: x[(x > 1).nonzero()].sum(),
    "positions": lambda x, a: (np.nonzero(a > 2)[1].sum(), x[np.flatnonzero(x > 1)[-1]]),
    "nested": lambda x, a: (y := x[x > 0])[y < 1].sum(),
    "powers": lambda x, a: (2 ** (k := (9 * x).astype(int))[k >= 0]).sum(),
    "updates": masked_updates,
}


@pytest.mark.parametrize("name", MASKS)
def test_a_selection_gives_numpys_values(name, engine):
    found, expected = (f(X.copy(), A.copy()) for f in (frit.jit(MASKS[name]), MASKS[name]))
    frit.tree_map(lambda x, y: np.testing.assert_allclose(x, y, rtol=1e-13), found, expected)


def test_what_is_left_out_adds_nothing_to_a_gradient():
    def f(x, j):
        return np.sqrt(x[x > 0]).sum() + np.log(x[:j]).sum()

    x = np.array([4.0, 1.0, 0.0, -1.0])
    assert frit.jit(frit.grad(f))(x, frit.array(2)).tolist() == [0.5, 1.5, 0, 0]


def test_each_member_has_its_own_length():
    ends = np.array([0, 17, 300, 90])
    totals = frit.vmap(lambda j: frit.asarray(X)[:j].sum())(ends)
    assert totals.tolist() == [frit.asarray(X)[:j].sum().item() for j in ends]
    with pytest.raises(frit.TracerError, match="known only when the function runs"):
        frit.vmap(lambda j: frit.asarray(X)[:j])(ends)


def test_jit_returns_such_arrays():
    def f(x, i):
        return {"chosen": x[x > 0] * 2, "places": frit.nonzero(x > 1)}, x[i:].copy()

    jitted = frit.jit(f)
    for x, i in (X, 7), (-X, 300), (0 * X, 0):
        frit.tree_map(np.testing.assert_array_equal, jitted(x, frit.array(i)), f(x, i))
    assert jitted.cache_size() == 1


def test_a_returned_slice_of_an_argument_loses_no_write():
    x = frit.zeros(5)
    tail = frit.jit(lambda x, i: x[i:])(x, frit.array(3)[()])
    tail += 1
    assert x.tolist() == [0, 0, 0, 1, 1]


def test_a_loop_may_change_a_length():
    def clipped_mean(x):
        kept = x[np.isfinite(x)]
        while abs(kept - kept.mean()).max() > 2:
            kept = kept[abs(kept - kept.mean()) <= 2]
        return kept.mean(), len(kept)

    assert frit.jit(clipped_mean)(X) == pytest.approx(clipped_mean(X))


def test_a_value_that_is_used_twice_is_traced_once():
    def f(x, i):
        y = x[:i]
        for _ in range(5):
            for _ in range(6):
                y = y * 0.5 + y * y * 0.01
        return y.sum()

    assert frit.jit(f)(X, frit.array(77)) == f(frit.array(X), 77)


def test_floats_are_written_into_bools_as_truth_values():
    f = frit.jit(lambda x, j: written(frit.zeros(4, bool), slice(j), x[:j]))
    assert f(np.array([0.5, 0, np.nan, 3]), frit.array(3)).tolist() == [True, False, True, False]
