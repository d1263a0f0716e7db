"""Rare events, derivatives of draws, and arguments that look like something else."""

import jax
import numpy as np
import pytest
from scipy import special

import frit
from frit import distributions as dist, random

KEY = random.key(5)
CELL = 2.0**-23


@pytest.mark.parametrize("layout", ["partitionable", "legacy"])
def test_a_probability_counts_to_less_than_the_spacing_of_uniforms(layout):
    # Each p lies a quarter of the way through the cell of its own uniform.
    key, count = random.key(5, layout), 200_000
    u = np.asarray(random.uniform(key, (count,), frit.float32))
    hits = np.asarray(random.bernoulli(key, u + np.float32(CELL / 4)))
    assert hits[u < 0.25].mean() == pytest.approx(0.25, abs=0.01)
    assert not random.bernoulli(key, u).any()
    assert random.bernoulli(key, u + np.float32(CELL)).all()


def test_rare_failures_count_too():
    u = np.asarray(random.uniform(KEY, (2_000_000,), frit.float32)).astype(float)
    is_high = u > 0.999
    logits = np.where(is_high, special.logit(u + CELL / 8), 0).astype(np.float32)
    hits = np.asarray(dist.Bernoulli(logits=logits).sample(KEY))
    assert hits[is_high].mean() == pytest.approx(1 / 8, abs=0.03)
    trials = 10**18
    failures = trials - dist.Binomial(trials, logits=40.0).sample(KEY, (2000,))
    assert failures.mean().item() == pytest.approx(trials * special.expit(-40), rel=0.05)


def test_a_rare_category_is_not_decided_by_the_spacing_of_uniforms():
    # Each rival's logit makes it win if its uniform lies in the top quarter of its cell.
    u = np.asarray(random.uniform(KEY, (2_000_000, 2), frit.float32)).astype(float)
    is_high = u[:, 1] > 1 - 2.0**-13
    with np.errstate(divide="ignore"):
        logits = np.log(-np.log(u + np.array([0, 0.75 * CELL]))).astype(np.float32)
    wins = np.asarray(random.categorical(KEY, np.where(is_high[:, None], logits, 0)))
    assert wins[is_high].mean() == pytest.approx(0.25, abs=0.1)


def test_a_gamma_draw_moves_with_its_quantile():
    a = np.array([1.0, 3, 50, 1e4])
    x = np.asarray(random.gamma(KEY, a))
    level, step = special.gammainc(a, x), 1e-5 * a
    expected = special.gammaincinv(a + step, level) - special.gammaincinv(a - step, level)
    slopes = frit.grad(frit.jit(lambda a: random.gamma(KEY, a).sum()))(a)
    np.testing.assert_allclose(slopes, expected / (2 * step), rtol=1e-6)


def test_derivatives_of_means_are_unbiased():
    slope = frit.grad(lambda a: frit.log(random.beta(KEY, a, 1.0, (20_000,))).mean())
    assert slope(0.5).item() == pytest.approx(1 / 0.5**2, rel=0.02)


def test_fold_in_refuses_what_it_would_cut_short():
    steps = np.array([1, 2**32 + 1])
    calls = [
        lambda: frit.jit(random.fold_in)(KEY, 2**32 + 1),
        lambda: frit.jit(random.fold_in)(KEY, -1),
        lambda: random.fold_in(KEY, steps[1]),
        lambda: frit.vmap(random.fold_in, in_axes=(None, 0))(KEY, steps),
    ]
    for call in calls:
        with pytest.raises(OverflowError, match="fold_in: the data"):
            random.key_data(call()).tolist()
    assert random.fold_in(KEY, np.int32(-1)) == frit.jit(random.fold_in)(KEY, 2**32 - 1)


def test_keys_of_jax_are_taken_or_refused_but_never_a_mean():
    expected = random.normal(KEY, (3,)).tolist()
    assert random.normal(jax.random.PRNGKey(5), (3,)).tolist() == expected
    assert dist.Normal().sample(jax.random.PRNGKey(5), (3,)).tolist() == expected
    for sampler in (random.normal, random.bits):
        with pytest.raises(TypeError, match="wrap_key_data"):
            sampler(jax.random.key(5), (3,))
    for words in ([0, 5], np.array([0, 5])):
        with pytest.raises(TypeError, match="expected a key"):
            random.normal(words, (3,))
    assert random.uniform((0, 5), (1, 6)).shape == (2,)


def test_the_global_shuffle_reorders_its_own_argument():
    rows = [frit.asarray([i]) for i in range(30)]
    for items in (list(range(30)), rows, np.arange(30), frit.arange(30)):
        random.seed(1)
        random.shuffle(x=items)
        np.testing.assert_array_equal(np.ravel(items), np.random.RandomState(1).permutation(30))
    with pytest.raises(TypeError, match="cannot reorder a tuple"):
        random.default_rng(0).shuffle((1, 2, 3))


@pytest.mark.parametrize(
    ("pvals", "shares"),
    [
        ([0.1, 0.3, 0], [0.1, 0.3, 0.6]),
        ([0.5, 0.9], [0.5, 0.5]),
        ([[0.25, 0.25], [1, 3]], [[0.25, 0.75], [0.25, 0.75]]),
        (np.float32([1 / 3, 1 / 3, 1 / 3, 0]), [1 / 3, 1 / 3, 1 / 3, 0]),
    ],
)
def test_the_generators_last_category_takes_the_remainder(pvals, shares):
    counts = random.default_rng(0).multinomial(10**12, pvals)
    np.testing.assert_allclose(counts / 10**12, shares, rtol=1e-4)
