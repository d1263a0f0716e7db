"""Fits the rates of a model of hares and lynxes to noisy counts, through the solver of its ODE."""

import sys
from pathlib import Path

from matplotlib.figure import Figure

import frit
from frit.integrate import solve_ivp
from frit.optimize import least_squares

YEARS = frit.linspace(0, 20, 41)


def field(t: frit.Array, animals: frit.Array, rates: frit.Array) -> list[frit.Array]:
    hares, lynxes = animals
    return [(rates[0] - rates[1] * lynxes) * hares, (rates[2] * hares - rates[3]) * lynxes]


def populations(rates: frit.Array, times: frit.Array) -> frit.Array:
    return solve_ivp(field, (0, 20), [30, 4], t_eval=times, args=(rates,), rtol=1e-6).y


def main(picture: Path = Path("out/fit_ode.png")) -> int:
    truth = frit.array([0.55, 0.028, 0.024, 0.8])
    counts = populations(truth, YEARS) * frit.random.lognormal(frit.random.key(0), 0.1, (2, 41))
    fit = least_squares(
        lambda rates: frit.log(populations(rates, YEARS) / counts), [0.6, 0.03, 0.02, 0.7]
    )
    print(f"rates {fit.x} after {fit.nfev} solves, for a truth of {truth}")

    figure = Figure(layout="constrained")
    axes = figure.subplots()
    times = frit.linspace(0, 20, 400)
    for name, seen, fitted in zip(
        ("hares", "lynxes"), counts, populations(fit.x, times), strict=True
    ):
        (line,) = axes.plot(times, fitted, label=name)
        axes.plot(YEARS, seen, ".", color=line.get_color())
    axes.set(xlabel="year", ylabel="thousands")
    axes.legend()
    picture.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(picture)
    return 0 if fit.success and frit.allclose(fit.x, truth, rtol=0.1) else 1


if __name__ == "__main__":
    sys.exit(main())
