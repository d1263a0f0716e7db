"""Sorts, running totals and work on rows, at sizes that take each of a GPU's ways of doing them."""

import random

import numpy as np
import pytest
from same_bits import assert_same_bits

import frit

pytestmark = pytest.mark.heavy


def expect_the_hosts_bits(device, function, *arguments):
    frit.set_engine("reference")
    expected = frit.eval(function(*map(frit.asarray, arguments)))
    frit.set_engine("compiled")
    actual = frit.jit(function)(*(frit.asarray(x, device=device) for x in arguments))
    for result, wanted in zip(actual, expected, strict=True):
        assert result.device == device
        assert_same_bits(np.asarray(result), np.asarray(wanted))


def with_ties(shape, dtype):
    """Values from the whole range, many of them equal, with the special floats among them."""
    generator = np.random.default_rng(0)
    if np.dtype(dtype).kind == "b":
        return generator.random(shape) < 0.5
    pool = np.frombuffer(generator.bytes(300 * np.dtype(dtype).itemsize), dtype)
    if np.dtype(dtype).kind == "f":
        pool = np.append(pool, np.array([0, -0.0, np.inf, -np.inf, np.nan, -np.nan], dtype))
    return generator.choice(pool, shape)


def normals(shape, dtype="f4"):
    return np.random.default_rng(1).standard_normal(shape).astype(dtype)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "f4", "f8"])
def test_sorts(device, dtype):
    def sorts(x):
        rows = x[:, :1500].reshape(2, 20, 75)
        return frit.sort(x), frit.argsort(x[0, ::-1], descending=True), frit.argsort(rows, axis=1)

    expect_the_hosts_bits(device, sorts, with_ties((2, 20_001), dtype))


def test_sequences_in_loops_and_of_one_repeated_number(device):
    def sequences(x):
        def step(i, state):
            return frit.sort(state * (i + 1) % 7)

        by_counter = frit.fori_loop(
            0, 3, lambda i, y: y + frit.cumsum(frit.full(40, i)), frit.zeros(40, int)
        )
        gated = frit.while_loop(lambda y: y[0] < 9, lambda y: frit.sort(-y) * -1 + 1, x)
        return (
            frit.fori_loop(0, 5, step, x),
            gated,
            by_counter + x[0],
            frit.argsort(frit.full(9, x[0])),
        )

    expect_the_hosts_bits(device, sequences, normals(200))


@pytest.mark.parametrize("shape", [(300_001,), (9000, 3), (70, 300), (4100, 2, 40), (700, 5)])
def test_running_totals(device, shape):
    def totals(x):
        counts = frit.cumsum(x > 0, axis=-1)
        return frit.cumsum(x, 0), frit.cumsum(x.T[::-1].astype("f8"), 0), frit.cummax(x, 0), counts

    expect_the_hosts_bits(device, totals, normals(shape))


@pytest.mark.parametrize("shape", [(9000, 6), (900, 17), (3, 70, 100), (70, 5000), (66, 13_000)])
def test_rows_that_are_reduced_and_used_again(device, shape):
    def softmax(x):
        weights = frit.exp(x - x.max(-1, keepdims=True))
        return weights / weights.sum(-1, keepdims=True)

    def normalised(x):
        return (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)

    def rows(x):
        slope = frit.grad(lambda x: (softmax(x) * x[..., ::-1]).sum())(x)
        again = frit.fori_loop(0, 2, lambda _, y: normalised(softmax(y) + x), x)
        return softmax(x), slope, again, softmax(normalised(x)[..., ::-1] + 1)

    expect_the_hosts_bits(device, rows, normals(shape))


def random_steps_on_rows(seed):
    """A function whose steps each use something that has been found for a whole row."""

    def overwrite(x, found):
        x = x.copy()
        x[..., 1 : x.shape[-1] // 3 + 2] = found
        return x

    summaries = [
        lambda x: x.max(-1, keepdims=True),
        lambda x: frit.sin(x).mean(-1, keepdims=True),
        lambda x: x[..., ::2].min(-1, keepdims=True),
        lambda x: frit.take_along_axis(x, x.argmax(-1, keepdims=True), -1),
        lambda x: (x * x[..., ::-1]).mean(-1, keepdims=True) + x[..., :1],
    ]
    steps = [
        lambda x, found: frit.tanh(x - found),
        lambda x, found: frit.sin(x[..., ::-1] * found),
        lambda x, found: frit.where(x > found / 2, x, -found),
        overwrite,
    ]

    def function(x):
        dice = random.Random(seed)
        arrays, results = [x], []
        for _ in range(dice.randint(2, 4)):
            found = dice.choice(summaries)(dice.choice(arrays[-2:]))
            arrays.append(dice.choice(steps)(arrays[-1], found))
            results += dice.choice([[], [], [found], [arrays[-1]]])
        return *results, arrays[-1]

    return function


@pytest.mark.parametrize("seed", range(12))
def test_random_steps_on_rows(device, seed):
    shape = [(500, 60), (4, 1500, 7), (5, 20, 333)][seed % 3]
    function = random_steps_on_rows(seed)

    def twice(x):
        return (frit.fori_loop(0, 2, lambda _, y: function(y)[-1], x),)

    expect_the_hosts_bits(device, twice if seed % 4 == 0 else function, normals(shape))


@pytest.mark.parametrize("dtype", ["?", "i1", "u4", "i8", "f4", "f8"])
def test_positions_of_extremes(device, dtype):
    def positions(x):
        ends = frit.where(frit.arange(x.size) < x.size - 2, x[0, 0], x.ravel())
        along = [f(x, axis) for f in (frit.argmax, frit.argmin) for axis in (None, 0, 1)]
        return *along, ends.argmax(), ends.argmin()

    expect_the_hosts_bits(device, positions, with_ties((301, 50), dtype))


def test_scattered_products_keep_their_order(device):
    def products(x, rows, columns, factors):
        whole, single = x.copy(), x.copy()
        frit.multiply.at(whole, rows, factors)
        frit.multiply.at(single, (rows, columns), factors[:, 0])
        return whole, single

    rows, columns = np.random.default_rng(2).integers(-3, [[300], [3]], (2, 9000))
    factors = 1 + normals((9000, 3)) / 9
    expect_the_hosts_bits(device, products, normals((400, 3)), rows, columns, factors)
