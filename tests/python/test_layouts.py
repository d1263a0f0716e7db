"""Layouts, strides and the views that depend on them, compared with NumPy's."""

import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import frit
from frit.lib.stride_tricks import as_strided

HOST = np.arange(24).reshape(2, 3, 4)


def random_step(rng, x):
    """A function of a namespace and an array like x, which gives a view or a copy of it."""
    order, axes = rng.choice("CFAK"), rng.sample(range(x.ndim), x.ndim)
    key = tuple(slice(rng.choice([None, 1]), None, rng.choice([1, 1, 2, -1])) for _ in x.shape)
    shape = rng.choice([(-1,), x.shape[::-1], (2, -1), (-1, 2)])
    dtype = rng.choice([np.int8, np.uint16, np.int32, np.int64])
    return rng.choice(
        [
            lambda xp, x: x[key],
            lambda xp, x: x.transpose(axes),
            lambda xp, x: x.transpose(axes),
            lambda xp, x: x.ravel(order),
            lambda xp, x: x.flatten(order),
            lambda xp, x: x.reshape(shape, order=order),
            lambda xp, x: x.copy(order),
            lambda xp, x: x.astype(x.dtype, order, copy=False),
            lambda xp, x: xp.asarray(x, order=order),
            lambda xp, x: xp.array(x),
            lambda xp, x: xp.full_like(x, 5, order=order),
            lambda xp, x: xp.asfortranarray(x),
            lambda xp, x: xp.require(x, requirements=["F", "W"]),
            lambda xp, x: x.view(dtype),
            lambda xp, x: x.diagonal(1, axes[0], axes[-1]),
            lambda xp, x: xp.lib.stride_tricks.sliding_window_view(x, 2, axes[0]),
            lambda xp, x: x.conj(),
        ]
    )


def random_steps(seed):
    rng, steps, arrays = random.Random(seed), [], [HOST]
    while len(steps) < 6:
        source = rng.randrange(max(len(arrays) - 2, 0), len(arrays))
        step = random_step(rng, arrays[source])
        try:
            result = step(np, arrays[source])
        except ValueError:
            continue
        if result.size > 0:
            steps.append((source, step))
            arrays.append(result)
    return steps


def take_steps(xp, steps, start):
    arrays = [start]
    for source, step in steps:
        arrays.append(step(xp, arrays[source]))
    for array in arrays:
        if array.flags.writeable:
            array[..., -1] += 100
            array[(0,) * array.ndim] = 7
    return arrays


def significant_strides(x):
    return [step for step, length in zip(x.strides, x.shape, strict=True) if length > 1]


def test_random_layouts_alias_as_numpys_do():
    for seed in range(400):
        steps = random_steps(seed)
        expected = take_steps(np, steps, HOST.copy())
        actual = take_steps(frit, steps, frit.asarray(HOST))
        for ours, theirs in zip(actual, expected, strict=True):
            assert ours.tolist() == theirs.tolist(), seed
            assert ours[(-1,) * ours.ndim] == theirs[(-1,) * ours.ndim], seed
            assert ours.tobytes("A") == theirs.tobytes("A"), seed
            assert ours.flags.writeable == theirs.flags.writeable, seed
            assert significant_strides(ours) == significant_strides(theirs), seed
            assert_array_equal(np.asarray(ours), theirs, strict=True, err_msg=str(seed))
            shares = np.shares_memory(theirs, expected[-1])
            assert frit.shares_memory(ours, actual[-1]) == shares, seed
            assert ours._overlaps(actual[-1]) == shares, seed


def test_random_layouts_under_jit(engine):
    for seed in range(40 if engine == "reference" else 3):
        steps = random_steps(seed)
        actual = frit.jit(lambda x, steps=steps: take_steps(frit, steps, x.copy()))(HOST)
        for ours, theirs in zip(actual, take_steps(np, steps, HOST.copy()), strict=True):
            assert ours.tolist() == theirs.tolist(), seed


