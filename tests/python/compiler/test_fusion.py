"""What the compiler makes of ordinary programs, by counting launches and temporary bytes."""

import numpy as np
import pytest

import frit

ROWS, COLUMNS = 700, 600
ARRAY_BYTES = 4 * ROWS * COLUMNS


@pytest.fixture
def x():
    return frit.asarray(np.random.default_rng(0).normal(size=(ROWS, COLUMNS)).astype(np.float32))


def checked_report(function, *arguments):
    """The report on a function, once a real call has agreed with it and with the reference."""
    report = frit.explain(function, *arguments)
    frit.set_engine("reference")
    expected = np.asarray(frit.jit(function)(*arguments))
    frit.set_engine("compiled")
    before = frit.stats()["launches"]
    result = frit.jit(function)(*arguments)
    assert frit.stats()["launches"] - before == report.launches
    np.testing.assert_array_equal(result, expected)
    return report


def laplacian(u):
    return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]


ONE_PASS = {
    "maps": lambda x: 1.05 * frit.where(x > 0, x, 1.67 * frit.exp(x) - 1.67),
    "views": lambda x: (frit.sin(x).T[::-1, 1::2] * 2).reshape(-1) + 1,
    "broadcast": lambda x: x * x[0] + x[:, :1],
    "iota": lambda x: x * frit.arange(COLUMNS, dtype=frit.float32),
    "concatenate": lambda x: frit.exp(frit.concatenate([x + 1, x * 2], axis=1)),
    "padded stencil": lambda x: laplacian(frit.pad(x, 1)),
    "roll": lambda x: frit.roll(x, 1, axis=1) - frit.roll(x, -1, axis=0),
    "map, reduce and map": lambda x: frit.sqrt(frit.sum(x * x, axis=1)) + 1,
    "whole reduction": lambda x: frit.exp(x).mean(),
    "sibling reductions": lambda x: x.max() - x.min() + x.sum(),
    "outer reduction": lambda x: frit.tanh(x).sum(axis=0),
    "pairwise": lambda x: ((x[:90, None] - x[None, :90]) ** 2).sum(axis=-1),
    "nested reductions": lambda x: frit.sqrt((x * x).sum(axis=1)).sum(),
}


@pytest.mark.parametrize("name", ONE_PASS)
def test_one_launch_and_no_temporary_array(name, x):
    report = checked_report(ONE_PASS[name], x)
    assert report.launches == 1
    assert report.temporary_bytes < ARRAY_BYTES // 20


def test_a_reduction_that_is_broadcast_back_takes_two_passes(x):
    assert checked_report(lambda x: x - x.mean(), x).launches == 2


def test_costly_work_is_stored_and_not_repeated(x):
    def normalised(x):
        weights = frit.exp(frit.sin(x))
        return weights / weights.sum()

    report = checked_report(normalised, x)
    assert report.launches == 2
    assert report.kernel_ir.count("exp.") == 1


def test_a_chain_of_stencils_is_not_expanded_exponentially(x):
    def smoothed(u):
        for _ in range(12):
            u = laplacian(u)
        return u

    assert len(checked_report(smoothed, x).kernel_ir.splitlines()) < 1500


def test_a_slice_costs_only_itself():
    assert (frit.arange(10**12) * 2)[5:7].tolist() == [10, 12]


def logistic_step(_, x):
    return 3.7 * x * (1 - x)


def test_independent_elements_loop_inside_one_kernel(x):
    report = checked_report(lambda x: frit.fori_loop(0, 50, logistic_step, abs(x) / 8), x)
    assert (report.launches, report.temporary_bytes) == (1, 0)
    assert "loop 0: lane-wise" in str(report)


def test_a_reduction_of_paths_stores_no_path(x):
    report = checked_report(lambda x: frit.fori_loop(0, 50, logistic_step, abs(x) / 8).mean(), x)
    assert report.launches == 1
    assert report.temporary_bytes < ARRAY_BYTES // 20


