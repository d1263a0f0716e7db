"""The programs in benchmarks/ give NumPy's values, and their suites report what they measure."""

import numpy as np
import pytest

import frit
from benchmarks import cliffs, fusion, ordinary, peers, science, sizes
from benchmarks.case import Case, in_jax, in_numba, in_numpy
from benchmarks.comparison import Comparison
from benchmarks.family import Family, draw
from benchmarks.timing import Timer
from frit.bench.checks import WrongAnswerError
from frit.bench.inputs import normals

SCALE = 1e-4


class StatedTimes(Timer):
    """Takes each call's result as its time."""

    def take_turn(self, call):
        return float(call())


def taking(seconds, work=1):
    return lambda *, scale: Case("", lambda xp: xp.asarray(seconds), (), work, library=in_numpy)


def sweep(costs):
    family = Family("f", "side", lambda size, scale: taking(costs[size])(scale=scale), list(costs))
    return family.measure(StatedTimes(), 1)


@pytest.mark.parametrize("suite", [cliffs, fusion, peers], ids=["cliffs", "fusion", "peers"])
def test_the_compared_programs_give_numpys_values(suite):
    frit.set_engine("reference")
    for comparison in suite.ENTRIES:
        for make in (comparison.baseline, comparison.subject):
            case = make(scale=SCALE)
            # These take seconds to compile, and are checked whenever they are timed.
            if case.library not in (in_jax, in_numba):
                case.prepare()


def test_the_solvers_and_filters_of_the_science_suite_run_and_agree_with_scipy():
    frit.set_engine("reference")
    for comparison in science.ENTRIES:
        if not comparison.is_start:
            comparison.subject(scale=SCALE).prepare()


def test_each_family_gives_numpys_values():
    frit.set_engine("reference")
    for family in sizes.ENTRIES:
        for size in (1, 5):
            family.make(size, scale=SCALE).prepare()


@pytest.mark.parametrize("program", ordinary.ENTRIES, ids=lambda each: each.name)
def test_an_ordinary_function_gives_pythons_result_and_its_derivative(program):
    frit.set_engine("compiled")
    size, function = program.small_size, program.function
    program.check(program.outcome(frit.jit(function), size), program.outcome(function, size))
    frit.set_engine("reference")
    first, *others = program.arguments(size)
    if np.result_type(first) != np.float64:
        return

    def loss(first):
        arguments = [x.copy() if np.ndim(x) else x for x in (first, *others)]
        outputs = frit.tree_leaves([function(*arguments), arguments])
        floats = [x for x in outputs if np.result_type(x) == np.float64]
        return sum(np.sin(np.where(np.isfinite(x), x, 0)).sum() for x in floats)

    # Conjugate gradients need a symmetric matrix.
    step = 1e-7 * np.random.default_rng(0).normal(size=first.shape)
    step = step + step.T if step.shape == step.T.shape else step
    slope = (frit.jit(frit.grad(loss))(first) * step).sum()
    assert slope == pytest.approx((loss(first + step) - loss(first - step)) / 2, 1e-4, 1e-11)


def test_a_wrong_result_is_not_timed():
    case = Case("", lambda _xp, x: 1.001 * x, (normals(5),), 5, lambda _xp, x: x)
    with pytest.raises(WrongAnswerError):
        case.prepare()


@pytest.mark.parametrize(
    ("work", "verdict"), [(4, "pair: 1.00x, limit 1.5x"), (2, "pair: 2.00x, limit 1.5x, MISSED")]
)
def test_a_comparison_is_of_times_per_unit_of_work(work, verdict):
    pair = Comparison("pair", "term", taking(1.0), taking(4.0, work), 1.5)
    assert pair.describe(pair.measure(StatedTimes(), 1)).splitlines()[0] == verdict


def test_a_sweep_finds_the_steps_above_the_free_sizes(tmp_path):
    curve = sweep({3: 1.0, 4: 2.0, 5: 2.5, 6: 5.0, 7: 5.0})
    assert [(step.before, step.size, step.ratio) for step in curve.steps] == [(5, 6, 2)]
    draw([curve], tmp_path / "f.png")
    assert (tmp_path / "f.png").stat().st_size > 0


def test_whole_vectors_excuse_only_the_step_after_a_whole_vector():
    frit.set_vector_bytes(16)
    assert sweep({4: 1.0, 5: 2.0}).is_within_limit
    assert not sweep({4: 1.0, 5: 2.5}).is_within_limit
    assert not sweep({5: 1.0, 6: 2.0}).is_within_limit
