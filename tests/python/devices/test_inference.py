"""A model's density on a device gives the CPU's draws."""

import numpy as np
import pytest

import frit
from frit import distributions as dist, infer

pytestmark = pytest.mark.filterwarnings("ignore::frit.infer.ConvergenceWarning")

DATA = np.random.default_rng(0).normal(1, 0.3, 200)


def model(y):
    # A negative scale is a value error, which has to come back from the device.
    scale = infer.sample("scale", dist.Normal(0.5))
    infer.sample("y", dist.Normal(infer.sample("mean", dist.Normal()), scale), obs=y)


def draws(y, **options):
    key = frit.random.key(0)
    fit = infer.nuts(model, y, key=key, warmup=25, draws=10, chains=2, progress=False, **options)
    return np.array([fit.draws["mean"], fit.draws["scale"], fit.stats["energy"]])


def test_chains_in_lockstep_give_the_cpus_draws(device):
    def run(where):
        options = {"chains": 8, "warmup": 25, "draws": 4, "max_num_steps": 4, "progress": False}
        return np.array(
            infer.chees(model, DATA, key=frit.random.key(0), device=where, **options).draws["mean"]
        )

    np.testing.assert_array_equal(run(device), run("cpu"))


@pytest.mark.parametrize("how", ["named", "with the data", "by default", "auto"])
def test_the_density_runs_on_a_device(device, how):
    expected = draws(DATA, device="cpu")
    data = frit.asarray(DATA, device=device) if how == "with the data" else DATA
    options = {"device": {"named": device, "auto": "auto"}.get(how)}
    with frit.default_device(device if how == "by default" else "cpu"):
        np.testing.assert_array_equal(draws(data, **options), expected)
        if how != "auto":
            assert str(device) in infer.explain(model, data, **options).device
