import numpy as np
import pytest
from against_numpy import DTYPES, assert_same, check, sample

import frit

REDUCTIONS = ["sum", "prod", "mean", "var", "std", "min", "max", "any", "all", "count_nonzero"]


@pytest.mark.parametrize("name", [*REDUCTIONS, "argmin", "argmax", "cumsum", "cumprod"])
def test_every_dtype(name):
    for dtype in DTYPES:
        check(lambda xp, x: getattr(xp, name)(x, axis=0), sample((5, 3), dtype), rtol=1e-5)
        check(lambda xp, x: getattr(xp, name)(x), sample((), dtype))


@pytest.mark.parametrize("name", REDUCTIONS)
@pytest.mark.parametrize("axis", [None, 1, -1, (2, 0), ()])
def test_axes(engine, name, axis):
    def reduce(xp, x):
        return [getattr(xp, name)(x, axis=axis, keepdims=keep) for keep in (False, True)]

    check(reduce, sample((3, 4, 5)).round(1), rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("axis", [None, 0, 1, -1])
@pytest.mark.parametrize("keepdims", [False, True])
def test_the_first_extreme_wins(engine, axis, keepdims):
    x = sample((3, 4, 5), np.int32) % 3
    check(lambda xp, x: [f(x, axis, keepdims=keepdims) for f in (xp.argmin, xp.argmax)], x)


def test_options():
    x = sample((4, 6), np.int8)
    check(lambda xp, x: [xp.sum(x, dtype=t) for t in (np.int8, np.float32, bool)], x)
    check(lambda xp, x: [xp.mean(x, 0, dtype=np.float32), xp.cumsum(x, dtype=np.int8)], x)
    check(lambda xp, x: [xp.var(x, 1, ddof=1), xp.std(x, ddof=2)], x, rtol=1e-14)


def test_empty_axes(engine):
    x = np.zeros((0, 3))
    check(lambda xp, x: [f(x, 0) for f in (xp.sum, xp.prod, xp.any, xp.all, xp.cumsum)], x)
    check(lambda xp, x: [xp.max(x, 1), xp.argmax(x, 1)], x)
    assert np.isnan(frit.mean(x).item())
    for name in ("min", "max", "argmin", "argmax"):
        with pytest.raises(ValueError, match=f"{name}: an empty axis"):
            getattr(frit, name)(x, axis=0)


def test_a_sum_over_the_outer_axis_is_accurate(engine):
    x = frit.asarray(np.full((10**6, 2), 0.1, np.float32))
    assert_same(x.sum(axis=0), np.full(2, 100000, np.float32), rtol=1e-6)


@pytest.mark.parametrize("length", [4, 67, 150])
def test_nan_wins_wherever_it_is(engine, length):
    for position in range(length):
        x = np.arange(length, dtype=np.float32)
        x[position] = np.nan
        check(lambda xp, x: [xp.max(x), xp.min(x), xp.argmax(x), xp.argmin(x)], x)
    assert frit.argmax(frit.asarray([2, np.nan, 9, np.nan])) == 1


def test_a_sum_beyond_32_bits_needs_no_array():
    ones = frit.broadcast_to(frit.ones((), frit.int8), (2**32 + 3,))
    frit.clear_memory_pool()
    before = frit.stats()["bytes_in_use"]
    assert ones.sum().item() == 4294967299
    assert frit.stats()["bytes_in_use"] + frit.stats()["bytes_pooled"] - before < 2**26


@pytest.mark.parametrize("length", [1, 7, 1000, 1001, 3500])
def test_running_sums(engine, length):
    check(lambda xp, x: [xp.cumsum(x, 1), xp.cumsum(x)], sample((2, length, 3), np.int32))
    check(lambda xp, x: xp.cumprod(x), 1 + sample(length) / 100, rtol=1e-12)


def test_a_running_sum_is_grouped_and_monotone(engine):
    x = np.abs(sample(4096, np.float32)) ** 9
    expected = x.copy()
    for size in (1, 16, 256):
        groups = expected.reshape(-1, 16, size)
        for member in range(1, 16):
            groups[:, member] += groups[:, member - 1, -1:]
    assert_same(frit.cumsum(x), expected)
    assert (np.diff(np.asarray(frit.cumsum(x))) >= 0).all()


@pytest.mark.parametrize("name", [*REDUCTIONS, "argmin", "argmax", "cumsum"])
def test_an_axis_out_of_range(name):
    with pytest.raises(np.exceptions.AxisError, match=f"{name}: axis -3 is out of bounds"):
        getattr(frit, name)(frit.ones((2, 2)), axis=-3)


def test_a_repeated_axis():
    with pytest.raises(ValueError, match="sum: axis 1 is repeated"):
        frit.ones((2, 2)).sum(axis=(1, -1))
