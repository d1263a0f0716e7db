"""Least-squares polynomials and histograms in several dimensions, as NumPy has them."""

import math
import operator
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from frit import _core, linalg
from frit._core import Array, asarray

__all__ = ["histogramdd", "polyfit"]


def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: Any = False,
) -> Any:
    """The coefficients of the nearest polynomial, from the highest power down."""
    places, values, count = asarray(x) + 0.0, asarray(y) + 0.0, int(deg) + 1
    if count < 1:
        raise ValueError(f"polyfit: the degree is {deg}, and must not be negative")
    weights = _core.ones_like(places.real) if w is None else asarray(w)
    if places.ndim != 1 or not places.size or values.ndim not in (1, 2):
        raise TypeError(
            f"polyfit: needs a vector x and samples y, not {places.shape} and {values.shape}"
        )
    if not len(places) == len(values) or weights.shape != places.shape:
        raise TypeError("polyfit: x, y and the weights must be equally long")
    per_row = (slice(None), *[None] * (values.ndim - 1))
    design = _core.vander(places, count) * weights[:, None]
    # Columns of one length keep the problem well conditioned.
    norms = linalg.norm(design, axis=0)
    design = design / norms
    cutoff = len(places) * float(np.finfo(places.dtype).eps) if rcond is None else rcond
    targets = values * weights[per_row]
    scaled, residuals, rank, singular_values = linalg.lstsq(design, targets, cutoff)
    coefficients = scaled / norms[per_row]
    if full:
        return coefficients, residuals, rank, singular_values, cutoff
    if not asarray(rank)._is_abstract and rank < count:
        warnings.warn("polyfit: the fit is poorly conditioned", np.exceptions.RankWarning, 2)
    if not cov:
        return coefficients
    covariance = linalg.inv(design.T @ design) / _core.outer(norms, norms)
    if cov == "unscaled":
        return coefficients, covariance if values.ndim == 1 else covariance[..., None]
    if len(places) <= count:
        raise ValueError("polyfit: a scaled covariance needs more points than coefficients")
    variance = (abs(design @ scaled - targets) ** 2).sum(0) / (len(places) - count)
    return coefficients, covariance[:, *per_row] * variance


def _edges(x: Array, bins: Any, span: Any) -> Array:
    if np.ndim(bins):
        return _core.histogram(x[:0], bins)[1]
    return _core.histogram(x, operator.index(bins), span)[1]


def histogramdd(
    sample: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, list[Array]]:
    """Counts of the rows of `sample` in a grid of bins, and the edges along each axis."""
    points = asarray(sample)
    is_by_rows = points.ndim == 2 and not isinstance(sample, list | tuple)
    columns = list(points.T if is_by_rows else _core.atleast_2d(points))
    choices = list(bins) if np.iterable(bins) else [bins] * len(columns)
    spans = [None] * len(columns) if range is None else range
    if not len(choices) == len(spans) == len(columns):
        raise ValueError(
            f"histogramdd: bins and range need {len(columns)} entries, one for each axis"
        )
    edges = [
        _edges(x, choice, span) for x, choice, span in zip(columns, choices, spans, strict=True)
    ]
    shape = tuple(len(each) - 1 for each in edges)
    places, is_inside = asarray(0), asarray(True)
    for x, own in zip(columns, edges, strict=True):
        places = places * (len(own) - 1) + _core.searchsorted(own[1:-1], x, "right")
        is_inside = is_inside & (x >= own[0]) & (x <= own[-1])
    shares = _core.ones(len(columns[0])) if weights is None else asarray(weights, float)
    counts = _core.segment_sum(shares, _core.where(is_inside, places, -1), math.prod(shape))
    counts = counts.reshape(shape)
    if density:
        counts = counts / counts.sum()
        for widths in _core.meshgrid(*map(_core.diff, edges), sparse=True, indexing="ij"):
            counts = counts / widths
    return counts, edges
