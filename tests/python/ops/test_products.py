import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from against_numpy import DTYPES, FLOATS, assert_same, check, sample

import frit

# Each is used once small, so that it is inlined, and once large, so that BLAS gets it.
SHAPES = [
    "k k",
    "mk k",
    "k kn",
    "mk kn",
    "2mk kn",
    "mk 2kn",
    "21mk 3kn",
    "2mk k",
    "k 2kn",
    "1k kn",
    "m1 1n",
    "0mk kn",
]
LAYOUTS = {
    "rows": lambda x: x[:200, :200],
    "columns": lambda x: x[7:207, 3:203].T,
    "every other row": lambda x: x[::2, :200],
    "every other column": lambda x: x[:200, ::2],
    "reversed": lambda x: x[199::-1, :200],
}


def whole_numbers(shape, dtype=np.float32, seed=0):
    """Their products and sums are exact in any order."""
    return (sample(shape, np.int8, seed) % 9 - 4).astype(dtype)


@pytest.mark.parametrize("shapes", SHAPES)
@pytest.mark.parametrize("lengths", [(2, 3, 4), (190, 201, 170)])
def test_shapes(engine, shapes, lengths):
    named = dict(zip("mkn", lengths, strict=True))
    x, y = (
        whole_numbers([named.get(axis) or int(axis) for axis in shape], seed=seed)
        for seed, shape in enumerate(shapes.split())
    )
    check(lambda xp, x, y: [x @ y, xp.dot(x, y)], x, y)


@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes(dtype):
    x, y = whole_numbers((30, 40), dtype), whole_numbers((40, 9), np.int16)
    # Terms near 2**64 that cancel in float64 would leave only the order of the sum.
    y = abs(y) if dtype == np.uint64 else y
    check(lambda xp, x, y: [x @ x.T, x[0] @ x[1], x @ y], x, y, rtol=1e-12)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_strided_operands(engine, dtype, layout):
    def products(xp, x, y):
        a = LAYOUTS[layout](x)
        b = y[:200, :200]
        return [
            a @ b,
            b @ a,
            a @ a.T,
            a.T @ a,
            a @ a,
            a @ y[::2, 5],
            y[3, ::-2] @ a,
            a @ xp.broadcast_to(y[0, :200], (200, 200)),
        ]

    check(products, whole_numbers((400, 400), dtype), whole_numbers((400, 400), dtype, seed=1))


@pytest.mark.parametrize("width", [1, 3])
def test_many_thin_products_with_one_matrix(engine, width):
    matrix, thin = whole_numbers((170, 200)), whole_numbers((2, 600, 200, width), seed=1)
    check(lambda xp, a, b: [a @ b, b.mT @ a.T], matrix, thin)


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_large_products_at_each_thread_count(threads):
    frit.set_num_threads(threads)
    check(lambda xp, x: [x @ x.T, x @ x[:300]], whole_numbers((701, 300)))


def test_a_normalised_product_matches_float64():
    x, y = np.random.default_rng(0).random((2, 1000, 1000), np.float32)
    z = frit.asarray(x) @ frit.asarray(y)
    z /= z.sum()
    expected = x.astype(float) @ y.astype(float)
    np.testing.assert_allclose(z, expected / expected.sum(), rtol=1e-5)


def test_an_empty_sum_is_zero_in_dirty_memory(engine):
    for shape in ((2, 3), (200, 300)):
        frit.eval(frit.asarray(np.ones(shape)) * np.nan)
        assert_same(frit.ones((shape[0], 0)) @ frit.ones((0, shape[1])), np.zeros(shape))


def test_other_products():
    x = whole_numbers((2, 3, 4))
    check(
        lambda xp, x: [
            xp.tensordot(x, x, ((0, 2), (0, 2))),
            xp.tensordot(x, x.T, 1),
            xp.tensordot(x, x, 0),
        ],
        x,
    )
    check(lambda xp, x: [xp.outer(x[0], x[1, 0]), xp.trace(x, 1, 1, 2), xp.dot(x, 2.0)], x)


def test_several_threads_multiply_at_once():
    x = whole_numbers((300, 300))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: frit.eval((frit.asarray(x) + n) @ x), range(16)))
    assert_same(results, [(x + n) @ x for n in range(16)])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_multiplies():
    def multiply():
        assert (frit.ones((400, 400)) @ frit.full((400, 400), 2.0)).min() == 800

    frit.set_num_threads(2)
    multiply()
    child = multiprocessing.get_context("fork").Process(target=multiply, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ((2, 3), (2, 3), r"matmul: shapes \(2, 3\) and \(2, 3\)"),
        ((3,), (4,), "not aligned"),
        ((), (3,), "scalar"),
        ((2, 3, 3), (4, 3, 3), "broadcast"),
    ],
)
def test_errors(first, second, message):
    with pytest.raises(ValueError, match=message):
        frit.ones(first) @ frit.ones(second)


@pytest.mark.parametrize(("rows", "columns"), [(1, 7), (7, 1), (16, 8), (64, 64)])
def test_a_small_result_of_a_long_product_is_the_same_at_any_thread_count(rows, columns):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(20_001, rows)), rng.normal(size=(20_001, columns))
    results = []
    for threads in (1, 3):
        frit.set_num_threads(threads)
        results.append(np.asarray(frit.asarray(x).T @ frit.asarray(y)))
    np.testing.assert_array_equal(*results)
    np.testing.assert_allclose(results[0], x.T @ y, atol=1e-10)
