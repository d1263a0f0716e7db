"""Results keep about as much memory alive as they would in NumPy, whether or not they are read."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from processes import output_of

import frit

MEGABYTE = 1 << 20
SHAPE = (1024, 1024)
# Keeping every state would take 320 MB.
STEPS = 40
MOST_BYTES = 130 * MEGABYTE


def in_use():
    return frit.stats()["bytes_in_use"]


SMALL_RESULTS = {
    "a mean": lambda u: u.mean(),
    "arithmetic on a reduction": lambda u: (u - u[0]).max(axis=0) * 2 + 1,
    "a copied row": lambda u: u[500].copy(),
    "a copied column": lambda u: u[:, 5].copy(),
    "an element": lambda u: u[3, 4],
    "a gather": lambda u: u[[1, 7]],
    "a product": lambda u: u @ u[0],
    "a complex sum": lambda u: (u * 1j).sum(),
    "a view of a small result": lambda u: u.sum(axis=1)[::2],
}


def history(numpy, summarise, settle):
    u, results, most = numpy.ones(SHAPE), [], 0
    before = in_use()
    for _ in range(STEPS):
        u = settle(u + 1)
        results.append(summarise(u))
        most = max(most, in_use() - before)
    return results, most


@pytest.mark.parametrize("name", SMALL_RESULTS)
def test_small_results_do_not_keep_each_state_alive(name):
    results, most = history(frit, SMALL_RESULTS[name], frit.eval)
    assert most < MOST_BYTES
    for step in (0, STEPS // 2, STEPS - 1):
        expected = SMALL_RESULTS[name](np.full(SHAPE, step + 2.0))
        np.testing.assert_array_equal(results[step], expected)


def test_results_that_are_written_into_an_array_do_not_keep_each_state_alive():
    totals, places = frit.zeros((STEPS, SHAPE[0])), iter(range(STEPS))

    def record(u):
        totals[next(places)] = u.sum(axis=0)

    assert history(frit, record, frit.eval)[1] < MOST_BYTES
    assert totals[:, 0].tolist() == [1024 * (step + 2) for step in range(STEPS)]


def test_results_of_threads_that_have_ended_count_too():
    def in_a_new_thread(u):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(u.sum).result()

    assert history(frit, in_a_new_thread, frit.eval)[1] < MOST_BYTES


def test_reading_the_last_state_does_not_store_all_the_others():
    frit.set_engine("reference")
    before = in_use()
    results, _ = history(frit, lambda u: u.max(), lambda u: frit.sort(u[:, :1], axis=0) + u * 0)
    assert float(results[-1]) == STEPS + 1
    assert in_use() - before < MOST_BYTES
    assert [float(each) for each in results] == list(range(2, STEPS + 2))


def test_a_sum_of_several_arrays_keeps_no_more_than_its_own_size():
    ones, sums = np.ones(SHAPE), []
    before = in_use()
    for _ in range(12):
        sums.append(sum(frit.asarray(ones) for _ in range(4)))
    assert in_use() - before < (12 * 8 * MEGABYTE) + MOST_BYTES


def assigned(row):
    target = frit.zeros(row.shape)
    target[...] = row
    return target


COPIES = {
    "copy": lambda row: row.copy(),
    "array": frit.array,
    "flatten": lambda row: row.flatten(),
    "astype": lambda row: row.astype(row.dtype),
    "assignment": assigned,
    "a view that has been read": lambda row: frit.eval(row).copy(),
    "jit": frit.jit(lambda row: row.copy()),
    "complex": lambda row: (row + 0j).real.copy(),
}


@pytest.mark.parametrize("name", COPIES)
@pytest.mark.parametrize("row", [0, 500])
def test_a_copy_of_a_row_holds_only_the_row(name, row, engine):
    before = in_use()
    copy = frit.eval(COPIES[name](frit.asarray(np.full(SHAPE, 3.0))[row]))
    assert in_use() - before < MEGABYTE
    assert copy.tolist() == [3] * SHAPE[1]


def test_reading_views_copies_nothing():
    rows = list(frit.asarray(np.ones((16, 1 << 16))))
    before = in_use()
    frit.eval(rows)
    assert in_use() == before


def test_results_stay_pending_while_their_arrays_are_held():
    states = [frit.asarray(np.ones(SHAPE))]
    before = frit.stats()["launches"]
    results = []
    for _ in range(16):
        states.append(frit.asarray(np.ones(SHAPE)))
        results.append((states[-1] * 2).sum())
    assert frit.stats()["launches"] == before


def test_an_unread_result_keeps_its_error_for_its_reader():
    outside = frit.asarray([5000]) + 1
    results, most = history(frit, lambda u: u[outside], frit.eval)
    assert most < MOST_BYTES
    with pytest.raises(IndexError):
        frit.eval(results[0])


def watched(u, summarise):
    results = []
    for _ in range(STEPS // 2):
        u = frit.cumsum(u, axis=0) / 2
        results.append(summarise(u))
    return results


@pytest.mark.parametrize("name", ["a mean", "a copied row", "a gather", "a product"])
@pytest.mark.parametrize("gather", [list, frit.stack])
def test_one_program_does_not_keep_each_state_until_its_end(name, gather):
    report = frit.explain(lambda u: gather(watched(u, SMALL_RESULTS[name])), frit.ones(SHAPE))
    assert report.temporary_bytes < 40 * MEGABYTE


def test_small_results_that_are_computed_early_keep_their_bits():
    u = frit.asarray(np.random.default_rng(0).normal(size=SHAPE))
    results = []
    for engine in ("reference", "compiled"):
        frit.set_engine(engine)
        results.append(frit.stack(watched(u, lambda u: u[3] + u.max())[:12]).tolist())
    assert results[0] == results[1]


def test_the_reference_engine_copies_a_slice_that_outlives_its_array():
    program = """
        import frit

        def peak():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10

        def rows(u):
            return frit.stack([(u + step)[3].copy() for step in range(30)])

        before = peak()
        print(float(frit.jit(rows)(frit.asarray([[0.0] * 1024] * 1024))[-1, 0]), peak() - before)
    """
    last, megabytes = output_of(program, FRIT_ENGINE="reference")
    assert float(last) == 29
    assert int(megabytes) < 100


def test_reading_results_in_turn_does_not_keep_each_state_for_the_others():
    before = in_use()
    pairs = watched(frit.ones(SHAPE), lambda u: (u.max(), u.min()))
    for greatest, _ in pairs:
        frit.eval(greatest)
        assert in_use() - before < MOST_BYTES
