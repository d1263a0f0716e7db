"""Resumed and thinned runs have the bits of longer ones."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from posteriors import EFFECTS, assert_same, eight_schools, nuts, quietly

from frit import distributions as dist, infer


@pytest.mark.parametrize(
    ("sampler", "options"),
    [
        (infer.nuts, {}),
        (infer.nuts, {"dense_mass": True, "dtype": np.float32, "thin": 2, "max_tree_depth": 2}),
        (infer.hmc, {"num_steps": 5, "first_chain": 3}),
    ],
)
def test_a_pickled_fit_goes_on_with_its_own_options(sampler, options):
    options = {"warmup": 100, "chains": 2, **options}
    whole = quietly(sampler, eight_schools, draws=60, **options)
    fit = pickle.loads(pickle.dumps(quietly(sampler, eight_schools, draws=17, **options)))
    fit = quietly(sampler, eight_schools, draws=3, resume=fit)
    assert_same(quietly(sampler, eight_schools, draws=40, resume=fit, **options), whole)


def test_an_executor_resumes_and_is_resumed():
    with ThreadPoolExecutor(2) as pool:
        fit = nuts(eight_schools, warmup=50, draws=10, executor=pool)
        fit = nuts(eight_schools, draws=10, resume=fit, executor=pool)
    assert_same(nuts(eight_schools, draws=5, resume=fit), nuts(eight_schools, warmup=50, draws=25))


def test_a_density_of_a_tree_resumes():
    def run(**options):
        start = {"a": np.zeros(2), "b": 1.0}
        return quietly(
            infer.nuts_density, lambda x: -(x["a"] ** 2).sum() - x["b"] ** 2, start, **options
        )

    assert_same(run(draws=5, resume=run(warmup=30, draws=5)), run(warmup=30, draws=10))


def test_thinning_keeps_every_third_draw_and_counts_all_steps_and_divergences():
    options = {"warmup": 0, "step_size": 1.0, "chains": 1}
    whole, thinned = (
        nuts(eight_schools, draws=300, **options),
        nuts(eight_schools, draws=100, thin=3, **options),
    )
    np.testing.assert_array_equal(thinned.draws["z"], whole.draws["z"][:, 2::3])
    assert thinned.stats["num_steps"].sum() == whole.stats["num_steps"].sum()
    diverging = whole.stats["diverging"].reshape(1, 100, 3).any(-1)
    assert diverging.any()
    np.testing.assert_array_equal(thinned.stats["diverging"], diverging)


def test_a_run_resumes_only_its_own_model_and_options():
    fit = nuts(eight_schools, warmup=50, draws=5)
    with pytest.raises(ValueError, match="data are not those of the fit"):
        nuts(eight_schools, EFFECTS + 1, resume=fit)
    with pytest.raises(ValueError, match="latent sites"):
        nuts(lambda: infer.sample("x", dist.Normal()), resume=fit)
    with pytest.raises(ValueError, match="chains=4, which a resumed run cannot change to 2"):
        nuts(eight_schools, resume=fit, chains=2)
    with pytest.raises(ValueError, match="no state of hmc's chains"):
        quietly(infer.hmc, eight_schools, resume=fit)
    with pytest.raises(ValueError, match="an earlier frit"):
        nuts(eight_schools, resume=infer.Fit(fit.draws, fit.stats, 0, False))
