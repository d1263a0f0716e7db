"""Fits and summaries in the containers of ArviZ and pandas."""

from __future__ import annotations

import importlib
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from frit._core import TracerError, _infer
from frit._core.random import fold_in

if TYPE_CHECKING:
    from frit.infer._fit import Fit

Groups = dict[str, dict[str, Any]]

ARVIZ_NAMES = {"num_steps": "n_steps", "log_density": "lp", "accept_prob": "acceptance_rate"}
# No chain has this number, so predictions share no key with one.
PREDICTION_STREAM = 2**32 - 1


def _optional(module: str, caller: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"{caller} needs {module}. Run: pip install {module}") from error


def to_pandas(summary: _infer.Summary) -> Any:
    pandas = _optional("pandas", "to_pandas")
    tables = []
    for site in summary:
        columns = summary[site]
        indices = np.ndindex(columns["mean"].shape)
        rows = [f"{site}[{','.join(map(str, index))}]" if index else site for index in indices]
        tables.append(
            pandas.DataFrame({k: np.ravel(np.array(x)) for k, x in columns.items()}, rows)
        )
    return pandas.concat(tables)


def to_arviz(
    fit: Fit,
    coords: Mapping[str, Any] | None,
    dims: Mapping[str, Sequence[str]] | None,
    with_likelihood: bool,
    with_predictions: bool,
) -> Any:
    arviz = _optional("arviz", "to_arviz")
    stats = {ARVIZ_NAMES.get(name, name): x for name, x in fit.stats.items()}
    observed, masks = _observed_groups(fit, with_likelihood, with_predictions)
    groups: Groups = {"posterior": fit._sites(), "sample_stats": stats, **observed}
    groups = {k: {name: np.array(x) for name, x in g.items()} for k, g in groups.items() if g}
    labels = {axis: np.asarray(x) for axis, x in (coords or {}).items()}
    axes = {site: list(names) for site, names in (dims or {}).items()}
    if unknown := sorted(axes.keys() - {site for group in groups.values() for site in group}):
        raise ValueError(f"to_arviz: dims names {unknown[0]!r}, which is not a site of the fit")
    for site, mask in masks.items():
        _drop_masked(groups, site, np.array(mask), labels, axes)
    with warnings.catch_warnings():
        # It suspects swapped axes, but many short chains are what chees is for.
        warnings.filterwarnings("ignore", "More chains|Found chain dimension to be longer")
        if arviz.__version__.startswith("0."):
            return arviz.from_dict(**groups, coords=labels, dims=axes)
        return _as_tree(arviz, groups, labels, axes)


def _as_tree(arviz: Any, groups: Groups, labels: dict[str, Any], axes: dict[str, Any]) -> Any:
    """For ArviZ 1, which wants no names for the axes that a log likelihood has summed over."""
    likelihood = groups.pop("log_likelihood", {})
    tree = arviz.from_dict(groups, coords=labels, dims=axes)
    if likelihood:
        own = {site: axes[site][: x.ndim - 2] for site, x in likelihood.items() if site in axes}
        tree["log_likelihood"] = arviz.dict_to_dataset(likelihood, coords=labels, dims=own)
    return tree


def _observed_groups(
    fit: Fit, with_likelihood: bool, with_predictions: bool
) -> tuple[Groups, dict[str, Any]]:
    """The groups that need the model, and the masks of their sites."""
    if fit._source is None:
        return {}, {}
    model, key = fit._source
    try:
        _infer.require_model_of(fit._fields(), model)
    except ValueError as error:
        warnings.warn(f"to_arviz leaves out the observations. {error}", stacklevel=4)
        return {}, {}
    latents = {name: fit.draws[name] for name in fit.latents}
    some = latents if with_likelihood else {name: x[:1, :1] for name, x in latents.items()}
    values, likelihood, masks = _infer.observations(model, some)
    groups = {"observed_data": values, "log_likelihood": likelihood if with_likelihood else {}}
    if with_predictions and values:
        try:
            drawn = _infer.predictive(model, latents, fold_in(key, PREDICTION_STREAM), False)
            groups["posterior_predictive"] = {site: np.array(drawn[site]) for site in values}
        except (NotImplementedError, TracerError, ValueError) as error:
            # A model that can be fitted need not be one that can run forward.
            warnings.warn(f"to_arviz leaves out the posterior predictive: {error}", stacklevel=4)
    return groups, masks


def _drop_masked(
    groups: Groups, site: str, mask: Any, labels: dict[str, Any], axes: dict[str, list[str]]
) -> None:
    """Leaves a site's events that count along one axis, as cross-validation needs them."""
    if mask.all():
        return
    for group, leading in [
        ("observed_data", 0),
        ("log_likelihood", 2),
        ("posterior_predictive", 2),
    ]:
        if site in groups.get(group, {}):
            groups[group][site] = groups[group][site][(slice(None),) * leading + (mask,)]
    names = axes.get(site, [])
    has_labels = mask.ndim == 1 and names and names[0] in labels
    axis = f"{site}_observed"
    labels[axis] = labels[names[0]][mask] if has_labels else np.flatnonzero(mask)
    axes[site] = [axis, *names[mask.ndim :]]
