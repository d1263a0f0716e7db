"""Markov chain Monte Carlo."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np

from frit._core import Device, _infer
from frit._core.random import Key
from frit.infer._executors import one_chain, run_chains
from frit.infer._fit import Fit, finished
from frit.infer._models import Keywords, Model, bound, device_name, one_start, with_defaults
from frit.infer._progress import Reporter, progress_bar

# Pickles of format 1 look for these two here.
from frit.infer._queries import explain as explain, predictive as predictive

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from numpy.typing import ArrayLike, DTypeLike

    Start = Mapping[str, ArrayLike]


class Options(TypedDict, total=False):
    """The keywords that `nuts` and `hmc` take. docs/inference.md describes them."""

    warmup: int
    draws: int
    thin: int
    chains: int
    first_chain: int
    dtype: DTypeLike
    device: Device | str | None
    target_accept: float
    step_size: float
    adapt_step_size: bool
    adapt_mass_matrix: bool
    dense_mass: bool
    progress: bool
    executor: Executor | None
    resume: Fit | None


# A fit keeps these, and a resumed run cannot change them.
KEPT: Options = {
    "warmup": 1000,
    "thin": 1,
    "chains": 4,
    "first_chain": 0,
    "dtype": "float64",
    "target_accept": 0.8,
    "step_size": 1.0,
    "adapt_step_size": True,
    "adapt_mass_matrix": True,
    "dense_mass": False,
}
FREE: Options = {"draws": 1000, "device": None, "progress": True, "executor": None, "resume": None}
LENGTHS = {"nuts": {"max_tree_depth": 10}, "hmc": {"num_steps": 32}}


def nuts(
    model: Model,
    *args: Any,
    key: Key,
    model_kwargs: Keywords = None,
    init: Start | Sequence[Start] | None = None,
    max_tree_depth: int | None = None,
    **options: Unpack[Options],
) -> Fit:
    """Draw from the posterior of `model(*args)` with the No-U-Turn sampler.

    `init` holds starting values for some or all latent sites, or is a list with those of each
    chain. `max_tree_depth` is 10 by default. Ctrl-C returns the draws so far, and `resume=fit` adds
    `draws` more to them.
    """
    whole = bound(model, args, model_kwargs)
    return finished(_run("nuts", whole, key, init, options, max_tree_depth), "nuts", whole, key)


def hmc(
    model: Model,
    *args: Any,
    key: Key,
    model_kwargs: Keywords = None,
    init: Start | Sequence[Start] | None = None,
    num_steps: int | None = None,
    **options: Unpack[Options],
) -> Fit:
    """As `nuts`, with trajectories of `num_steps` (32) leapfrog steps."""
    whole = bound(model, args, model_kwargs)
    return finished(_run("hmc", whole, key, init, options, num_steps), "hmc", whole, key)


def nuts_density(
    log_density: Callable[[Any], ArrayLike],
    init: Any,
    *,
    key: Key,
    max_tree_depth: int | None = None,
    **options: Unpack[Options],
) -> Fit:
    """`nuts` on any function of a tree of arrays. The draws are a tree like `init`."""
    leaves = _infer.named_leaves(init)
    if not leaves:
        raise ValueError("nuts_density: init holds no array or number")
    if earlier := options.get("resume"):
        options["resume"] = dataclasses.replace(earlier, draws=_infer.named_leaves(earlier.draws))
    elif all(leaf.dtype == np.float32 for leaf in leaves.values()):
        options.setdefault("dtype", np.float32)
    model = partial(_density_model, log_density, init)
    fit = finished(_run("nuts", model, key, leaves, options, max_tree_depth), "nuts", model, key)
    draws = _infer.with_named_leaves(init, fit.draws)
    return dataclasses.replace(fit, draws=draws, _source=None)


def chees(
    model: Model,
    *args: Any,
    key: Key,
    model_kwargs: Keywords = None,
    init: Start | None = None,
    chains: int = 512,
    superchains: int | None = None,
    warmup: int = 300,
    draws: int = 20,
    thin: int = 1,
    target_accept: float = 0.75,
    max_num_steps: int = 1000,
    dtype: DTypeLike = np.float64,
    device: Device | str | None = None,
    progress: bool = True,
) -> Fit:
    """Run many short chains of HMC in lockstep, in vector lanes or on a GPU.

    They tune their trajectories together. The chains fall into `superchains` groups (up to 8) with
    one start each, and the summary's `r_hat` is the nested R-hat over those.
    """
    whole = bound(model, args, model_kwargs)
    settings = {
        "chains": chains,
        "superchains": superchains,
        "warmup": warmup,
        "draws": draws,
        "thin": thin,
        "target_accept": target_accept,
        "max_num_steps": max_num_steps,
        "dtype": dtype,
        "device": device_name(device),
        "init": one_start("chees", init),
    }
    with progress_bar(chains * (warmup + draws), shown=progress) as report:
        fit = Fit(**_infer.chees(whole, key, settings, report))
    return finished(fit, "chees", whole, key)


def _density_model(log_density: Callable[[Any], ArrayLike], init: Any) -> None:
    """Unlike the extension's function, this one can be pickled."""
    _infer.run_density_model(log_density, init)


