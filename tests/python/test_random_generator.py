"""The stateful generator."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import frit
from frit.random import default_rng

CALLS = [
    ("random", ()),
    ("standard_normal", ()),
    ("standard_exponential", ()),
    ("standard_cauchy", ()),
    ("standard_gamma", (2.5,)),
    ("standard_t", (4,)),
    ("uniform", (-1, [2, 3])),
    ("normal", ([1, 5], 2)),
    ("laplace", (1, 2)),
    ("logistic", (1, 2)),
    ("gumbel", (1, 2)),
    ("exponential", (3,)),
    ("lognormal", (1, 0.5)),
    ("gamma", (2, [3, 0.1])),
    ("beta", (2, 5)),
    ("chisquare", (3,)),
    ("dirichlet", ([1, 2, 3],)),
    ("integers", (7,)),
    ("integers", (-3, [4, 90])),
    ("binomial", (30, 0.4)),
    ("poisson", (12,)),
    ("geometric", (0.3,)),
    ("multinomial", (50, [0.2, 0.3, 0.5])),
    ("choice", ([2.0, 3.0, 5.0],)),
]


@pytest.mark.parametrize(("name", "arguments"), CALLS)
def test_methods_mean_what_numpys_do(name, arguments):
    ours, theirs = getattr(default_rng(1), name), getattr(np.random.default_rng(1), name)
    for size in (None, 2, (5000, 2)):
        sample, expected = (
            np.asarray(ours(*arguments, size=size)),
            np.asarray(theirs(*arguments, size=size)),
        )
        assert (sample.shape, sample.dtype) == (expected.shape, expected.dtype)
    assert stats.ks_2samp(sample, expected, method="asymp").pvalue.min() > 1e-4


def test_a_seed_fixes_the_stream_and_each_draw_moves_on():
    first, second = default_rng(5), default_rng(frit.random.key(5))
    draws = [first.random(3).tolist() for _ in range(3)]
    assert draws == [second.random(3).tolist() for _ in range(3)]
    assert len(set(np.ravel(draws))) == 9
    assert default_rng(first) is first
    assert float(default_rng().random()) != float(default_rng().random())


def test_a_pickle_resumes_the_stream():
    rng = default_rng(5)
    rng.random()
    twin = pickle.loads(pickle.dumps(rng))
    assert twin.normal(size=3).tolist() == rng.normal(size=3).tolist()


def test_children_differ():
    rng = default_rng(5)
    assert len({float(each.random()) for each in [*rng.spawn(3), *rng.spawn(2), rng]}) == 6


def test_integers_reach_both_ends():
    rng = default_rng(0)
    assert set(rng.integers(1, 3, 200, endpoint=True).tolist()) == {1, 2, 3}
    assert max(rng.integers(2**64, size=50, dtype=np.uint64).tolist()) > 2**63


@pytest.mark.parametrize("make", [frit.asarray, np.array, list])
def test_shuffle_works_in_place(make):
    x = make(range(30))
    default_rng(0).shuffle(x)
    assert [int(item) for item in x] == default_rng(0).permutation(30).tolist() != list(range(30))


def test_permuted_shuffles_each_line_or_everything():
    x = np.arange(40).reshape(2, 20)
    lines = np.asarray(default_rng(0).permuted(x, axis=1))
    assert_array_equal(np.sort(lines), x)
    assert (lines[1] - lines[0] != 20).any()
    assert np.asarray(default_rng(0).permuted(x))[0].max() >= 20


def test_out_is_filled():
    out = frit.zeros((2, 3))
    default_rng(0).random(out=out[1])
    assert out.tolist() == [[0, 0, 0], default_rng(0).random(3).tolist()]
    with pytest.raises(ValueError, match="out has shape"):
        default_rng(0).random(4, out=out)


def test_a_negative_scale_is_refused():
    with pytest.raises(ValueError, match="normal: the scale"):
        default_rng(0).normal(0, -1)


def test_a_body_that_is_recorded_once_cannot_draw_from_a_captured_generator():
    rng = default_rng(0)
    with pytest.raises(frit.TracerError, match="next_key"):
        frit.vmap(lambda x: x + rng.normal())(frit.ones(2))
    with pytest.raises(frit.TracerError, match="next_key"):
        frit.fori_loop(0, 3, lambda i, x: x + rng.normal(), 0.0)
    assert float(rng.random()) == float(default_rng(0).random())


def test_a_traced_function_can_make_its_own_generator():
    def draw(seed):
        rng = default_rng(seed)
        return rng.normal(size=2) + rng.poisson(3)

    assert frit.jit(draw)(4).tolist() == draw(4).tolist()


def test_numpys_other_seeds_fix_a_stream():
    seeds = [[1, 2], np.array([1, 2]), np.random.SeedSequence([1, 2]), [2, 1], 2**100, 2**101]
    draws = [default_rng(seed).random().item() for seed in seeds]
    assert draws[0] == draws[1] == draws[2]
    assert len(set(draws)) == 4


def test_integers_may_be_bools():
    assert set(default_rng(0).integers(2, size=50, dtype=bool).tolist()) == {False, True}
    with pytest.raises(ValueError, match="out of range"):
        default_rng(0).integers(3, dtype=bool)


def test_a_numpy_seed_in_the_place_of_a_key_is_refused():
    with pytest.raises(TypeError, match="expected a key"):
        frit.random.normal(np.int64(42), (3,))
