"""The summary's figures against ArviZ's."""

import warnings

import numpy as np
import pytest
from posteriors import eight_schools, nuts
from scipy import signal

from frit import infer


@pytest.fixture(scope="module")
def arviz():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        import arviz
    return arviz


def autoregressive(correlation, chains=4, draws=500):
    noise = np.random.default_rng(draws).normal(size=(chains, draws))
    return signal.lfilter([1], [1, -correlation], noise)


DRAWS = {
    "independent": autoregressive(0),
    "sticky": autoregressive(0.95),
    "antithetic": autoregressive(-0.8),
    "stuck for thousands of lags": autoregressive(0.9999, draws=6000),
    "odd length": autoregressive(0.5, 3, 333),
    "short": autoregressive(0.3, 2, 9),
    "shortest": autoregressive(0.3, 2, 4),
    "one chain apart": autoregressive(0.5) + np.array([[0], [0], [0], [3]]),
    "one chain wider": autoregressive(0.5) * np.array([[1], [1], [1], [4]]),
    "ties": np.round(autoregressive(0.6)),
    "heavy tails": 1 / autoregressive(0.2),
}


@pytest.mark.parametrize("name", DRAWS)
def test_the_figures_are_arvizs(arviz, name):
    x = DRAWS[name]
    expected = {
        "mean": x.mean(),
        "sd": x.std(ddof=1),
        "q5": np.quantile(x, 0.05),
        "median": np.median(x),
        "q95": np.quantile(x, 0.95),
        "mcse_mean": arviz.mcse(x, method="mean").item(),
        "ess_bulk": arviz.ess(x, method="bulk"),
        "ess_tail": arviz.ess(x, method="tail", prob=(0.05, 0.95)),
        "r_hat": arviz.rhat(x, method="rank"),
    }
    found = {column: float(value) for column, value in infer.describe(x).items()}
    assert found == pytest.approx({k: float(x) for k, x in expected.items()}, rel=1e-8)


def test_a_fit_goes_to_arviz_which_agrees_with_its_summary(arviz):
    fit = nuts(eight_schools, draws=300)
    data, summary = fit.to_arviz(), fit.summary()
    assert data.posterior["theta"].shape == (4, 300, 8)
    assert data.sample_stats["diverging"].sum().item() == summary.divergences
    assert {"lp", "n_steps", "energy", "acceptance_rate"} <= set(data.sample_stats)
    np.testing.assert_allclose(summary["theta"]["ess_bulk"], arviz.ess(data)["theta"])
    np.testing.assert_allclose(summary["tau"]["r_hat"], arviz.rhat(data)["tau"])

    lines = str(summary).splitlines()
    assert lines[0].split() == list(summary["mu"])
    assert lines[1].split()[:2] == ["mu", f"{float(summary['mu']['mean']):.4g}"]
    assert lines[3].startswith("z[0] ")
    assert f"divergences {summary.divergences} of 1200" in str(summary)
    assert "6 more" in summary.table(2)


def test_draws_that_allow_no_diagnosis():
    constant = infer.describe(np.ones((2, 50)))
    assert (constant["sd"], constant["ess_bulk"]) == (0, 100)
    assert np.isnan(constant["r_hat"])
    assert np.isnan(infer.describe(np.arange(6.0).reshape(2, 3))["ess_bulk"])
    assert np.isnan(infer.describe(np.full((2, 50), np.nan))["mean"])
    assert infer.describe(np.ones((2, 50, 0)))["mean"].shape == (0,)
    with pytest.raises(ValueError, match=r"\(chains, draws, ...\)"):
        infer.describe(np.ones(5))
