"""A model with a mistake stops, and one that only resembles it goes on."""

import numpy as np
import pandas as pd
import pytest
from posteriors import KEY, nuts
from scipy import stats

import frit
from frit import distributions as dist, infer

SHORT = {"warmup": 100, "draws": 200, "chains": 2}
TABLE = frit.zeros(3)


def look_up(scale):
    x = infer.sample("x", dist.Normal(0, scale))
    infer.factor("lookup", TABLE[abs(x).astype(int)])


def test_an_index_error_at_likely_values_is_raised():
    with pytest.raises(IndexError, match=r"finds likely: site 'lookup'.*out of bounds"):
        nuts(look_up, 3.0, **SHORT)


def test_an_index_error_on_a_diverging_trajectory_is_not():
    fit = nuts(look_up, 0.01, **SHORT)
    assert fit.draws["x"].std().item() == pytest.approx(0.01, rel=0.3)
    wild = nuts(look_up, 0.01, warmup=0, draws=5, step_size=10.0, init={"x": 0.01})
    assert wild.stats["diverging"].all()


def test_an_error_in_a_deterministic_site_leaves_the_others_whole():
    def model():
        x = infer.sample("x", dist.Normal(0, 3))
        infer.deterministic("found", TABLE[abs(x).astype(int)])

    fit = nuts(model, **SHORT)
    assert abs(fit.draws["x"]).max() > 5
    with pytest.raises(IndexError):
        fit.draws["found"].tolist()


def observe(means, y):
    infer.sample("y", dist.Normal(infer.sample("slope", dist.Normal()) * means), obs=y)


@pytest.mark.parametrize(("means", "y"), [((5,), (5, 1)), ((4, 1), (5,)), ((5, 5), (5,))])
def test_observations_that_broadcast_into_a_table_are_refused(means, y):
    for run in (infer.explain, lambda *x: infer.predictive(x[0], None, *x[1:], key=KEY)):
        with pytest.raises(ValueError, match=r"site 'y'.*would count \d times"):
            run(observe, np.ones(means), np.ones(y))


@pytest.mark.parametrize(
    ("means", "y", "joint"),
    [((), (5, 1), (5, 1)), ((5,), (5, 5), (5, 5)), ((3,), (), (3,)), ((4, 3), (3,), (4, 3))],
)
def test_other_observations_broadcast(means, y, joint):
    found = infer.predictive(observe, None, np.ones(means), np.ones(y), key=KEY, draws=2)
    assert found["y"].shape == (1, 2, *joint)


def test_labelled_arguments_must_agree():
    x = pd.Series({"a": 1.0, "b": 2.0})
    with pytest.raises(ValueError, match="labels"):
        nuts(observe, x, x[::-1], **SHORT)


def hierarchy():
    mu, scale = infer.sample("mu", dist.Normal()), infer.sample("scale", dist.HalfNormal())
    infer.sample("theta", dist.Normal(mu, scale).expand((3,)))


def draws_of(**shapes):
    return {name: frit.ones((1, 4, *shape)) for name, shape in shapes.items()}


@pytest.mark.parametrize(
    ("draws", "stray"),
    [
        (draws_of(Mu=(), scale=()), "Mu"),
        (draws_of(mu=(), sigma=()), "sigma"),
        (draws_of(mu=(), scale=(), thtea=(3,)), "thtea"),
        (draws_of(beta=(7,)), "beta"),
    ],
)
def test_draws_under_a_wrong_name_are_refused(draws, stray):
    with pytest.raises(ValueError, match=f"draws of '{stray}', which is not a site"):
        infer.predictive(hierarchy, draws, key=KEY)


def test_a_model_may_leave_out_sites_of_a_fit_and_add_others():
    found = infer.predictive(hierarchy, draws_of(mu=(), scale=(), effects=(3,)), key=KEY)
    assert list(found) == ["theta"]


def test_a_factor_is_not_lost_in_a_function_that_was_traced_earlier():
    with pytest.raises(frit.TracerError, match="call factor in the model"):
        frit.jit(lambda x: infer.factor("penalty", x))(1.0)


def test_noise_from_a_host_generator_is_not_repeated_for_every_draw():
    rng = np.random.default_rng(0)

    def model():
        infer.deterministic("noisy", infer.sample("x", dist.Normal()) + rng.normal())

    with pytest.raises(frit.TracerError, match="host generator `rng`"):
        infer.predictive(model, None, key=KEY)


@pytest.mark.parametrize("size", [5.0, 1e7])
def test_a_samplers_density_keeps_its_digits_at_large_sizes(size):
    def model():
        x = infer.sample("x", dist.Normal())
        level = size * (1 + x)
        infer.sample("count", dist.Poisson(level), obs=np.float32(size))
        infer.sample("wait", dist.Gamma(level), obs=np.float32(size))

    options = {"warmup": 0, "draws": 1, "chains": 1, "step_size": 1e-20, "init": {"x": 0.0}}
    found = nuts(model, dtype=np.float32, **options).stats["log_density"].item()
    expected = stats.norm.logpdf(0) + 2 * stats.poisson.logpmf(size, size)
    assert found == pytest.approx(expected, rel=1e-5)


def test_a_sampler_finds_a_huge_concentration():
    def model():
        size = 1e7 * frit.exp(infer.sample("x", dist.Normal(0, 0.1)))
        infer.sample("y", dist.Gamma(size), obs=np.float32(1e7))

    fit = nuts(model, dtype=np.float32, init={"x": 0.0}, **SHORT)
    assert fit.draws["x"].std().item() == pytest.approx(1e7**-0.5, rel=0.25)
    assert fit.stats["num_steps"].mean() < 10
