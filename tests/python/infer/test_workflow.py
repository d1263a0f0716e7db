"""From a table with gaps to ArviZ."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from posteriors import KEY, assert_moments, nuts, quietly
from scipy import stats

import frit
from frit import distributions as dist, infer

TABLE = pd.DataFrame({"x": np.linspace(0, 1, 12), "group": [0, 1] * 6}, list("abcdefghijkl"))
TABLE["y"] = 4 * TABLE.x + np.random.default_rng(0).normal(size=12)


@pytest.fixture(scope="module")
def arviz():
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        import arviz
    return arviz


def line(table, *, slope_scale=5.0):
    levels = infer.sample("levels", dist.Normal().expand((2,)))
    slope = infer.sample("slope", dist.Normal(0, slope_scale))
    infer.sample("y", dist.Normal(levels[table.group] + slope * table.x), obs=table.y)


@pytest.fixture(scope="module")
def fit():
    return nuts(line, TABLE, draws=500)


def test_log_density_is_the_sum_of_the_sites_and_can_be_transformed():
    at = infer.log_density(line, TABLE, model_kwargs={"slope_scale": 2.0})
    values = {"levels": np.array([0.5, -1]), "slope": 3.0}
    errors = (TABLE.y - values["levels"][TABLE.group] - 3 * TABLE.x).to_numpy()
    expected = stats.norm.logpdf([*errors, 0.5, -1]).sum() + stats.norm.logpdf(3, 0, 2)
    assert at(values).item() == frit.jit(at)(values).item() == pytest.approx(expected)
    assert frit.grad(at)(values)["slope"].item() == pytest.approx(errors @ TABLE.x - 3 / 4)
    both = frit.vmap(at)({name: np.stack([x, x]) for name, x in values.items()})
    np.testing.assert_allclose(both, [expected] * 2)
    positive = infer.log_density(lambda: infer.sample("x", dist.Exponential(2.0)))
    assert [positive({"x": x}).item() for x in (1, -1)] == [pytest.approx(np.log(2) - 2), -np.inf]
    with pytest.raises(ValueError, match="site 'levels': it has no value"):
        at({"slope": 3.0})
    with pytest.raises(ValueError, match="'slop' is not a latent site"):
        at(values | {"slop": 1.0})


def test_arviz_cross_validates_compares_and_checks_a_fit(arviz, fit):
    from matplotlib.figure import Figure

    data = fit.to_arviz(
        {"row": TABLE.index, "group": ["even", "odd"]}, {"y": ["row"], "levels": ["group"]}
    )
    draws = {name: np.asarray(x) for name, x in fit.draws.items()}
    means = draws["levels"][..., TABLE.group] + draws["slope"][..., None] * TABLE.x.to_numpy()
    np.testing.assert_allclose(data.log_likelihood["y"], stats.norm.logpdf(TABLE.y, means))
    assert data.observed_data["y"].sel(row="c") == TABLE.y["c"]
    assert data.posterior["levels"].dims == ("chain", "draw", "group")
    assert_moments(data.posterior_predictive["y"].values - means, 0, 1)
    flat = nuts(line, TABLE, model_kwargs={"slope_scale": 0.01}).to_arviz()
    assert list(arviz.compare({"flat": flat, "line": data}).index) == ["line", "flat"]
    if arviz.__version__.startswith("0."):
        arviz.plot_ppc(data, num_pp_samples=3, mean=False, ax=(axes := Figure().subplots()))
    else:
        plot = arviz.plot_ppc_dist(data, num_samples=3, backend="matplotlib")
        (axes,) = plot.viz["figure"].item().axes
    assert len(axes.lines) > 3
    light = fit.to_arviz(log_likelihood=False, posterior_predictive=False)
    assert set(light) == {"posterior", "sample_stats", "observed_data"}
    with pytest.raises(ValueError, match="'z', which is not a site"):
        fit.to_arviz(dims={"z": ["row"]})


@pytest.mark.usefixtures("arviz")
def test_observations_come_only_from_the_fits_own_model(fit):
    opened = pickle.loads(pickle.dumps(fit))
    assert "log_likelihood" not in opened.to_arviz()
    again = opened.with_model(line, TABLE, key=KEY).to_arviz()
    np.testing.assert_array_equal(again.log_likelihood["y"], fit.to_arviz().log_likelihood["y"])
    with pytest.raises(ValueError, match="not those of the fit"):
        opened.with_model(line, TABLE.assign(y=0.0), key=KEY)
    table = TABLE.copy()
    approximate = quietly(infer.laplace, line, table, draws=10)
    assert "log_likelihood" in approximate.to_arviz()
    table["y"] += 1
    with pytest.warns(UserWarning, match="leaves out the observations"):
        assert "log_likelihood" not in approximate.to_arviz()


@pytest.mark.usefixtures("arviz")
def test_a_model_that_cannot_run_forward_keeps_its_other_groups():
    def model():
        y = infer.sample("y", dist.Normal(infer.sample("mu", dist.Normal())), obs=1.0)
        infer.deterministic("size", np.ones(int(y)))

    with pytest.warns(UserWarning, match="leaves out the posterior predictive"):
        assert "log_likelihood" in nuts(model, draws=10).to_arviz()


def test_a_summary_becomes_a_data_frame(fit):
    table = fit.summary().to_pandas()
    assert list(table.index) == ["levels[0]", "levels[1]", "slope"]
    assert table.loc["slope"].to_dict() == {k: x.item() for k, x in fit.summary()["slope"].items()}


def test_hidden_observations_count_nowhere(arviz):
    def model(y):
        infer.sample("y", dist.Normal(infer.sample("mu", dist.Normal())), obs=y)

    fit = nuts(model, np.ma.masked_greater([1.0, 99, 2], 10))
    assert_moments(fit.draws["mu"], 1, 1 / 3)
    data = fit.to_arviz({"day": ["mon", "tue", "wed"]}, {"y": ["day"]})
    assert data.observed_data["y"].to_series().to_dict() == {"mon": 1, "wed": 2}
    assert data.log_likelihood["y"].shape == data.posterior_predictive["y"].shape == (4, 1000, 2)
    assert arviz.loo(data).n_data_points == 2

    def vectors(y):
        mean = infer.sample("mu", dist.Normal())
        infer.sample("y", dist.MultivariateNormal(mean, np.eye(2)), obs=y)

    with pytest.raises(ValueError, match="only a part of an event"):
        nuts(vectors, np.ma.masked_greater([1.0, 99], 10))


def test_an_observation_of_nan_points_to_the_mask():
    with pytest.raises(ValueError, match=r"at flat index 0\. To leave missing .* mask"):
        nuts(line, TABLE.assign(y=TABLE.y.shift()))


def test_a_mask_covers_nan_in_parameters():
    x = np.array([1, np.nan, 2])

    def model(mask):
        rate = infer.sample("rate", dist.Gamma(2, 1))
        infer.sample("counts", dist.Poisson(rate * x).mask(mask), obs=[3, 0, 5])

    fit = nuts(model, ~np.isnan(x))
    assert_moments(fit.draws["rate"], 10 / 4, 10 / 16)
    counts = infer.predictive(model, fit, ~np.isnan(x), key=KEY)["counts"]
    assert (counts.min((0, 1)).tolist(), counts[..., 1].max()) == ([0, -1, 0], -1)
    with pytest.raises(ValueError, match="rate must not be NaN"):
        nuts(model, np.array([False, True, True]))

    truncated = dist.TruncatedNormal(0.0, x, low=0.0)
    expected = [stats.halfnorm.logpdf(1), 0, stats.halfnorm.logpdf(1, 0, 2)]
    np.testing.assert_allclose(truncated.mask(x > 0).log_prob(1.0), expected)
    assert np.isnan(truncated.mask(x > 0).sample(KEY)).tolist() == [False, True, False]
    with pytest.raises(ValueError, match="scale must not be NaN"):
        truncated.log_prob(1.0)


def test_a_forward_run_does_not_ignore_a_factor_on_what_it_draws():
    def model():
        x = infer.sample("x", dist.Normal())
        infer.factor("tilt", 3 * x)
        infer.sample("y", dist.Normal(x))

    with pytest.raises(ValueError, match=r"site 'tilt'.*distribution of 'x'"):
        infer.predictive(model, None, key=KEY)
    assert_moments(infer.predictive(model, None, key=KEY, ignore_factors=True)["x"], 0, 1)
    assert_moments(infer.predictive(model, {"x": np.ones((1, 1000))}, key=KEY)["y"], 1, 1)
