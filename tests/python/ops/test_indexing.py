import numpy as np
import pytest
from against_numpy import assert_same, check, sample, to_frit

import frit


def random_index(rng, shape):
    """Any mixture of NumPy's kinds of index. It may be out of range, or fail to broadcast."""
    entries = []
    axis = 0
    while axis < len(shape) and rng.random() < 0.85:
        length = shape[axis]
        kind = rng.choice(
            ["int", "slice", "slice", "array", "array", "mask", "new", "bool", "dots"]
        )
        if kind == "int":
            entries.append(int(rng.integers(-length, length + 1)))
        elif kind == "slice":
            start, stop = (None if rng.random() < 0.5 else int(rng.integers(-6, 7)) for _ in "ab")
            entries.append(slice(start, stop, int(rng.choice([1, 1, 2, -1, -3]))))
        elif kind == "array":
            picked = [(), (2,), (3, 1), (3, 2), (0,)][rng.integers(5)]
            entries.append(np.asarray(rng.integers(-length, max(length, 1), picked), np.int32))
        elif kind == "mask":
            covered = shape[axis : axis + rng.integers(1, 3)]
            entries.append(rng.random(covered) < 0.5)
            axis += len(covered) - 1
        else:
            entries.append({"new": None, "bool": bool(rng.integers(2)), "dots": ...}[kind])
            axis += rng.integers(len(shape) - axis) - 1 if kind == "dots" else -1
        axis += 1
    return tuple(entries)


def random_cases(engine):
    rng = np.random.default_rng(1)
    for _ in range(3000 if engine == "reference" else 120):
        shape = tuple(rng.choice([0, 1, 3, 4], rng.integers(5), p=[0.03, 0.17, 0.4, 0.4]))
        x = np.arange(np.prod(shape, dtype=int)).reshape(shape)
        yield x, random_index(rng, shape)


def is_valid(x, index):
    try:
        x[index]
    except IndexError:
        return False
    return True


def test_reading(engine):
    for x, index in random_cases(engine):
        if is_valid(x, index):
            for given in (index, to_frit(index)):
                assert_same(frit.asarray(x)[given], x[index], note=f"{x.shape} {index}")
        else:
            with pytest.raises(IndexError):
                frit.asarray(x)[index]


def test_writing(engine):
    for x, index in random_cases(engine):
        if not is_valid(x, index):
            continue
        for values in (-1, -1 - np.arange(x[index].size).reshape(x[index].shape)):
            actual, expected = frit.asarray(x), x.copy()
            actual[to_frit(index)] = values
            expected[index] = values
            assert_same(actual, expected, note=f"{x.shape} {index}")


@pytest.mark.parametrize("name", ["add", "multiply", "minimum", "maximum"])
@pytest.mark.parametrize(
    "index", [([0, 2, 0],), (slice(None), [1, 1, -1]), (1, slice(None, None, -1))]
)
def test_combining_writes(engine, name, index):
    def update(xp, x, values):
        x = x.copy()
        getattr(xp, name).at(x, index, values)
        return x

    check(update, sample((4, 3)), sample(3, seed=1))


def test_a_constant_index_fails_at_the_call():
    for index in (7, -4, [0, 7]):
        with pytest.raises(IndexError, match="is out of bounds for axis 0 with size 3"):
            frit.arange(3)[index]


@pytest.mark.parametrize("bad", [7, -4, np.int64(-(2**63)), np.uint64(2**64 - 1)])
def test_an_index_array_fails_when_read(engine, bad):
    x = frit.arange(3)
    dependent = x[frit.asarray(np.array([bad]))].sum() + 1
    with pytest.raises(IndexError, match="is out of bounds for axis 0 with size 3"):
        dependent.item()
    assert x.tolist() == [0, 1, 2]


def test_a_write_fails_at_the_call_and_changes_nothing(engine):
    x = frit.arange(3)
    with pytest.raises(IndexError, match="index 7 is out of bounds"):
        x[frit.asarray([0, 7])] = 5
    assert x.tolist() == [0, 1, 2]


def test_traced_indices(engine):
    @frit.jit
    def swap_in(x, i):
        x = x.copy()
        x[1:, i] = x[0, i]
        x[x > 9] = 0
        return x

    x = frit.arange(12).reshape(3, 4)
    assert swap_in(x, -1).tolist() == [[0, 1, 2, 3], [4, 5, 6, 3], [8, 9, 0, 3]]
    with pytest.raises(IndexError, match="index 4 is out of bounds for axis 1"):
        swap_in(x, 4).tolist()


def test_selection_by_a_traced_mask_names_the_remedy():
    with pytest.raises(frit.TracerError, match=r"frit\.where"):
        frit.jit(lambda x: frit.median(x[x > 0]))(frit.ones(3))


@pytest.mark.parametrize("axis", [None, 0, -1])
def test_take(engine, axis):
    x = sample((3, 4))
    check(lambda xp, x, i: xp.take(x, i, axis), x, np.array([[2, -3], [0, 0]]))
    for mode in ("clip", "wrap"):
        check(lambda xp, x, i, m: xp.take(x, i, axis, mode=m), x, np.array([-14, -1, 3, 25]), mode)


def test_take_fills():
    x = frit.asarray([[1.0, 2.0], [3.0, 4.0]])
    assert_same(frit.take(x, [-1, 2], 0, mode="fill"), np.array([[3, 4], [np.nan] * 2]))
    assert frit.take(x[0, :0], [0], mode="fill", fill_value=9).tolist() == [9]


def test_take_along_axis(engine):
    x = sample((3, 4, 2))
    for axis in (0, 1, None):
        check(lambda xp, *a: xp.take_along_axis(*a), x, np.argsort(x, axis), axis)
    check(lambda xp, *a: xp.take_along_axis(*a), x[:1], np.array([[[-1], [0]]] * 2), 1)


@pytest.mark.parametrize("shape", [0, 9, (3, 0), (2, 3, 4)])
def test_nonzero(shape):
    check(lambda xp, x: xp.nonzero(x), sample(shape).round())


@pytest.mark.parametrize("length", [0, 1, 2, 7, 8, 30])
@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(length, side):
    ordered = np.sort(np.append(sample(length).round(1), [np.nan] * (length // 8)))
    values = np.concatenate([ordered, sample(9, seed=1), [np.nan, np.inf, -np.inf]])
    check(lambda xp, a, v: xp.searchsorted(a, v, side=side), ordered, values)


@pytest.mark.parametrize(
    ("index", "error", "message"),
    [
        ((0, 0, 0), IndexError, "too many indices"),
        ((..., ...), IndexError, "single ellipsis"),
        (np.array([0.5]), IndexError, "integer"),
        (np.ones(3, bool), IndexError, r"mask of shape \(3,\)"),
        (([0, 1], [0, 1, 2]), IndexError, "broadcast"),
        (slice(None, None, 0), ValueError, "step"),
    ],
)
def test_malformed_indices(index, error, message):
    x = frit.ones((2, 3))
    with pytest.raises(error, match=message):
        x[index]
    with pytest.raises(error, match=message):
        x[index] = 0


def test_values_that_do_not_fit():
    x = frit.ones((2, 3), frit.int8)
    with pytest.raises(ValueError, match=r"values of shape \(2,\) into the selected shape \(3,\)"):
        x[0] = [1, 2]
    with pytest.raises(OverflowError):
        x[0] = 300
    with pytest.raises(ValueError, match="NaN"):
        x[0] = np.nan
