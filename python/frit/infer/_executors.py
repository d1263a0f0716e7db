"""Spreading chains over a `concurrent.futures` executor."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from frit._core import Array, concatenate
from frit.infer._fit import Fit
from frit.infer._progress import Reporter

if TYPE_CHECKING:
    from concurrent.futures import Executor


def one_chain(
    settings: dict[str, Any], earlier: Fit | None, chain: int
) -> tuple[dict[str, Any], Fit | None]:
    """One chain's share of a run's settings, and of the fit that it resumes."""
    own = slice(chain, chain + 1)
    first = settings["first_chain"] + chain
    settings = settings | {
        "chains": 1,
        "first_chain": first,
        "chain_init": settings["chain_init"][own],
    }
    if earlier is None:
        return settings, None
    return settings, dataclasses.replace(
        earlier,
        draws={name: x[own] for name, x in earlier.draws.items()},
        stats={name: x[own] for name, x in earlier.stats.items()},
        states=earlier.states[own],
    )


def run_chains(
    executor: Executor,
    chains: Sequence[Callable[[], Fit]],
    iterations: int,
    report: Reporter | None,
) -> Fit:
    """Each of `chains` is one task. Ctrl-C keeps those that have been collected."""
    futures = [executor.submit(chain) for chain in chains]
    fits: list[Fit] = []
    try:
        for future in futures:
            fits.append(future.result())
            if report:
                divergences = sum(int(fit.stats["diverging"].sum()) for fit in fits)
                report(len(fits) * iterations, divergences, False)
    except KeyboardInterrupt:
        if not fits:
            raise
    finally:
        for future in futures[len(fits) :]:
            future.cancel()

    # Ctrl-C in a terminal reaches a pool's processes too, which then return shorter chains.
    lengths = [fit.stats["diverging"].shape[1] for fit in fits]
    length = min(lengths)

    def joined(parts: list[dict[str, Array]]) -> dict[str, Array]:
        return {name: concatenate([part[name][:, :length] for part in parts]) for name in parts[0]}

    return Fit(
        joined([fit.draws for fit in fits]),
        joined([fit.stats for fit in fits]),
        max(fit.sampling_seconds for fit in fits),
        len(fits) < len(chains) or any(fit.interrupted for fit in fits),
        fits[0].latents,
        # A chain's state is that after its last draw.
        [fit.states[0] for fit in fits] if len(set(lengths)) == 1 else [],
    )
