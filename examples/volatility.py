"""Stochastic volatility: NUTS on ten years of S&P 500 returns, with a parameter for every day."""

import argparse
import dataclasses
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import frit
from frit import distributions as dist, infer
from frit.bench.inputs import sp500

DRAWS = 600
# NumPyro's posterior means and standard deviations.
KNOWN = {"sigma": (0.083, 0.009), "nu": (12.5, 4.1)}
# What one return says about its log volatility: 2 nu / (nu + 3). Only the speed depends on it.
PRECISION_OF_A_DAY = 1.6


def model(returns: NDArray[Any]) -> None:
    sigma = infer.sample("sigma", dist.Exponential(50.0))
    s = infer.sample("s", dist.GaussianRandomWalk(sigma, num_steps=len(returns)))
    nu = infer.sample("nu", dist.Exponential(0.1))
    infer.sample("r", dist.StudentT(nu, 0.0, frit.exp(s)), obs=returns)


def reparameterised(returns: NDArray[Any]) -> None:
    """The same posterior, in coordinates where `sigma` mixes far faster.

    The data fix the slow swings of `s`, and the prior its daily jitter. A leaky sum of `sigma * z`
    scales the jitter by `sigma`, and leaves the swings alone.
    """
    sigma = infer.sample("sigma", dist.Exponential(50.0))
    nu = infer.sample("nu", dist.Exponential(0.1))
    z = infer.sample("z", dist.ImproperUniform(dist.constraints.real, returns.shape))
    decay = frit.exp(-(PRECISION_OF_A_DAY**0.5) * sigma)
    _, s = frit.scan(lambda level, step: (decay * level + step,) * 2, 0.0, sigma * z)
    log_jacobian = len(returns) * frit.log(sigma)
    infer.factor("walk", dist.GaussianRandomWalk(sigma, len(returns)).log_prob(s) + log_jacobian)
    infer.sample("r", dist.StudentT(nu, 0.0, frit.exp(infer.deterministic("s", s))), obs=returns)


def disagreements(draws: dict[str, Any]) -> list[str]:
    """The means that are further from the known ones than Monte Carlo error explains."""
    found = []
    for name, (mean, deviation) in KNOWN.items():
        columns = infer.describe(draws[name])
        # The known figures have a Monte Carlo error of their own.
        allowed = deviation * (0.25 + 4 / float(columns["ess_bulk"]) ** 0.5)
        if not abs(float(columns["mean"]) - mean) <= allowed:
            found.append(f"{name} has a mean of {float(columns['mean']):.3g}, and not {mean}")
    return found


def plot(days: NDArray[Any], returns: NDArray[Any], summary: infer.Summary, file: Path) -> None:
    from matplotlib.figure import Figure

    low, median, high = (np.exp(np.asarray(summary["s"][name])) for name in ("q5", "median", "q95"))
    figure = Figure(figsize=(10, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(days, returns, color="#b9c0c8", linewidth=0.5, label="daily return")
    axes.fill_between(days, low, high, color="#0b6bcb", alpha=0.3, lw=0, zorder=2, label="90% band")
    axes.plot(days, median, color="#0b6bcb", linewidth=1, label="volatility")
    axes.set(title="The volatility of the S&P 500", ylabel="percent", xlim=(days[0], days[-1]))
    axes.legend(frameon=False)
    figure.savefig(file, dpi=130)


def main(picture: Path = Path("volatility.png"), draws: int = DRAWS) -> int:
    days, returns = sp500()
    key = frit.random.key(0)
    fit = infer.nuts(reparameterised, returns, key=key, warmup=draws // 2, draws=2 * draws)
    shown = {site: fit.draws[site] for site in ("sigma", "nu", "s")}
    summary = dataclasses.replace(fit, draws=shown).summary()
    print(summary.table(3))
    steps = int(fit.stats["num_steps"].sum())
    print(f"{steps:,} leapfrog steps after warm-up took {fit.sampling_seconds:.2f} s.")
    plot(days, returns, summary, picture)
    print(f"Wrote {picture}", file=sys.stderr)
    problems = disagreements(fit.draws)
    print(*problems or ["sigma and nu agree with NumPyro's posterior."], sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, nargs="?", default="volatility.png")
    sys.exit(main(parser.parse_args().picture))
