"""A compiled loop gives up at a check that fails, and the call is made again in careful code."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import frit

GOOD = np.random.default_rng(0).integers(-50, 50, 3000)
BAD = np.where(np.arange(3000) == 2000, 77, GOOD)


@pytest.fixture(autouse=True)
def _compiled():
    frit.set_engine("compiled")


def smooth(x, picks):
    for i in range(1, len(picks)):
        x[picks[i]] = 0.5 * x[picks[i - 1]] + i


def follow(links, start):
    steps = 0
    while links[start] != 0 and steps < 10_000:
        start = links[start]
        steps += 1
    return start, steps


def compiles():
    stats = frit.stats()
    return stats["compiles"] + stats["disk_cache_hits"]


def test_good_and_bad_calls_may_take_turns():
    jitted, expected = frit.jit(smooth), np.ones(50)
    x = frit.ones(50)
    for _ in range(2):
        smooth(expected, GOOD)
        jitted(x, GOOD)
        np.testing.assert_array_equal(x, expected)
        with pytest.raises(IndexError, match="77"):
            frit.eval(jitted(x, BAD), x)
        np.testing.assert_array_equal(x, expected)


def test_only_the_first_bad_call_compiles_again():
    jitted = frit.jit(follow)
    links = frit.asarray(np.roll(np.arange(211), -1))
    broken = frit.eval(links.at[100].set(500))
    assert frit.eval(jitted(links, 1)) == (210, 209)
    before = compiles()
    assert frit.eval(jitted(links, -5)) == (210, 4)
    assert compiles() == before
    for _ in range(3):
        with pytest.raises(IndexError, match="500"):
            frit.eval(jitted(broken, 1))
    assert compiles() == before + 1
    assert frit.eval(jitted(links, 1)) == (210, 209)


def test_a_callback_before_the_fault_is_called_once():
    calls = []

    def noted(x):
        calls.append(x)
        return x

    @frit.jit
    def after_a_callback(x, picks):
        x = frit.pure_callback(noted, x, x)
        smooth(x, picks)
        return x

    with pytest.raises(IndexError):
        frit.eval(after_a_callback(frit.ones(50), BAD))
    assert len(calls) == 1


def test_threads_may_fail_at_once():
    jitted = frit.jit(follow)
    broken = frit.asarray(np.arange(1, 224))

    def attempt(start):
        with pytest.raises(IndexError, match="223"):
            frit.eval(jitted(broken, start))
        return start

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(attempt, range(8))) == list(range(8))


def test_swapped_arrays_see_each_others_stores(engine):
    def relay(a, b):
        total = 0.0
        for i in range(999):
            a[7] = b[7] + a[i % 50]
            a, b = b, a
            total += b[7] - a[7]
        return total

    a, b = np.random.default_rng(0).random((2, 50))
    expected = relay(a.copy(), b.copy())
    assert frit.jit(lambda a, b: relay(a.copy(), b.copy()))(a, b) == expected


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_conversion_in_a_loop_still_saturates(dtype):
    def running_hash(x):
        total = frit.zeros((), frit.int64)
        for value in x:
            total = total * 31 + value.astype(frit.int64)
        return total

    x = frit.asarray(np.tile([1.5, -2.5, 2.0**62, 2.0**63, -1e30, np.inf, np.nan], 99), dtype)
    assert frit.jit(running_hash)(x) == running_hash(x)
