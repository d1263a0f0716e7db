"""Steps on computed arrays skip the engines. They must give what the engines give."""

import numpy as np
import pytest
from against_numpy import DTYPES, assert_same, awkward, check, sample

import frit


@pytest.fixture(autouse=True)
def _automatic_engine():
    frit.set_engine("auto")


@pytest.mark.parametrize("vector_bytes", [16, 32, 64])
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_the_first_extreme_is_found_wherever_it_lies(dtype, vector_bytes):
    frit.set_vector_bytes(vector_bytes)
    for length in (1, 7, 511, 512, 1300):
        for value in awkward(dtype):
            for position in {0, length // 2, length * 5 // 6, length - 1}:
                x = sample(length, dtype)
                x[[position, -1]] = value
                check(lambda xp, x: (xp.argmin(x), x.argmax()), x)


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_agree_on_the_first_extreme(threads):
    frit.set_num_threads(threads)
    x = sample((700, 1000), np.float32)
    for value in (9, np.nan):
        x[[300, 699], 5] = value
        check(lambda xp, x: (x.argmin(), x.argmax(keepdims=True)), x)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_selections(dtype):
    for shape in [(0,), (1,), (300,), (5, 3), (4, 0)]:
        x = sample(shape, dtype)
        for mask in (sample(shape, bool), np.ones(shape, bool), np.zeros(shape, bool)):
            check(lambda _, x, mask: (x[mask], x[~mask], *mask.nonzero()), x, mask)
        if len(x) > 0:
            for rows in ([[0, -1], [-len(x), len(x) - 1]], np.zeros(0, int), np.zeros(3000, int)):
                check(lambda _, x, rows: x[rows], x, np.array(rows))


def test_any_and_all_find_the_one_element_that_decides():
    for length in 1, 70, 50_000:
        for position in 0, length - 1, length:
            mask = np.arange(length) == position
            check(lambda _, a, b: (a.any(), a.all(), b.any(), b.all(), b[::-2].all()), mask, ~mask)


@pytest.mark.parametrize("steps", range(1, 6))
def test_positions_that_are_still_pending(steps):
    def gather(xp, x, rows):
        for _ in range(steps):
            rows = rows - 1
        return x[rows], (x * 2)[rows], xp.take(x, rows), x[rows, rows], rows

    for first in (0, steps):
        check(gather, sample((9, 9), np.int32), np.arange(first, first + 4))


def test_a_write_through_pending_positions_is_checked_first():
    x, rows, target = frit.asarray([1.0, 2, 3]), frit.asarray([0, 1]), frit.zeros(2)
    target += x[rows + 1]
    with pytest.raises(IndexError, match="out of bounds"):
        target += x[rows + 2]
    assert target.tolist() == [2, 3]


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_searches_agree_with_the_engines_even_if_nothing_is_sorted(dtype, side):
    def searches(x):
        sought = [frit.asarray(awkward(dtype)[:, None]), 1, 0.5, x[:3].astype(bool), x[:0]]
        return [frit.searchsorted(x, frit.eval(each), side).tolist() for each in sought]

    for length in (0, 1, 8, 21):
        host = np.random.default_rng(length).choice(awkward(dtype), length)
        check(lambda xp, x, v: xp.searchsorted(x, v, side), np.sort(host), awkward(dtype))
        at_once = searches(frit.asarray(host))
        frit.set_engine("reference")
        assert at_once == searches(frit.asarray(host))
        frit.set_engine("auto")


@pytest.mark.parametrize("position", [3, -4, 2**63 - 1, -(2**63)])
def test_a_position_out_of_range_is_still_raised_on_reading(position):
    x, rows = frit.asarray([1.0, 2, 3]), frit.asarray([0, position])
    for picked in (x[rows], frit.take(x, rows)):
        for result in (picked, picked.argmax(), picked + 1, picked.sum()):
            with pytest.raises(IndexError, match="out of bounds"):
                result.tolist()


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_single_small_steps_have_the_engines_bits(dtype):
    def steps(x):
        results = [x * 3, frit.exp(x), x > x[1, 1], frit.where(True, x, 1), x.astype(np.int8)]
        results += [x.T.copy(), x.sum(0), x.max(1), x.prod()]
        return [np.asarray(each).tobytes() for each in results]

    x = frit.asarray(np.random.default_rng(0).choice(awkward(dtype)[:7], (5, 21)))
    direct = steps(x)
    frit.set_engine("reference")
    assert direct == steps(x)


def test_a_trace_sees_a_later_update_of_what_it_searches():
    x, rows = frit.asarray([1.0, 5.0, 2.0]), frit.asarray([0])
    function = frit.jit(lambda scale: scale * x.argmax() + x[rows])
    assert_same(function(10.0), [11.0])
    x[2], rows[0] = 9, 1
    assert_same(function(10.0), [25.0])
