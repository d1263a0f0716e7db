"""A loop whose steps are independent runs as work on whole arrays, with the loop's results."""

import numpy as np
import pytest

import frit


def python_loop(lower, upper, body, carry):
    carry = frit.tree_map(lambda x: x.copy(), carry)
    for i in range(lower, upper):
        carry = body(i, carry)
    return carry


def normals(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def loops_left(program, *arguments):
    """How many loops the program still has, once it has given Python's result."""
    expected = program(python_loop, *arguments)

    def traced(*arrays):
        return program(frit.fori_loop, *arrays)

    arrays = [frit.asarray(x) for x in arguments]
    for function in (traced, frit.jit(traced)):
        frit.tree_map(np.testing.assert_array_equal, function(*arrays), expected)
    return len(frit.explain(traced, *arrays).loops)


def updating(target, value, lower=0, upper=10):
    def program(loop, x, y):
        def body(i, y):
            y[target(i)] = value(i, x, y)
            return y

        return loop(lower, upper, body, y)

    return program


INDEPENDENT = {
    "in place": updating(lambda i: i, lambda i, x, y: 2 * x[i] + y[i]),
    "reads ahead": updating(lambda i: i, lambda i, x, y: y[i + 1] - y[i]),
    "backwards": updating(lambda i: 29 - i, lambda i, x, y: x[3 * i] + y[28 - i]),
    "from the end": updating(lambda i: -i, lambda i, x, y: x[-i] + y[-i], lower=1),
    "red and black": updating(lambda i: 2 * i + 1, lambda i, x, y: y[2 * i] + y[2 * i + 2]),
    "the other half": updating(lambda i: i + 15, lambda i, x, y: y[9 - i] + y[:3].max(axis=0)),
    "one place": updating(lambda i: 0 * i + 4, lambda i, x, y: x[i]),
    "places that repeat": updating(lambda i: i * i % 7, lambda i, x, y: x[i] + i),
    "wraps round": updating(lambda i: i, lambda i, x, y: x[i - 1]),
}
DEPENDENT = {
    "reads behind": updating(lambda i: i, lambda i, x, y: y[i - 1] + x[i], lower=1),
    "reads far behind": updating(lambda i: i + 9, lambda i, x, y: y[i] + 1),
    "wraps round to itself": updating(lambda i: i - 5, lambda i, x, y: y[i + 20] + 1),
    "reverses": updating(lambda i: i, lambda i, x, y: y[9 - i] + 1),
    "reads a fixed place": updating(lambda i: i, lambda i, x, y: y[3] + x[i]),
    "reads it all": updating(lambda i: i, lambda i, x, y: y.max(axis=0) + 1),
    "counts": updating(lambda i: i * i % 7, lambda i, x, y: y[i * i % 7] + 1),
    "spreads": updating(lambda i: 2 * i, lambda i, x, y: y[i] + 1),
}


@pytest.mark.parametrize("shape", [(30,), (30, 3)])
@pytest.mark.parametrize("name", [*INDEPENDENT, *DEPENDENT])
def test_only_independent_steps_lose_their_loop(name, shape, engine):
    program = (INDEPENDENT | DEPENDENT)[name]
    assert loops_left(program, normals(*shape), normals(*shape, seed=1)) == (name in DEPENDENT)


@pytest.mark.parametrize(
    ("place", "source", "loops"),
    [
        (lambda i, j: (i, j), lambda i, j: (i, j), 0),
        (lambda i, j: (j, i), lambda i, j: (j, i + 1), 0),
        (lambda i, j: (i + 1, j + 1), lambda i, j: (i, j), 1),
        (lambda i, j: (i, j + 1), lambda i, j: (i, j), 2),
        (lambda i, j: (i, j), lambda i, j: (j, i), 2),
    ],
)
def test_nested_loops(place, source, loops, engine):
    def program(loop, x, y):
        def row(i, y):
            def element(j, y):
                y[place(i, j)] = y[source(i, j)] / 2 + x[j, 6 - i]
                return y

            return loop(0, 7, element, y)

        return loop(0, 5, row, y)

    assert loops_left(program, normals(9, 9), normals(9, 9, seed=1)) == loops


def test_a_product_by_three_loops_keeps_only_its_sum(engine):
    def program(loop, a, b, c):
        def row(i, c):
            def element(j, c):
                c[i * 6 + j] = loop(0, 5, lambda k, total: total + a[i, k] * b[k, j], 0 * a[0, 0])
                return c

            return loop(0, 6, element, c)

        return loop(0, 4, row, c)

    assert loops_left(program, normals(4, 5), normals(5, 6), np.zeros(24)) == 1


def random_program(rng):
    """A few statements with affine indices, on two grids of 12 by 12."""

    def index():
        speed = int(rng.choice([0, 1, 1, 1, -1, 2]))
        start = int(rng.integers(-2, 2) if rng.random() < 0.2 else rng.integers(3))
        start += 6 * (speed < 0)
        return lambda i: speed * i + start if speed else start

    def place():
        first, second, kind = index(), index(), rng.integers(5)
        kinds = [
            lambda i: (first(i), second(i)),
            lambda i: (first(i), second(i)),
            lambda i: (first(i), slice(1, 9, 2)),
            lambda i: (slice(9, 1, -2), second(i)),
            lambda i: (first(i), slice(4)),
        ]
        return rng.integers(2), kinds[kind]

    statements = [(place(), place()) for _ in range(rng.integers(1, 4))]

    def body(i, grids):
        for (target, to), (source, at) in statements:
            grids[target][to(i)] = grids[source][at(i)].max() / 2 + i
        return grids

    return lambda loop, *grids: loop(0, 5, body, list(grids))


def test_random_statements_give_pythons_result():
    frit.set_engine("reference")
    grids = normals(12, 12), normals(12, 12, seed=1)
    left = [loops_left(random_program(np.random.default_rng(n)), *grids) for n in range(150)]
    assert 20 < left.count(0) < 130


def test_an_index_out_of_range_raises(engine):
    program = updating(lambda i: i + 25, lambda i, x, y: x[i])
    with pytest.raises(IndexError, match="out of bounds for axis 0 with size 30"):
        frit.eval(program(frit.fori_loop, frit.ones(30), frit.ones(30)))


def test_derivatives_and_batches_follow(engine):
    program = updating(lambda i: i, lambda i, x, y: frit.sin(x[i]) * y[i + 1] + x[0])
    x, y = frit.asarray(normals(4, 30)), frit.asarray(normals(30, seed=1))

    def gradients(loop):
        return frit.vmap(
            frit.grad(lambda x, y: (program(loop, x, y) ** 2).sum(), (0, 1)), (0, None)
        )

    frit.tree_map(
        np.testing.assert_allclose, gradients(frit.fori_loop)(x, y), gradients(python_loop)(x, y)
    )


def test_steps_with_large_temporaries_stay_a_loop():
    program = updating(lambda i: i, lambda i, x, y: (x * (i + 1)).max(), upper=300)
    assert loops_left(program, normals(10_000), np.zeros(300)) == 1


def put(y, index, value):
    y[index] = value
    return y


def test_complex_carries():
    def program(loop, x):
        z = x * 1j
        return loop(0, 4, lambda i, c: (c[0], put(c[1], i, c[0][i] + i)), (z, frit.zeros_like(z)))

    assert loops_left(program, normals(4)) == 0
    stacked = frit.scan(lambda c, x: (c, x * 1j), 0.0, frit.arange(4.0))[1]
    np.testing.assert_array_equal(stacked, np.arange(4) * 1j)


def test_bounds_that_no_float_holds():
    start = 1_700_000_000_000_000_001
    for place in (lambda i: i % 4), (lambda i: i - start):
        loops_left(
            lambda loop, y, place=place: loop(
                start, start + 4, lambda i, y: put(y, place(i), i), y
            ),
            np.zeros(4, int),
        )


def test_a_short_loop_over_a_column_copies_no_column():
    def part(_, y):
        return frit.fori_loop(0, 8, lambda i, y: put(y, (i, 3), y[i, 3] + y[i, 4]), y)

    def program(y):
        return frit.fori_loop(0, 5, part, y)

    y = normals(1237, 6)
    expected = y.copy()
    for _ in range(5):
        expected[:8, 3] += expected[:8, 4]
    np.testing.assert_array_equal(frit.jit(program)(y), expected)
    assert "< 1237" not in frit.explain(program, y).kernel_ir
