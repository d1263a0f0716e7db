"""A model's random variables, and its arguments."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from frit._core import Array, Device, _infer
from frit._foreign import has_hidden_elements
from frit._labels import require_same_labels

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from frit.distributions import Distribution

Model = Callable[..., object]
Keywords = Mapping[str, Any] | None


def sample(name: str, fn: Distribution, obs: ArrayLike | None = None) -> Array:
    """A random variable of the running model: latent, or observed to be `obs`.

    The hidden elements of a NumPy masked array are left out of the likelihood.
    """
    if not (has_hidden_elements(obs) and isinstance(obs, np.ma.MaskedArray)):
        return _infer.sample(name, fn, obs)
    hidden = np.ma.getmaskarray(obs)
    event = tuple(range(-len(fn.event_shape), 0))
    if (hidden.any(event) != hidden.all(event)).any():
        raise ValueError(
            f"site {name!r}: the mask hides only a part of an event of shape {fn.event_shape}. "
            "Hide whole events, or observe their elements one by one"
        )
    # A model that goes on to use a hidden number gets NaN, and not what happened to lie there.
    values = obs.filled(np.nan) if obs.dtype.kind == "f" else obs.filled(0)
    return _infer.sample(name, fn.mask(~hidden.any(event)), values)


def bound(model: Model, args: tuple[Any, ...], kwargs: Keywords) -> Model:
    """The model as a function of nothing."""
    kwargs = dict(kwargs or {})
    require_same_labels("the model's arguments", [*args, *kwargs.values()], are_paired=False)
    return partial(model, *args, **kwargs)


def device_name(device: Device | str | None) -> str:
    return str(device or "")


def one_start(method: str, init: Mapping[str, ArrayLike] | None) -> dict[str, ArrayLike]:
    if init is not None and not hasattr(init, "keys"):
        raise TypeError(f"{method}: init must be a dict by site, not a {type(init).__name__}")
    return {} if init is None else dict(init)


def with_defaults(
    method: str, defaults: Mapping[str, Any], options: Mapping[str, Any]
) -> dict[str, Any]:
    if unknown := sorted(options.keys() - defaults.keys()):
        raise TypeError(
            f"{method}: there is no option {unknown[0]!r}. There are: {', '.join(defaults)}. "
            "The model's own arguments go by position, or in model_kwargs"
        )
    settings = {**defaults, **options}
    return settings | {"device": device_name(settings["device"])}
