"""What can be asked of a model without fitting it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from frit._core import Array, Device, Report, _infer
from frit._core.random import Key
from frit.infer._fit import Fit
from frit.infer._models import Keywords, Model, bound, device_name

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike


def predictive(
    model: Model,
    fit: Fit | Mapping[str, ArrayLike] | None,
    *args: Any,
    key: Key,
    model_kwargs: Keywords = None,
    draws: int | None = None,
    ignore_factors: bool = False,
) -> dict[str, Array]:
    """Run `model(*args)` forward once for each draw, and return the sites that it leaves open.

    Observed sites are drawn afresh. With `fit=None`, `draws` (1,000) come from the prior. A factor
    that depends on a site which is drawn from its prior is an error, unless `ignore_factors`.
    """
    whole = bound(model, args, model_kwargs)
    if fit is None:
        return _infer.prior_predictive(whole, 1000 if draws is None else draws, key, ignore_factors)
    if draws is not None:
        raise TypeError("predictive: draws is for the prior. A fit gives one for each of its own")
    given = fit.draws if isinstance(fit, Fit) else fit
    return _infer.predictive(whole, dict(given), key, ignore_factors)


def log_density(
    model: Model, *args: Any, model_kwargs: Keywords = None
) -> Callable[[Mapping[str, ArrayLike]], Array]:
    """The joint log density of `model(*args)`, as a function of a dict of its latent sites.

    The values are on their own scale, and no Jacobian is added. `jit`, `grad` and `vmap` apply.
    """
    whole = bound(model, args, model_kwargs)

    def at(values: Mapping[str, ArrayLike]) -> Array:
        return _infer.log_density(whole, dict(values))

    return at


def explain(
    model: Model,
    *args: Any,
    model_kwargs: Keywords = None,
    dtype: DTypeLike = np.float64,
    device: Device | str | None = None,
) -> Report:
    """What the compiler makes of the log density and its gradient: the work of one step."""
    return _infer.explain(bound(model, args, model_kwargs), dtype, device_name(device))
