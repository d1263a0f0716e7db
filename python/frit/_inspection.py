"""Questions about shapes and dtypes, which compute nothing and so work on traced arrays too."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike, DTypeLike

from frit._core import Array, asarray

__all__ = ["can_cast", "isscalar", "ndim", "result_type", "shape", "size"]


def shape(a: ArrayLike) -> tuple[int, ...]:
    """The length of each axis."""
    return a.shape if isinstance(a, Array | np.ndarray) else asarray(a).shape


def ndim(a: ArrayLike) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: ArrayLike, axis: int | tuple[int, ...] | None = None) -> int:
    """The number of elements, in all or along some axes."""
    lengths = shape(a)
    if axis is None:
        return math.prod(lengths)
    return math.prod(lengths[each] for each in normalize_axis_tuple(axis, len(lengths)))


def isscalar(element: object) -> bool:
    """Whether it is a number, such as the result of a sum, rather than an array."""
    return element._is_scalar if isinstance(element, Array) else np.isscalar(element)


def result_type(*arrays_and_dtypes: ArrayLike | DTypeLike) -> np.dtype[Any]:
    """The dtype that an operation on these would give. Python's numbers are weak."""
    return np.result_type(*map(_without_elements, arrays_and_dtypes))


def can_cast(from_: Array | DTypeLike, to: DTypeLike, casting: Any = "safe") -> bool:
    """Whether NumPy's casting rule allows the conversion."""
    return np.can_cast(from_.dtype if isinstance(from_, Array) else from_, to, casting)


def _without_elements(operand: Any) -> Any:
    if not isinstance(operand, Array):
        return operand
    return operand.dtype.type().item() if operand._is_weak else operand.dtype