def test_a_few_numbers_for_each_element_stay_lane_wise(x):
    def rotate(_, points):
        return frit.stack([points[:, 1], -points[:, 0], points.sum(axis=1) / 3], axis=1)

    report = checked_report(lambda x: frit.fori_loop(0, 9, rotate, x.reshape(-1, 3)), x)
    assert report.launches == 1
    assert "loop 0: lane-wise" in str(report)


def test_small_state_with_a_reduction_is_one_function(x):
    def centre(row):
        return frit.fori_loop(0, 100, lambda _, v: v - 0.1 * v.mean(), row)

    report = checked_report(centre, x[0].copy().block_until_ready())
    assert report.launches == 1
    assert "loop 0: one native function" in str(report)
    assert "depends on other elements" in str(report)


def test_a_stencil_is_one_launch_for_each_step_and_one_spare_buffer(x):
    def diffuse(_, u):
        u[1:-1, 1:-1] += 0.1 * laplacian(u)
        return u

    report = checked_report(lambda x: frit.fori_loop(0, 7, diffuse, x + 1), x)
    assert report.launches == 1 + 7
    assert ARRAY_BYTES <= report.temporary_bytes < 1.1 * ARRAY_BYTES
    assert "loop 0: kernels at each step" in str(report)


def test_filling_an_array_in_a_loop_copies_nothing():
    def step(i, y):
        y[i] = 0.5 * y[i - 1] + 1
        return y

    report = checked_report(
        lambda y: frit.fori_loop(1, 5000, step, y + 1), frit.eval(frit.zeros(5000))
    )
    assert report.launches == 1
    assert report.temporary_bytes < 1000


@pytest.mark.parametrize("reverse", [False, True])
def test_a_scan_writes_its_outputs_from_inside_one_kernel(reverse, x):
    def smooth(x):
        return frit.scan(lambda s, row: (0.9 * s + row, s), x[0], x, reverse=reverse)[1]

    report = checked_report(smooth, x)
    assert report.launches == 1
    assert report.temporary_bytes < 100
    assert "loop 0: lane-wise" in str(report)


def test_rows_that_a_loop_leaves_out_keep_their_values(x):
    def overwrite(x, last):
        def step(i, state):
            row, rows = state
            rows[2 * i] = row
            return frit.cos(row), rows

        return frit.fori_loop(1, last, step, (x[0], x.copy()))[1]

    assert "loop 0: lane-wise" in str(checked_report(overwrite, x, 9))


def test_small_solves_run_inside_the_loop(x):
    def iterate(matrices):
        def step(_, v):
            factor = frit.linalg.cholesky(matrices @ matrices.mT + frit.eye(3, dtype=frit.float32))
            sign, _ = frit.linalg.slogdet(factor + v)
            return frit.linalg.solve(factor + v, v) * sign[:, None, None]

        return frit.fori_loop(0, 5, step, matrices[:, :, :1])

    report = checked_report(iterate, x[:, :9].reshape(-1, 3, 3).block_until_ready())
    assert "loop 0: lane-wise" in str(report)


@pytest.mark.parametrize("varies", [False, True])
def test_a_python_loop_becomes_a_loop(varies, x):
    def orbit(x):
        for step in range(200):
            x = frit.cos(x) * (0.001 * step if varies else 0.9) + 1
        return x

    report = checked_report(orbit, x[:50].block_until_ready())
    assert "loop 0: lane-wise" in str(report)
    assert report.kernel_ir.count("cos.") <= 5


def test_code_does_not_grow_with_the_trip_count(x):
    def lines(steps):
        report = frit.explain(lambda x: frit.fori_loop(0, steps, logistic_step, x), x)
        return len(report.source.splitlines())

    assert lines(10**7) == lines(10**12)


def test_what_a_loop_does_not_change_is_computed_once(x):
    def drift(v):
        return frit.fori_loop(0, 10, lambda _, total: total + (total * frit.exp(v)).mean(), 1.0)

    kernel_ir = checked_report(drift, (x[0] - 9).block_until_ready()).kernel_ir
    assert kernel_ir.index("exp.") < kernel_ir.index("loop ")
