"""Filters and interpolation on arrays of any rank, as in scipy.ndimage.

A result has the input's dtype, or that of `output`, which may also be an array to write it to. The
modes are "reflect", "constant", "nearest", "mirror" and "wrap", and their "grid-" forms.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

from frit import _core
from frit._core import Array, _ndimage, asarray

__all__ = [
    "convolve",
    "correlate",
    "gaussian_filter",
    "map_coordinates",
    "maximum_filter",
    "minimum_filter",
    "uniform_filter",
]


def _into(output: Any, x: Array, compute: Callable[[Array], Array], rounds: bool = False) -> Any:
    if output is None:
        return compute(x)
    is_array = isinstance(output, Array | np.ndarray)
    dtype = output.dtype if is_array else np.dtype(output)
    result = compute(x.astype(np.result_type(x.dtype, dtype)))
    if rounds and dtype.kind in "iu" and result.dtype.kind == "f":
        result = result + _core.copysign(0.5, result)
    result = result.astype(dtype)
    if not is_array:
        return result
    if output.shape != result.shape:
        raise ValueError(f"ndimage: output has shape {output.shape}, but needs {result.shape}")
    output[...] = result
    return output


def _each(value: Any, x: Array, axes: Any, otherwise: Any) -> list[Any]:
    """A setting for each axis of x, given one for all of `axes` or for each of them."""
    listed = range(x.ndim) if axes is None else normalize_axis_tuple(axes, x.ndim)
    is_several = isinstance(value, list | tuple) or getattr(value, "shape", ()) != ()
    values = list(value) if is_several else [value] * len(listed)
    if len(values) != len(listed):
        raise ValueError(f"ndimage: got {len(values)} settings for {len(listed)} axes")
    by_axis = dict(zip(listed, values, strict=True))
    return [by_axis.get(axis, otherwise) for axis in range(x.ndim)]


def _spread(window: Array, x: Array, axes: Any) -> Array:
    """A window along `axes`, with a length of 1 along the others."""
    if axes is None:
        return window
    shape = _each(window.shape, x, axes, 1)
    return window.transpose(np.argsort(normalize_axis_tuple(axes, x.ndim)).tolist()).reshape(shape)


def _border(x: Array, mode: Any, cval: ArrayLike, origin: Any, axes: Any = None) -> tuple[Any, ...]:
    return _each(mode, x, axes, "reflect"), cval, _each(origin, x, axes, 0)


def correlate(
    input: ArrayLike,
    weights: ArrayLike,
    output: Any = None,
    mode: Any = "reflect",
    cval: ArrayLike = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """At each element, the sum of its neighbours times the weights."""
    return _into(
        output,
        asarray(input),
        lambda x: _ndimage.correlate(
            x, _spread(asarray(weights), x, axes), *_border(x, mode, cval, origin, axes)
        ),
    )


def convolve(
    input: ArrayLike,
    weights: ArrayLike,
    output: Any = None,
    mode: Any = "reflect",
    cval: ArrayLike = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The same as correlate, with the weights reversed."""
    return _into(
        output,
        asarray(input),
        lambda x: _ndimage.convolve(
            x, _spread(asarray(weights), x, axes), *_border(x, mode, cval, origin, axes)
        ),
    )


def uniform_filter(
    input: ArrayLike,
    size: Any = 3,
    output: Any = None,
    mode: Any = "reflect",
    cval: ArrayLike = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The mean over a box around each element."""
    return _into(
        output,
        asarray(input),
        lambda x: _ndimage.uniform_filter(
            x, _each(size, x, axes, 1), *_border(x, mode, cval, origin, axes)
        ),
    )


def gaussian_filter(
    input: ArrayLike,
    sigma: Any,
    order: Any = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: ArrayLike = 0.0,
    truncate: float = 4.0,
    *,
    radius: Any = None,
    axes: Any = None,
) -> Any:
    """The blur by a Gaussian, or by its derivatives. A sigma that is a traced array needs a
    radius."""

    def blur(x: Array) -> Array:
        radii = None if radius is None else _each(radius, x, axes, 0)
        modes = _each(mode, x, axes, "reflect")
        return _ndimage.gaussian_filter(
            x, _each(sigma, x, axes, 0.0), _each(order, x, axes, 0), modes, cval, truncate, radii
        )

    return _into(output, asarray(input), blur)


def _footprint(x: Array, size: Any, footprint: ArrayLike | None, axes: Any) -> Array:
    if (size is None) == (footprint is None):
        raise ValueError("ndimage: give either size or footprint")
    if footprint is None:
        return _core.ones(_each(size, x, axes, 1), bool)
    return _spread(asarray(footprint, bool), x, axes)


def maximum_filter(
    input: ArrayLike,
    size: Any = None,
    footprint: ArrayLike | None = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: ArrayLike = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The greatest element in a box, or under a footprint, around each element."""
    return _into(
        output,
        asarray(input),
        lambda x: _ndimage.maximum_filter(
            x, _footprint(x, size, footprint, axes), *_border(x, mode, cval, origin, axes)
        ),
    )


def minimum_filter(
    input: ArrayLike,
    size: Any = None,
    footprint: ArrayLike | None = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: ArrayLike = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The least element in a box, or under a footprint, around each element."""
    return _into(
        output,
        asarray(input),
        lambda x: _ndimage.minimum_filter(
            x, _footprint(x, size, footprint, axes), *_border(x, mode, cval, origin, axes)
        ),
    )


def map_coordinates(
    input: ArrayLike,
    coordinates: ArrayLike,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: ArrayLike = 0.0,
    prefilter: bool = True,
) -> Any:
    """The spline through the elements, at the points whose positions along axis i are
    coordinates[i]."""
    return _into(
        output,
        asarray(input),
        lambda x: _ndimage.map_coordinates(x, coordinates, order, mode, cval, bool(prefilter)),
        rounds=True,
    )
