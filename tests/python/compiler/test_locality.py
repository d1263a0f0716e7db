"""The passes that arrange work around caches and vector loads, on arrays large enough for them."""

import numpy as np
import pytest

import frit


def normals(*shape, dtype=np.float32, seed=0):
    return frit.asarray(np.random.default_rng(seed).normal(size=shape).astype(dtype))


def compiled_source(function, *arguments, threads=(2,)):
    """The generated code, once it has given the reference engine's bits."""
    frit.set_engine("reference")
    expected = frit.jit(function)(*arguments)
    frit.set_engine("compiled")
    for count in threads:
        frit.set_num_threads(count)
        frit.tree_map(np.testing.assert_array_equal, frit.jit(function)(*arguments), expected)
    return frit.explain(function, *arguments).source


def random_stage(rng):
    """A step on two grids: their rows are shifted, reversed, reduced or updated in place."""
    reach, kind = int(rng.integers(1, 4)), rng.integers(7)

    def stage(u, v):
        if kind == 0:
            u[reach:-reach, 1:] = (u[: -2 * reach, 1:] + v[2 * reach :, :-1]) / 2
        elif kind == 1:
            v[:-reach] += u[reach:] / 4
        elif kind == 2:
            u = u - u.mean(axis=1, keepdims=True)
        elif kind == 3:
            u = (frit.roll(u, reach, axis=0) + v) / 2
        elif kind == 4:
            u, v = v, (u[::-1] + v) / 2
        elif kind == 5:
            v = v / 2 + u[reach * 50]
        else:
            u[reach:] = u[:-reach] / 2 - u[reach:].max(axis=1, keepdims=True) / 8
        return u, v

    return stage


@pytest.mark.parametrize("seed", range(12))
def test_swept_steps_give_the_same_bits(seed):
    rng = np.random.default_rng(seed)
    shape = int(rng.integers(600, 900)), int(rng.integers(300, 500))
    stages = [random_stage(rng) for _ in range(rng.integers(1, 4))]

    def step(_, state):
        for stage in stages:
            state = stage(*state)
        u, v = state
        u[1:-1, 1:] = (u[:-2, 1:] + u[2:, :-1] + v[1:-1, 1:]) / 3
        return u, v

    def simulate(u, v):
        return frit.fori_loop(0, 13, step, (u, v))

    grids = normals(*shape), normals(*shape, seed=1)
    assert "frit_add_to_sweep" in compiled_source(simulate, *grids, threads=(1, 2, 3))


def test_a_sweep_takes_more_steps_than_its_queue_holds():
    def step(_, u):
        u[1:-1, 1:-1] = (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]) / 4
        return u

    source = compiled_source(lambda u: frit.fori_loop(0, 150, step, u), normals(2000, 100))
    assert "frit_add_to_sweep" in source


def with_a_source(i, u):
    u[1:-1, 1:-1] = (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]) / 4
    u[100, 100] += frit.sin(i)
    return u


def periodic(_, u):
    return sum(frit.roll(u, shift, axis) for shift in (1, -1) for axis in (0, 1)) / 4


def periodic_and_driven(i, u):
    return (frit.roll(u, 2, 0) + frit.roll(u, -1, 0)) * frit.cos(i).astype(u.dtype) + u[-1]


def centred(i, u):
    u = frit.roll(u, 1, axis=0) + i
    return u - u.mean(axis=1, keepdims=True) / 2


@pytest.mark.parametrize("step", [with_a_source, periodic, periodic_and_driven, centred])
def test_one_sweep_spans_steps_that_read_the_counter_or_wrap_around(step):
    def simulate(u):
        return frit.fori_loop(0, 23, step, u)

    source = compiled_source(simulate, normals(1201, 403), threads=(1, 2, 3))
    assert source.count("call i64 @frit_finish_sweep") <= 2