def _settings(method: str, options: Options, length: int | None) -> dict[str, Any]:
    given: dict[str, Any] = dict(options)
    if length is not None:
        given |= dict.fromkeys(LENGTHS[method], length)
    if "dtype" in given:
        given["dtype"] = np.dtype(given["dtype"]).name
    kept = {**KEPT, **LENGTHS[method]}
    if (earlier := options.get("resume")) is not None:
        if not isinstance(earlier, Fit):
            raise TypeError(f"{method}: resume must be a fit, not a {type(earlier).__name__}")
        if earlier.method != method or not earlier.states:
            raise ValueError(
                f"{method}: this fit holds no state of {method}'s chains to resume. It is from "
                f"{earlier.method or 'an earlier frit'}, or its executor was interrupted"
            )
        kept = dict(earlier.settings)
        for name in kept.keys() & given.keys():
            if given[name] != kept[name]:
                raise ValueError(
                    f"{method}: the fit was made with {name}={kept[name]}, which a resumed run "
                    f"cannot change to {given[name]}"
                )
    return with_defaults(method, {**kept, **FREE}, given)


def _sample_here(
    method: str,
    model: Model,
    key: Key,
    settings: dict[str, Any],
    earlier: Fit | None,
    report: Reporter | None = None,
) -> Fit:
    fields = earlier and earlier._fields()
    return Fit(**_infer.sample_posterior(method == "nuts", model, key, settings, fields, report))


def _run(
    method: str,
    model: Model,
    key: Key,
    init: Start | Sequence[Start] | None,
    options: Options,
    length: int | None,
) -> Fit:
    settings = _settings(method, options, length)
    kept = {name: value for name, value in settings.items() if name not in FREE}
    executor, shown, earlier = (settings.pop(name) for name in ("executor", "progress", "resume"))
    chains = settings["chains"]
    if isinstance(init, Sequence):
        if len(init) != chains:
            raise ValueError(f"{method}: there are {chains} chains, and init has {len(init)} items")
        settings |= {"init": {}, "chain_init": [one_start(method, each) for each in init]}
    else:
        settings |= {"init": one_start(method, init), "chain_init": []}
    iterations = settings["draws"] + (0 if earlier else settings["warmup"])

    with progress_bar(chains * iterations, shown=shown) as report:
        if executor is None or chains < 1:
            fit = _sample_here(method, model, key, settings, earlier, report)
        else:
            here = partial(_sample_here, method, model, key)
            tasks = [partial(here, *one_chain(settings, earlier, i)) for i in range(chains)]
            fit = run_chains(executor, tasks, iterations, report)
    return dataclasses.replace(fit, settings=kept | {"chains": fit._shape()[0]})
