"""Differential equations: solved, differentiated, and learnt."""

import importlib
from typing import Any

import numpy as np

import frit
from benchmarks.case import Case
from benchmarks.programs.spectra import by_frit, grad_of


def library_of(xp: Any) -> Any:
    return frit if xp is frit else importlib.import_module("jax")


def solve(xp: Any, field: Any, times: Any, start: Any, is_stiff: bool = False) -> Any:
    """The states in rows, at equal tolerances by methods of equal order."""
    end, rtol, atol = float(times[-1]), 1e-7, 1e-9
    if xp is frit:
        method = "Radau" if is_stiff else "RK45"
        return frit.integrate.solve_ivp(
            field, (0, end), start, method, times, rtol=rtol, atol=atol
        ).y.T
    import diffrax

    return diffrax.diffeqsolve(
        diffrax.ODETerm(lambda t, y, _: field(t, y)),
        diffrax.Kvaerno5() if is_stiff else diffrax.Dopri5(),
        0,
        end,
        None,
        start,
        saveat=diffrax.SaveAt(ts=times),
        stepsize_controller=diffrax.PIDController(rtol, atol),
    ).ys


def predators(xp: Any, rates: Any) -> Any:
    def field(t: Any, y: Any) -> Any:
        meetings = y[0] * y[1]
        return xp.stack(
            [rates[0] * y[0] - rates[1] * meetings, rates[2] * meetings - rates[3] * y[1]]
        )

    return solve(xp, field, np.linspace(0, 10, 11), xp.ones(2))


def ensemble(count: int, *, scale: float) -> Case:
    count = max(2, round(count * scale))

    def program(xp: Any, rates: Any) -> Any:
        return library_of(xp).vmap(lambda own: predators(xp, own))(rates)

    rates = np.random.default_rng(0).uniform(1, 2, (count, 4))
    return Case(f"{count:,} solves of Lotka-Volterra", program, (rates,), count, by_frit(program))


def gradient(*, scale: float) -> Case:
    def program(xp: Any, rates: Any) -> Any:
        return grad_of(xp)(lambda own: xp.sum(predators(xp, own) ** 2))(rates)

    return Case(
        "One such solve, with its gradient", program, (np.r_[1.5, 1, 1, 3],), 1, by_frit(program)
    )


def stiff(*, scale: float) -> Case:
    def program(xp: Any, start: Any) -> Any:
        def field(t: Any, y: Any) -> Any:
            slow, fast = 0.04 * y[0] - 1e4 * y[1] * y[2], 3e7 * y[1] ** 2
            return xp.stack([-slow, slow - fast, fast])

        return solve(xp, field, np.logspace(-2, 5, 8), start, is_stiff=True)

    return Case("Robertson's stiff reactions", program, (np.r_[1.0, 0, 0],), 1, by_frit(program))


def physics_informed(width: int, *, scale: float) -> Case:
    """The gradient of a network's misfit to Poisson's equation, by vmap of its Hessian."""
    count, rng = max(2, round(2000 * scale)), np.random.default_rng(0)

    def program(xp: Any, points: Any, *weights: Any) -> Any:
        library = library_of(xp)

        def loss(weights: Any) -> Any:
            def network(x: Any) -> Any:
                for layer in weights[:-1]:
                    x = xp.tanh(x @ layer)
                return x @ weights[-1]

            laplacians = library.vmap(lambda x: xp.trace(library.hessian(network)(x)))(points)
            return xp.mean((laplacians - xp.sin(points).prod(1)) ** 2)

        return library.grad(loss)(weights)

    shapes = (2, width), (width, width), (width, width), (width,)
    inputs = (
        rng.normal(size=(count, 2)),
        *(rng.normal(size=each) / each[0] ** 0.5 for each in shapes),
    )
    return Case(
        f"A physics-informed network of width {width}",
        program,
        tuple(x.astype(np.float32) for x in inputs),
        count,
        by_frit(program),
    )
