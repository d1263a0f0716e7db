"""A run that cannot be trusted says so, and a sound one is silent."""

import dataclasses
import warnings

import numpy as np
import pytest
from posteriors import KEY, nuts

import frit
from frit import distributions as dist, infer


def normals():
    infer.sample("x", dist.Normal().expand((50,)))


def funnel():
    scale = frit.exp(infer.sample("v", dist.Normal(0, 3)) / 2)
    infer.sample("x", dist.Normal(0, scale).expand((50,)))


def test_a_sound_run_is_silent():
    with warnings.catch_warnings(action="error"):
        assert infer.nuts(normals, key=KEY).diagnose() == []


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (normals, {"warmup": 0, "step_size": 50.0}, r"4000 of 4000 draws diverged.*target_accept"),
        (
            normals,
            {"warmup": 0, "step_size": 1e-3, "max_tree_depth": 2},
            r"r_hat is .* \(x\[\d+\]\)",
        ),
        (normals, {"draws": 30}, r"effective sample size is \d+ .* need 400"),
        (normals, {"draws": 3}, "too few draws"),
        (normals, {"max_tree_depth": 1}, "trees reached the depth of 1"),
        (funnel, {}, "E-BFMI"),
    ],
)
def test_each_problem_is_named_at_the_callers_line(model, options, message):
    with pytest.warns(infer.ConvergenceWarning, match=message) as caught:
        infer.nuts(model, key=KEY, **options)
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.parametrize("spoil", [lambda x: x + 1, lambda x: 3 * x, np.sort])
def test_one_bad_element_is_found_among_many(spoil):
    fit = nuts(normals)
    x = np.array(fit.draws["x"])
    x[2, :, 37] = spoil(x[2, :, 37])
    assert "(x[37])" in dataclasses.replace(fit, draws={"x": frit.asarray(x)}).diagnose()[0]


def test_nested_r_hat_follows_its_definition():
    x = np.random.default_rng(0).normal(size=(3, 4, 5)) + np.arange(3)[:, None, None]
    within = x.mean(2).var(1, ddof=1) + x.var(2, ddof=1).mean(1)
    expected = np.sqrt(1 + x.mean((1, 2)).var(ddof=1) / within.mean())
    assert infer.describe(x.reshape(12, 5), 3)["r_hat"].item() == pytest.approx(expected)
    with pytest.raises(ValueError, match="divide the 12 chains"):
        infer.describe(x.reshape(12, 5), 5)
