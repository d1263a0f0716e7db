from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np

from frit._core import Array, Device, Report, _infer
from frit._core.random import Key
from frit._labels import require_same_labels
from frit.infer._executors import run_chains
from frit.infer._fit import Fit
from frit.infer._progress import Reporter, progress_bar

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from numpy.typing import ArrayLike, DTypeLike

Model = Callable[..., object]


class Options(TypedDict, total=False):
    """The keywords that every sampler takes. docs/inference.md describes them."""

    warmup: int
    draws: int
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


DEFAULTS: Options = {
    "warmup": 1000,
    "draws": 1000,
    "chains": 4,
    "first_chain": 0,
    "dtype": np.float64,
    "device": None,
    "target_accept": 0.8,
    "step_size": 1.0,
    "adapt_step_size": True,
    "adapt_mass_matrix": True,
    "dense_mass": False,
    "progress": True,
    "executor": None,
}


def nuts(
    model: Model,
    *args: Any,
    key: Key,
    init: Mapping[str, ArrayLike] | None = None,
    max_tree_depth: int = 10,
    **options: Unpack[Options],
) -> Fit:
    """Draw from the posterior of `model(*args)` with the No-U-Turn sampler.

    `init` holds starting values for some or all latent sites. Ctrl-C returns the draws so far.
    """
    return _run("nuts", _bound(model, args), key, init, options, max_tree_depth=max_tree_depth)


def hmc(
    model: Model,
    *args: Any,
    key: Key,
    init: Mapping[str, ArrayLike] | None = None,
    num_steps: int = 32,
    **options: Unpack[Options],
) -> Fit:
    """As `nuts`, with trajectories of `num_steps` leapfrog steps."""
    return _run("hmc", _bound(model, args), key, init, options, num_steps=num_steps)


def nuts_density(
    log_density: Callable[[Any], ArrayLike],
    init: Any,
    *,
    key: Key,
    max_tree_depth: int = 10,
    **options: Unpack[Options],
) -> Fit:
    """`nuts` on any function of a tree of arrays. The draws are a tree like `init`."""
    leaves = _infer.named_leaves(init)
    if not leaves:
        raise ValueError("nuts_density: init holds no array or number")
    if all(leaf.dtype == np.float32 for leaf in leaves.values()):
        options.setdefault("dtype", np.float32)
    model = partial(_density_model, log_density, init)
    fit = _run("nuts", model, key, leaves, options, max_tree_depth=max_tree_depth)
    return dataclasses.replace(fit, draws=_infer.with_named_leaves(init, fit.draws))


def predictive(
    model: Model,
    fit: Fit | Mapping[str, ArrayLike] | None,
    *args: Any,
    key: Key,
    draws: int | None = None,
) -> dict[str, Array]:
    """Run `model(*args)` forward once for each draw, and return the sites that it leaves open.

    Observed sites are drawn afresh. With `fit=None`, `draws` (1,000) come from the prior.
    """
    if fit is None:
        return _infer.prior_predictive(_bound(model, args), 1000 if draws is None else draws, key)
    if draws is not None:
        raise TypeError("predictive: draws is for the prior. A fit gives one for each of its own")
    given = fit.draws if isinstance(fit, Fit) else fit
    return _infer.predictive(_bound(model, args), dict(given), key)


def explain(
    model: Model, *args: Any, dtype: DTypeLike = np.float64, device: Device | str | None = None
) -> Report:
    """What the compiler makes of the log density and its gradient: the work of one step."""
    return _infer.explain(_bound(model, args), dtype, str(device or ""))


def _bound(model: Model, args: tuple[Any, ...]) -> Model:
    require_same_labels("the model's arguments", args, are_paired=False)
    return partial(model, *args)


def _density_model(log_density: Callable[[Any], ArrayLike], init: Any) -> None:
    """Unlike the extension's function, this one can be pickled."""
    _infer.run_density_model(log_density, init)


def _sample_here(
    method: str, model: Model, key: Key, settings: dict[str, Any], report: Reporter | None = None
) -> Fit:
    return Fit(*_infer.sample_posterior(method == "nuts", model, key, settings, report))


def _run(
    method: str,
    model: Model,
    key: Key,
    init: Mapping[str, ArrayLike] | None,
    options: Options,
    *,
    max_tree_depth: int = 1,
    num_steps: int = 1,
) -> Fit:
    if unknown := sorted(options.keys() - DEFAULTS.keys()):
        raise TypeError(
            f"{method}: there is no option {unknown[0]!r}. There are: {', '.join(DEFAULTS)}. "
            "The model's own arguments go by position"
        )
    settings: dict[str, Any] = {**DEFAULTS, **options}
    settings.update(init=dict(init or {}), max_tree_depth=max_tree_depth, num_steps=num_steps)
    settings["device"] = str(settings["device"] or "")
    executor, shown = settings.pop("executor"), settings.pop("progress")
    chains, iterations = settings["chains"], settings["warmup"] + settings["draws"]

    with progress_bar(chains * iterations, shown=shown) as report:
        if executor is None or chains < 1:
            fit = _sample_here(method, model, key, settings, report)
        else:
            each = [
                {**settings, "chains": 1, "first_chain": settings["first_chain"] + chain}
                for chain in range(chains)
            ]
            tasks = [partial(_sample_here, method, model, key, one) for one in each]
            fit = run_chains(executor, tasks, iterations, report)
    if fit.interrupted:
        kept = "{} chains of {} draws".format(*fit.stats["diverging"].shape)
        warnings.warn(f"{method} was interrupted, and returns {kept}", stacklevel=3)
    return fit
