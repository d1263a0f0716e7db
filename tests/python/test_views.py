"""Handles and views: who sees a write, and who does not."""

import gc
import random
import threading
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import frit


def random_index(rng, shape):
    def entry(length):
        if length > 0 and rng.random() < 0.25:
            return rng.randrange(-length, length)
        start, stop = (rng.choice([None, None, rng.randint(-length - 1, length + 1)]) for _ in "ab")
        return slice(start, stop, rng.choice([None, None, None, 2, -1, -2, 3]))

    index = [entry(length) for length in shape[: rng.randint(0, len(shape))]]
    if rng.random() < 0.2:
        index.insert(rng.randint(0, len(index)), None)
    return (*index, ...)


def random_shape(rng, size):
    shape = []
    for _ in range(rng.randint(0, 3)):
        shape.append(rng.choice([d for d in range(1, size + 1) if size % d == 0] or [1]))
        size //= shape[-1]
    return (*shape, size)


def random_view(rng, shape):
    """A function of (library, array) that NumPy answers with a view if it can."""
    index = random_index(rng, shape)
    order = rng.sample(range(len(shape)), len(shape))
    new_shape = random_shape(rng, int(np.prod(shape)))
    return rng.choice(
        [
            lambda _, x: x[index],
            lambda _, x: x[index],
            lambda _, x: x.transpose(order),
            lambda _, x: x.T,
            lambda _, x: x.reshape(new_shape),
            lambda _, x: x.reshape(new_shape),
            lambda _, x: x.ravel(),
            lambda _, x: x.squeeze(),
            lambda _, x: x.copy(),
            lambda xp, x: xp.flip(xp.expand_dims(x, 0)),
        ]
    )


def random_write(rng, shape):
    index = random_index(rng, shape)
    number = rng.randint(1, 9)

    def assign(xp, x):
        x[index] = xp.arange(x[index].size).reshape(x[index].shape) * number

    def add(_, x):
        x += number

    def add_to_part(_, x):
        x[index] += number

    def reverse(xp, x):
        x[...] = xp.flip(x)

    def assign_under_mask(_, x):
        x[x % 3 == 0] = number

    def update_elements(_, x):
        for position in list(np.ndindex(shape))[:: -number if number % 2 else 1]:
            x[position] = x[position] * 2 + number

    return rng.choice([assign, add, add_to_part, reverse, assign_under_mask, update_elements])


def check_random_session(seed):
    rng = random.Random(seed)
    shape = rng.choice([(4, 6), (2, 3, 4), (24,), (3, 1, 4, 2)])
    pairs = [(np.arange(24).reshape(shape).copy(), frit.arange(24).reshape(shape).copy())]
    for _ in range(30):
        expected, actual = rng.choice(pairs)
        action = rng.random()
        if action < 0.5:
            view = random_view(rng, expected.shape)
            pairs.append((view(np, expected), view(frit, actual)))
        elif action < 0.8:
            write = random_write(rng, expected.shape)
            write(np, expected)
            write(frit, actual)
        else:
            assert_array_equal(np.asarray(actual), expected, strict=True, err_msg=f"seed {seed}")
    for expected, actual in pairs:
        assert_array_equal(np.asarray(actual), expected, strict=True, err_msg=f"seed {seed}")


def test_random_views_and_writes_match_numpy(engine):
    for seed in range(1000 if engine == "reference" else 12):
        check_random_session(seed)


def check_random_function(seed):
    """A jitted function takes views of its argument, writes to them, and returns copies of them."""

    def function(xp, x):
        rng = random.Random(seed)
        arrays, seen = [x], []
        for _ in range(14):
            array = rng.choice(arrays)
            action = rng.random()
            if action < 0.5:
                arrays.append(random_view(rng, array.shape)(xp, array))
            elif action < 0.85:
                random_write(rng, array.shape)(xp, array)
            else:
                seen.append(array.copy())
        return [*seen, arrays[-1].copy()]

    expected, actual = np.arange(48).reshape(2, 4, 6), frit.arange(48).reshape(2, 4, 6)
    jitted = frit.jit(lambda x: function(frit, x))
    for row in (1, 1, 0):
        for pair in zip(jitted(actual[row]), function(np, expected[row]), strict=True):
            assert_array_equal(*map(np.asarray, pair), strict=True, err_msg=f"seed {seed}")
        assert_array_equal(np.asarray(actual), expected, err_msg=f"seed {seed}")


def test_random_views_and_writes_under_jit_match_numpy(engine):
    for seed in range(300 if engine == "reference" else 10):
        check_random_function(seed)


def test_chained_indexing_and_row_loops_write_through(engine):
    matrix = frit.zeros((2, 3))
    matrix[0][1] = 5
    for row in matrix:
        row += 1
    assert matrix.tolist() == [[1, 6, 1], [1, 1, 1]]


def test_a_view_that_was_read_sees_later_writes():
    x = frit.arange(6)
    tail = x[3:]
    assert tail.tolist() == [3, 4, 5]
    x *= 2
    assert tail.tolist() == [6, 8, 10]
    assert tail.base is x


def test_results_and_copies_do_not_see_later_writes():
    x = frit.arange(3.0)
    others = [x + 0, +x, x.copy(), x.flatten(), x.astype(x.dtype), x[[0, 1, 2]], frit.array(x)]
    host = np.asarray(x)
    x += 1
    for other in [*others, host]:
        assert other.tolist() == [0, 1, 2]


