"""Arrays as text. NumPy lays the numbers out, so `set_printoptions` applies."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frit._callers import only_shows
from frit._control.raises import hole_for
from frit._core import Array, TracerError, concatenate, stop_gradient

# The dtypes that the printed numbers already imply.
_IMPLIED = (np.dtype(np.float64), np.dtype(np.complex128), np.dtype(np.int64), np.dtype(np.bool))


def array_repr(array: Array) -> str:
    if (hole := hole_for(array, "")) is not None:
        return hole
    if _is_python_number(array):
        return _number_text(array, repr)
    if array._is_abstract:
        return _describe_traced(array)
    if array._is_scalar:
        return f"frit.{array.dtype}({str(_to_numpy(array)[()]).strip('()')})"
    extras = []
    if array.size > np.get_printoptions()["threshold"] or (array.size == 0 and array.ndim > 1):
        extras.append(f"shape={array.shape}")
    if array.dtype not in _IMPLIED or array.size == 0:
        extras.append(f"dtype={array.dtype}")
    elements = _layout(array, separator=", ", prefix="Array(", suffix=")")
    return f"Array({', '.join([elements, *extras])})"


def array_str(array: Array) -> str:
    if (hole := hole_for(array, "")) is not None:
        return hole
    if _is_python_number(array):
        return _number_text(array, str)
    if array._is_abstract:
        is_shown = array.ndim > 0 or only_shows()
        return _describe_traced(array) if is_shown else str(_value_for_text(array))
    return str(_to_numpy(array)) if array.ndim == 0 else _layout(array)


def array_format(array: Array, spec: str) -> str:
    if not spec:
        return array_str(array)
    if array.ndim > 0:
        raise TypeError(
            f"format: {spec!r} needs one number, not an array of shape {array.shape}. "
            "Format each element, or use set_printoptions"
        )
    return hole_for(array, spec) or _number_text(array, lambda number: format(number, spec))


def _is_python_number(array: object) -> bool:
    return isinstance(array, int | float | complex) and not isinstance(array, np.generic)


def _number_text(array: Array, to_text: Callable[[Any], str]) -> str:
    """Text that a program may go on to use needs the value. Text for a reader does not."""
    if not array._is_abstract or not only_shows():
        return to_text(_value_for_text(array))
    example = getattr(array, "_example", None)
    return _describe_traced(array) if example is None else to_text(example)


def _value_for_text(array: Array) -> Any:
    try:
        return array.item()
    except TracerError as error:
        cause, found, _ = str(error).partition(" is not known")
        if not found:
            raise
        raise TracerError(
            f"str: {cause} is not known while tracing, so text made from it can only go to print, "
            "logging or an exception. Index an array with it, or use a Python loop"
        ) from None


def _to_numpy(array: Array) -> NDArray[Any]:
    return np.asarray(stop_gradient(array))


def _describe_traced(array: Array) -> str:
    return f"Array(traced, shape={array.shape}, dtype={array.dtype})"


def _layout(array: Array, **options: Any) -> str:
    settings = np.get_printoptions()
    if array.size <= settings["threshold"]:
        return np.array2string(_to_numpy(array), **options)
    return np.array2string(_corners(array, settings["edgeitems"]), threshold=0, **options)


def _corners(array: Array, count: int) -> NDArray[Any]:
    """Only the elements that a summary shows, and one more on each axis for it to leave out."""
    for axis, length in enumerate(array.shape):
        if length > 2 * count + 1:
            before = (slice(None),) * axis
            ends = [array[*before, : count + 1], array[*before, length - count :]]
            array = concatenate(ends, axis)
    return _to_numpy(array)