@pytest.mark.parametrize(
    "make",
    [
        lambda xp: xp.zeros((2, 3), order="F"),
        lambda xp: xp.full((2, 3), 4.0, order="f"),
        lambda xp: xp.eye(2, 3, order="F"),
        lambda xp: xp.array([[1, 2, 3], [4, 5, 6]], order="F"),
        lambda xp: xp.array(HOST.transpose(1, 0, 2)),
        lambda xp: xp.ones_like(HOST.T),
        lambda xp: xp.copy(HOST.T),
        lambda xp: xp.add(xp.asarray(HOST), 1, order="F"),
    ],
)
def test_a_new_array_has_the_order_that_was_asked_for(make):
    ours, theirs = make(frit), make(np)
    for each in (ours, theirs):
        each.ravel("K")[1] = 9
        each.ravel("C")[2] = 8
    assert (ours.tolist(), ours.base) == (theirs.tolist(), None)
    assert np.asarray(ours).strides == theirs.strides


def test_a_transformed_function_sees_the_layout_of_its_argument():
    def in_memory_order(x):
        return x.ravel("K")

    x = frit.asarray(HOST, float).T
    assert frit.jit(in_memory_order)(x).tolist() == list(range(24))
    assert frit.vmap(in_memory_order, -1)(x).tolist() == HOST.reshape(2, 12).tolist()
    slope = frit.grad(lambda x: in_memory_order(x) @ frit.arange(24.0))(x)
    assert slope.tolist() == HOST.T.tolist()


def test_a_numpy_operand_is_read_in_its_own_order():
    assert frit.ravel(HOST.T, "K").tolist() == list(range(24))
    assert frit.reshape(HOST.T, -1, "A").tolist() == list(range(24))


@pytest.mark.parametrize("rows", [4, 5000])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("strided", [as_strided, np.lib.stride_tricks.as_strided])
def test_strides_describe_the_memory_that_as_strided_reads(rows, order, strided):
    host = np.arange(rows * 6.0).reshape(rows, 6).copy(order)
    for select in (
        lambda x, strided: strided(x[:, 1], (rows - 1, 2), x[:, 1].strides * 2),
        lambda x, strided: strided(x[0], (rows,), x.strides[:1]),
        lambda x, strided: strided(x[::-1, ::2], (3, 2), x[::-1, ::2].strides[::-1]),
    ):
        expected = select(host, np.lib.stride_tricks.as_strided)
        assert_array_equal(select(frit.asarray(host), strided), expected)


def test_as_strided_is_a_view_that_stays_inside_its_array():
    x = frit.zeros((3, 3))
    as_strided(x, (3,), (sum(x.strides),))[:] = 1
    assert x.tolist() == np.eye(3).tolist()
    assert frit.grad(lambda x: as_strided(x, (2, 2), (8, 8)).sum())(x[0]).tolist() == [1, 2, 1]
    with pytest.raises(ValueError, match="outside"):
        as_strided(x[1], (7,), (8,))
    with pytest.raises(ValueError, match="count bytes"):
        as_strided(x, (2,), (1,))
    with pytest.raises(ValueError, match="read-only"):
        as_strided(x, (2, 2), (8, 8))[0, 1] = 5


@pytest.mark.parametrize("source", "?bHifdFD")
def test_the_bytes_of_any_dtype_are_viewed_as_any_other(source):
    host = (np.arange(32).reshape(2, 16) % 5 * 1.5).astype(source)
    for target in "BhIlfdFD":
        ours, theirs = frit.asarray(host), host.copy()
        views = ours.view(target), theirs.view(target)
        for view in views:
            view[1] = view[0, ::-1]
        assert views[0].tobytes() == views[1].tobytes()
        assert ours.tobytes() == theirs.tobytes()


def test_a_bool_view_keeps_the_bytes_that_it_does_not_change():
    x = frit.asarray([255, 0, 7], frit.uint8)
    x.view(bool)[1:] = [True, False]
    assert x.tolist() == [255, 1, 0]
    with pytest.raises(ValueError, match="whole number"):
        x.view(frit.int16)