def test_split_and_unstack_give_views():
    x = frit.zeros((2, 4))
    frit.split(x, 2, axis=1)[1][...] = 1
    frit.unstack(x)[0][0] = 2
    assert x.tolist() == [[2, 0, 1, 1], [0, 0, 1, 1]]


def test_a_scalar_is_a_value():
    x = frit.arange(3)
    first = total = x.sum()
    total += 1
    element = x[1]
    element += 10
    assert (int(first), int(total), x.tolist()) == (3, 4, [0, 1, 2])
    with pytest.raises(TypeError, match="scalar"):
        x[1][...] = 0


def test_an_array_with_no_axes_is_updated_in_place():
    alias = x = frit.zeros(())
    x += 2
    assert float(alias) == 2


@pytest.mark.parametrize(
    "make",
    [
        lambda x: frit.broadcast_to(x, (3, 2, 2)),
        lambda x: frit.broadcast_to(x, (3, 2, 2))[0],
        lambda x: x.diagonal(),
        lambda x: frit.sliding_window_view(x, 2, 0),
    ],
)
def test_a_write_that_could_not_reach_the_source_is_refused(make):
    with pytest.raises(ValueError, match="read-only"):
        make(frit.ones((2, 2)))[0] = 0


def test_in_place_operators_cast_as_numpy_does():
    dtypes = [np.bool, np.uint8, np.int8, np.int64, np.uint64, np.float32, np.float64]
    for target in dtypes:
        for other in [*(np.ones(2, dtype) for dtype in dtypes), True, 1, 1.5]:
            expected, actual = np.ones(2, target), frit.ones(2, target)
            try:
                expected += other
            except TypeError:
                with pytest.raises(TypeError, match="cannot be written"):
                    actual += other
            else:
                actual += other
            assert_array_equal(np.asarray(actual), expected, strict=True)


def test_an_in_place_operator_cannot_grow_its_target():
    x = frit.ones(3)
    with pytest.raises(ValueError, match=r"\(2, 3\).*\(3,\)"):
        x += frit.ones((2, 3))


def test_an_in_place_update_reuses_the_buffer(engine):
    x = frit.asarray(np.ones(100_000))
    address = np.asarray(x).ctypes.data
    x[5] = 2
    assert np.asarray(x).ctypes.data == address


def test_a_loop_over_elements_launches_next_to_nothing():
    expected, x = np.ones(1000), frit.ones(1000)
    launches = frit.stats()["launches"]
    for each in (expected, x):
        for i in range(1, 1000):
            each[i] = each[i - 1] / 3 + i
    assert_array_equal(np.asarray(x), expected)
    assert frit.stats()["launches"] - launches < 100


def test_writing_an_element_spares_whatever_shares_the_memory():
    x = frit.asarray(np.zeros(10_000))
    for share in [np.asarray, frit.copy, lambda x: x + 0, lambda x: frit.eval(x[:9000].copy())]:
        before, other = float(x[0]), share(x)
        x[0] = before + 1
        assert (float(x.block_until_ready()[0]), float(other[0])) == (before + 1, before)


def test_elements_of_a_broadcast():
    stretched = frit.broadcast_to(frit.asarray([[1], [2]]), (3, 2, 4))
    assert [int(stretched[2, row, 3]) for row in range(2)] == [1, 2]


def test_a_view_computes_only_its_own_elements():
    assert (frit.arange(10**12) * 2)[10**11 :][:2].tolist() == [2 * 10**11, 2 * 10**11 + 2]


def test_a_long_chain_of_views_stays_usable():
    whole = x = frit.zeros((50_001, 2))
    for _ in range(50_000):
        x = x.T[:, 1:].T
    x += 1
    assert whole[-2:].tolist() == [[0, 0], [1, 1]]


def test_a_view_keeps_its_parent_alive_and_no_longer():
    parent = frit.arange(4)
    view, watcher = parent[1:], weakref.ref(parent)
    del parent
    assert view.tolist() == [1, 2, 3]
    del view
    gc.collect()
    assert watcher() is None


def test_threads_that_write_separate_rows_lose_nothing():
    matrix = frit.zeros((4, 5000))

    def work(row):
        for _ in range(700):
            matrix[row] += 1

    threads = [threading.Thread(target=work, args=(row,)) for row in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_array_equal(np.asarray(matrix), 700)


def test_strides_are_numpys():
    expected, actual = np.zeros((4, 6, 2), np.float32), frit.zeros((4, 6, 2), frit.float32)
    assert actual[::-2, 1:].T.strides == expected[::-2, 1:].T.strides


def test_an_einsum_that_sums_nothing_loses_no_write():
    a = frit.zeros((2, 2))
    frit.einsum("ij->ji", a)[0] = 3
    frit.einsum("ji", a)[1, 1] = 4
    frit.einsum("ij->j", a)[:] = 5
    assert a.tolist() == [[3, 0], [3, 4]]
    frit.einsum("ii->i", a)[:] = 6
    assert a.tolist() == [[6, 0], [3, 6]]


def test_ascontiguousarray_keeps_a_view_that_has_no_gaps():
    a = frit.zeros((2, 2))
    frit.ascontiguousarray(a[1])[:] = 1
    frit.ascontiguousarray(a[:, 0])[:] = 2
    assert a.tolist() == [[0, 0], [1, 1]]
