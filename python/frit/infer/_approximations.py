"""The mode of a posterior, and normal approximations of it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np

from frit._core import Array, Device, _infer
from frit._core.random import Key
from frit.infer._fit import Fit, finished
from frit.infer._models import Keywords, Model, bound, one_start, with_defaults

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike


class ModeOptions(TypedDict, total=False):
    init: Mapping[str, ArrayLike] | None
    dtype: DTypeLike
    device: Device | str | None


class ApproximationOptions(ModeOptions, total=False):
    draws: int
    chains: int
    # Only False, so that one set of options serves the samplers too.
    progress: bool


MODE_DEFAULTS: ModeOptions = {"init": None, "dtype": np.float64, "device": None}
DEFAULTS: ApproximationOptions = {**MODE_DEFAULTS, "draws": 1000, "chains": 4, "progress": False}


def maximize(
    model: Model,
    *args: Any,
    key: Key,
    model_kwargs: Keywords = None,
    **options: Unpack[ModeOptions],
) -> dict[str, Array]:
    """The latent and deterministic sites at the mode, where `log_density` is greatest.

    Without `init` it takes the best of four random starts. No maximum is a `ValueError`.
    """
    settings = _settings("maximize", MODE_DEFAULTS, options)
    return _infer.maximize(bound(model, args, model_kwargs), key, settings)


def laplace(
    model: Model,
    *args: Any,
    key: Key,
    model_kwargs: Keywords = None,
    **options: Unpack[ApproximationOptions],
) -> Fit:
    """Draw from the normal that has the mode and the curvature of the unconstrained posterior."""
    whole = bound(model, args, model_kwargs)
    settings = _settings("laplace", DEFAULTS, options)
    return finished(Fit(**_infer.laplace(whole, key, settings)), "laplace", whole, key)


def pathfinder(
    model: Model,
    *args: Any,
    key: Key,
    model_kwargs: Keywords = None,
    **options: Unpack[ApproximationOptions],
) -> Fit:
    """Draw from one Pathfinder approximation for each chain, and resample by importance weights."""
    whole = bound(model, args, model_kwargs)
    settings = _settings("pathfinder", DEFAULTS, options)
    return finished(Fit(**_infer.pathfinder(whole, key, settings)), "pathfinder", whole, key)


def advi(
    model: Model,
    *args: Any,
    key: Key,
    model_kwargs: Keywords = None,
    steps: int = 5000,
    full_rank: bool = False,
    **options: Unpack[ApproximationOptions],
) -> Fit:
    """Draw from the normal, in unconstrained numbers, with the greatest evidence lower bound.

    Its elements are independent unless `full_rank`. Each of the `steps` takes two gradients.
    """
    whole = bound(model, args, model_kwargs)
    settings = _settings("advi", DEFAULTS, options) | {"steps": steps, "full_rank": full_rank}
    return finished(Fit(**_infer.advi(whole, key, settings)), "advi", whole, key)


def _settings(
    method: str, defaults: Mapping[str, Any], options: Mapping[str, Any]
) -> dict[str, Any]:
    settings = with_defaults(method, defaults, options)
    if settings.get("progress"):
        raise ValueError(f"{method}: it has no progress bar, so progress must be False")
    return settings | {"init": one_start(method, settings["init"])}