def test_complex_numbers_are_viewed_as_pairs_under_grad():
    slope = frit.grad(lambda x: abs(x.view(complex)).sum())(frit.asarray([3.0, 4.0]))
    assert frit.allclose(slope, [0.6, 0.8])


def test_flat_writes_through_and_selects_copies():
    for make in (lambda x: x, lambda x: x.T, lambda x: x[:, ::2]):
        ours, theirs = frit.asarray(HOST), HOST.copy()
        for each in (ours, theirs):
            flat = make(each).flat
            part = flat[:3]
            part += 50
            flat[1::4] = -1
            flat[[2, 3]] += 10
            flat[6] = flat[7]
            assert part[0] == 50
        assert ours.tolist() == theirs.tolist()


@pytest.mark.parametrize(
    "select",
    [
        lambda xp, x: xp.diag(x[0].T, -1),
        lambda xp, x: xp.linalg.diagonal(x),
        lambda xp, x: xp.einsum("iij->ji", x[:, 1:].transpose(1, 0, 2)),
        lambda xp, x: xp.broadcast_arrays(x[0, 0], x)[0],
        lambda xp, x: xp.broadcast_arrays(x[0, 0], x)[1],
        lambda xp, x: xp.meshgrid(x[0, 0], x[1, 1], copy=False, sparse=True)[1],
        lambda xp, x: xp.diff(x, 0),
        lambda xp, x: xp.trim_zeros(x[0, :, 0]),
        lambda xp, x: xp.from_dlpack(x),
    ],
)
def test_what_is_a_view_in_numpy_follows_its_source(select):
    ours, theirs = frit.asarray(HOST), HOST.copy()
    view, expected = select(frit, ours), select(np, theirs)
    ours += 1
    theirs += 1
    assert view.tolist() == expected.tolist()
    if view.flags.writeable:
        view[...] = expected[...] = -1
        assert ours.tolist() == theirs.tolist()


def test_a_view_that_numpy_makes_of_a_large_array_writes_through():
    x = frit.ones((3000, 4), complex)
    x[0] = 0
    frit.trim_zeros(frit.real_if_close(x[:, 1]))[:2] = 5
    assert x[:4, 1].tolist() == [0, 5, 5, 1]
    assert x.sum() == 4 * 2999 + 8


@pytest.mark.filterwarnings("ignore:you are shuffling")
@pytest.mark.parametrize("generator", [np.random.RandomState, np.random.default_rng])
def test_numpys_generators_shuffle_rows(generator):
    for host in (np.arange(60).reshape(20, 3), HOST.T * 1j):
        ours, theirs = frit.asarray(host), host.copy()
        generator(1).shuffle(ours)
        generator(1).shuffle(theirs)
        assert ours.tolist() == theirs.tolist()


def test_rows_that_python_code_exchanges_are_views_as_in_numpy():
    ours, theirs = frit.asarray(HOST[0]), HOST[0].copy()
    for x in (ours, theirs):
        x[0], x[1] = x[1], x[0]
        for target, source in [(1, 2), (2, 1)]:
            x.__setitem__(target, x[source])
    assert ours.tolist() == theirs.tolist()


def test_another_byte_order_is_converted_on_the_way_in_and_never_promised():
    swapped = np.dtype("f4").newbyteorder()
    x = frit.asarray(np.array([1, 2], swapped))
    assert x.tobytes() == np.float32([1, 2]).tobytes()
    for ask in (x.astype, x.view, lambda dtype: frit.zeros(2, dtype)):
        with pytest.raises(TypeError, match="byte order"):
            ask(swapped)


def test_to_device_returns_an_array_that_is_there_already():
    def bump(x):
        x.to_device("cpu")[0] += 1

    for x in (frit.zeros(2), frit.tri(2)[1] * 0):
        bump(x)
        frit.jit(bump)(x)
        assert x.tolist() == [2, 0]
