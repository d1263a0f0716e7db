"""An integer index gives a view, also while the integer is traced."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import frit


def chained(a, i):
    a[i][1] = 5


def named(a, i):
    row = a[i]
    row += 1


def augmented(a, i):
    a[i + 1] *= 2
    a[i, 1:] -= a[i - 1, :-1]


def filled(a, i):
    a[:, i].fill(3)


def one_element(a, i):
    element = a[i, 2, ...]
    element += 1


def through_out(a, i):
    np.add(a[i], 1, out=a[i])


def read_after_a_write(a, i):
    row = a[i]
    a += 1
    a[0] = row


def swapped(a, i):
    a[i], a[i + 1] = a[i + 1], a[i]


def crossed(a, i):
    a[i, :] = a[:, i]


def read_in_a_loop(a, i):
    row = a[i]
    a[i, 0] = 100
    a[0] = frit.fori_loop(0, 2, lambda _, total: total + row, frit.zeros(4))


WRITES = [chained, named, augmented, filled, through_out, read_after_a_write, swapped, crossed]
SQUARE = np.arange(16.0).reshape(4, 4)


def result_of(write):
    def updated(a, i):
        a = a.copy()
        write(a, i)
        return a

    return updated


@pytest.mark.parametrize("write", [*WRITES, one_element, read_in_a_loop])
def test_writes_match_numpy(engine, write):
    f = result_of(write)
    expected = [f(SQUARE, i) for i in range(3)]
    jitted = frit.jit(f)
    assert_array_equal([jitted(SQUARE, i) for i in range(3)], expected)
    assert jitted.cache_size() == 1
    assert_array_equal(frit.vmap(f, (None, 0))(frit.asarray(SQUARE), frit.arange(3)), expected)
    assert_array_equal(frit.fori_loop(1, 3, lambda i, a: f(a, i), SQUARE), f(expected[1], 2))


@pytest.mark.parametrize("write", WRITES)
def test_gradients_match_those_at_a_known_position(write):
    slope = frit.grad(lambda a, i: frit.sin(result_of(write)(a, i)).sum())
    assert_allclose(frit.jit(slope)(SQUARE, 1), slope(SQUARE, 1), 1e-14)


def random_view(rng, array, positions):
    for _ in range(rng.integers(1, 4)):
        axis = rng.integers(array.ndim)
        kind = rng.integers(5)
        if kind < 2 and array.ndim > 1 and array.shape[axis] > 1:
            array = array[(slice(None),) * axis + (positions[rng.integers(2)],)]
        elif kind == 2:
            array = array[(slice(None),) * axis + (slice(None, None, int(rng.choice([-1, 2]))),)]
        else:
            array = array.T if kind == 3 else array.reshape(-1, array.shape[-1])
    return array


@pytest.mark.parametrize("seed", range(30))
def test_random_views_and_writes_match_numpy(engine, seed):
    def program(whole, *positions):
        rng = np.random.default_rng(seed)
        views = [random_view(rng, whole, positions) for _ in range(4)]
        for step, view in enumerate(views):
            part = random_view(rng, view, positions)
            part += step + 1
        return [view.copy() for view in views]

    expected = np.arange(120.0).reshape(2, 3, 4, 5) * (1j if seed % 5 == 0 else 1)
    found = frit.asarray(expected)
    for ours, numpys in zip(frit.jit(program)(found, 1, -2), program(expected, 1, -2), strict=True):
        assert_array_equal(ours, numpys)
    assert_array_equal(found, expected)


def test_an_array_of_positions_still_gives_a_copy():
    a = frit.zeros((2, 2))
    frit.jit(named)(a, frit.zeros((), int))
    assert not a.any()


def test_a_write_to_a_captured_array_reaches_it_or_is_refused():
    captured, expected = frit.zeros((2, 2)), np.zeros((2, 2))
    write = frit.jit(lambda i: chained(captured, i))
    for i in 0, 1:
        write(i), chained(expected, i)
        np.testing.assert_array_equal(captured, expected)
    with pytest.raises(frit.TracerError, match="captured"):
        frit.vmap(lambda i: chained(captured, i))(frit.arange(2))


def test_a_position_out_of_range_raises_and_changes_nothing():
    a = frit.zeros((2, 2))
    with pytest.raises(IndexError):
        frit.jit(chained)(a, 2)
    assert not a.any()


def test_an_escaped_view_is_read_only():
    escaped = []
    a = frit.eval(frit.ones((2, 2)))
    frit.jit(lambda i: escaped.append(a[i]))(1)
    assert escaped[0].tolist() == [1, 1]
    with pytest.raises(ValueError, match="read-only"):
        escaped[0][0] = 2


def test_a_loop_captures_the_row_and_not_the_array():
    """A cotangent of the whole array at each step would take many minutes."""

    def total(a):
        def add_row(i, so_far):
            row = a[i][1:]
            return frit.fori_loop(0, 2, lambda j, inner: inner + row[j], so_far)

        return frit.fori_loop(0, len(a), add_row, 0.0)

    slope = frit.jit(frit.grad(total))(frit.ones((1_000_000, 3)))
    assert slope.sum(axis=0).tolist() == [0, 1e6, 1e6]
