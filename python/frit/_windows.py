"""Tapers. Each is a function of positions that run from -1 to 1."""

import math
from collections.abc import Callable

from numpy.typing import ArrayLike

from frit import _core
from frit._core import Array, cos, special

__all__ = ["bartlett", "blackman", "hamming", "hanning", "i0", "kaiser"]


def _window(length: float, taper: Callable[[Array], Array]) -> Array:
    length = float(length)
    if length <= 1:
        return _core.ones(int(length == 1))
    return taper(_core.arange(1 - length, length, 2) / (length - 1))


def bartlett(M: float) -> Array:
    """A triangle of M points."""
    return _window(M, lambda t: 1 - abs(t))


def blackman(M: float) -> Array:
    """Blackman's sum of three cosines, in M points."""
    return _window(M, lambda t: 0.42 + 0.5 * cos(math.pi * t) + 0.08 * cos(2 * math.pi * t))


def hamming(M: float) -> Array:
    """A raised cosine of M points, whose ends are 0.08."""
    return _window(M, lambda t: 0.54 + 0.46 * cos(math.pi * t))


def hanning(M: float) -> Array:
    """A raised cosine of M points, whose ends are 0."""
    return _window(M, lambda t: 0.5 + 0.5 * cos(math.pi * t))


def kaiser(M: float, beta: ArrayLike) -> Array:
    """Kaiser's window of M points, which a greater beta narrows."""
    shape = _core.asarray(beta, float)
    return _window(M, lambda t: i0(shape * _core.sqrt(1 - t * t)) / i0(shape))


def i0(x: ArrayLike) -> Array:
    """The modified Bessel function of the first kind and order 0."""
    given = _core.asarray(x)
    if given.dtype.kind == "c":
        raise TypeError("i0 not supported for complex values")
    return special.i0(given if given.dtype.kind == "f" else given.astype(float))