def test_a_border_that_is_updated_in_place_is_not_copied():
    def damp(u):
        u = frit.exp(u - u.sum())
        return frit.fori_loop(0, 3, lambda _, u: halve_inside(u), u)

    def halve_inside(u):
        u[1:-1, 1:-1] /= 2 + u[1:-1, 1:-1].sum()
        return u

    compiled_source(damp, normals(40, 50))
    loop = frit.explain(damp, normals(40, 50)).kernel_ir.partition("loop ")[2]
    assert loop.count("map v0") == 1


@pytest.mark.parametrize("dimensions", [2, 3, 4, 5, 8])
def test_forces_need_no_array_of_pairs(dimensions):
    def forces(x):
        offsets = x[None] - x[:, None]
        return (offsets / frit.sqrt(1 + (offsets**2).sum(axis=-1))[..., None]).sum(axis=1)

    points = normals(301, dimensions)
    compiled_source(forces, points)
    report = frit.explain(forces, points)
    assert report.temporary_bytes < 301 * 301 // 4
    assert report.kernel_ir.count("sqrt") == 1


def test_points_that_every_row_rereads_are_packed():
    def distances(x, y):
        return ((x[:, None] - y) ** 2).sum(axis=-1)

    x, y = normals(70, 5), normals(131, 5, seed=1)
    compiled_source(distances, x, y)
    inner_loop = frit.explain(distances, x, y).kernel_ir.rpartition("map v1")[2]
    assert "5*v1" not in inner_loop


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int8])
@pytest.mark.parametrize("fields", [4, 5, 7, 8, 13, 16])
def test_short_rows_are_loaded_as_whole_vectors(fields, dtype):
    weights = np.arange(fields, dtype=dtype)
    rows = (10 * normals(1024 + 37, fields)).astype(dtype)
    compiled_source(lambda x: (x * weights).max(axis=1), rows)
    source = compiled_source(lambda x: (x * weights).max(axis=1), rows[:1024])
    assert source.count("insertelement") <= 2 * fields


@pytest.mark.parametrize("side", [512, 513, 600])
def test_a_transposed_array_is_read_in_strips(side):
    x = normals(side, side)
    for function in (lambda x: x + x.T, lambda x: x.T.sum(), lambda x: frit.roll(x.T, 3, axis=1)):
        compiled_source(function, x, threads=(1, 3))
        assert "map v2 < 32" in frit.explain(function, x).kernel_ir


def test_multiples_of_a_stored_array_are_not_stored_too():
    def spread(x):
        costly = frit.sin(frit.exp(x))
        double = 2 * costly
        triple = double + costly
        total = triple.sum()
        return (costly * total).sum() + (double / total).max() + (triple - total).min()

    x = normals(1024, 1024)
    compiled_source(spread, x)
    assert frit.explain(spread, x).temporary_bytes < 1.1 * x.nbytes


def test_a_sum_down_the_columns_prefetches_its_rows():
    assert "llvm.prefetch" in compiled_source(lambda x: x.sum(axis=0), normals(1100, 515))


@pytest.mark.parametrize("steps", [1, 2, 3])
def test_a_result_is_found_after_any_number_of_swaps(steps):
    def shift(u, count):
        return frit.fori_loop(0, count, lambda _, u: frit.roll(u, 1) + 1, u)

    compiled_source(shift, normals(1000), steps)


def shifted(x, out):
    out[3:] = 2 * x[:-3] + x[3:]
    return out


def shifted_in_place(x, _):
    x[3:] *= 3
    return x


def from_a_temporary(x, out):
    y = (x + out).cumsum()
    y[1:] = y[1:] * 3 + 1
    return y


@pytest.mark.parametrize("f", [shifted, shifted_in_place, from_a_temporary])
@pytest.mark.parametrize("length", [323, 1283, 1000, 400_011])
@pytest.mark.parametrize("dtype", ["float64", "int8"])
def test_stores_at_an_offset_reach_each_element_as_if_once(f, length, dtype):
    frit.set_engine("compiled")
    x, out = np.random.default_rng(0).integers(0, 9, (2, length)).astype(dtype)
    found = frit.jit(f)(frit.array(x), frit.array(out))
    np.testing.assert_array_equal(found, f(x, out))
