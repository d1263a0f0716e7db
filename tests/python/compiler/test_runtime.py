"""When frit compiles, what it keeps, and what it reuses."""

import numpy as np
import pytest

import frit

MEGABYTE = 1 << 20


@pytest.fixture(autouse=True)
def _automatic_engine():
    frit.set_engine("auto")


def builds():
    frit.wait_for_compiles()
    stats = frit.stats()
    return stats["compiles"] + stats["disk_cache_hits"]


def test_small_work_in_many_shapes_compiles_nothing():
    before = builds()
    for length in range(1, 301):
        assert float((frit.ones(length) * 3 + 1).sum()) == 4 * length
    assert builds() == before


def test_work_that_keeps_coming_back_is_compiled_once():
    x = frit.asarray(np.arange(20_011.0))
    before = builds()
    for scale in range(2, 30_000):
        assert float((x * scale)[-1]) == 20_010 * scale
    assert builds() == before + 1


def test_a_jitted_function_is_compiled_by_its_second_call():
    triple = frit.jit(lambda x: 3 * x - 0.125)
    before = builds()
    for _ in range(3):
        assert triple(frit.ones(7)).tolist() == [2.875] * 7
    assert builds() == before + 1


def test_rows_of_an_array_share_one_kernel():
    frit.set_engine("compiled")
    rows = frit.asarray(np.arange(40_000.0).reshape(20, 2000))
    before = builds()
    assert [float(row.max()) for row in rows] == [2000.0 * i + 1999 for i in range(20)]
    assert builds() == before + 1


def test_a_long_plain_loop_is_cut_into_equal_pieces():
    start = np.linspace(0.1, 0.9, 4099, dtype=np.float32)
    frit.set_engine("compiled")
    x, expected = frit.asarray(start), start
    before = builds()
    for _ in range(20_000):
        x, expected = 3.9 * x * (1 - x), 3.9 * expected * (1 - expected)
    np.testing.assert_array_equal(x, expected)
    assert builds() <= before + 4


def test_pending_work_does_not_keep_every_input_alive():
    ones = np.ones(MEGABYTE)
    total = frit.zeros(MEGABYTE)
    before = frit.stats()["bytes_in_use"]
    for _ in range(60):
        total = total + frit.asarray(ones)
        assert frit.stats()["bytes_in_use"] - before < 200 * MEGABYTE
    assert float(total[7]) == 60


def test_a_state_that_is_only_watched_is_not_recomputed_from_the_start():
    frit.set_engine("reference")
    x = frit.asarray(np.zeros(100_000))
    before = frit.stats()["launches"]
    for step in range(1, 101):
        x = x + 1
        assert float(x.max()) == step
    assert frit.stats()["launches"] - before < 400


def address(x):
    return np.asarray(x).ctypes.data


def add_one(x):
    x += 1


def set_one(x):
    x[5] = 1


@pytest.mark.parametrize("update", [add_one, set_one, frit.jit(add_one), frit.jit(set_one)])
def test_an_update_reuses_the_buffer_unless_the_old_value_is_needed(update, engine):
    x = frit.asarray(np.zeros(50_000))
    place = address(x)
    update(x)
    assert (address(x), float(x[5])) == (place, 1)

    kept, expected = x * 1, np.array(x)
    update(x)
    assert address(x) != place
    np.testing.assert_array_equal(kept, expected)


def test_a_failed_check_reaches_only_what_depends_on_it(engine):
    x = frit.asarray([1.0, 2.0, 3.0])
    bad, good = frit.jit(lambda x, i: (x[i] + 1, x * 2))(x, frit.asarray([0, 7]))
    assert good.tolist() == [2, 4, 6]
    with pytest.raises(IndexError, match="7"):
        float(bad.sum())


def test_buffers_are_pooled_until_the_pool_is_cleared():
    place = address(frit.asarray(np.zeros(MEGABYTE)))
    assert frit.stats()["bytes_pooled"] >= 8 * MEGABYTE
    assert address(frit.asarray(np.ones(MEGABYTE))) == place
    frit.clear_memory_pool()
    assert frit.stats()["bytes_pooled"] == 0
