"""Other libraries' arrays. One that means more than its elements keeps that, or is refused."""

import collections
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from frit import _dlpack, _labels
from frit._core import Array


def has_hidden_elements(value: Any) -> bool:
    # NumPy imports `ma` on first use, which takes longer than importing frit does.
    if "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray):
        return bool(np.ma.is_masked(value))
    # Astropy's masked arrays are a class of their own.
    return hasattr(type(value), "unmasked") and bool(np.any(value.mask))


def unit_of(value: Any) -> Any:
    """The unit of a quantity from Pint, Astropy or unyt, or else None."""
    if _labels.is_labelled(value) or not hasattr(type(value), "__array_ufunc__"):
        return None
    unit = getattr(value, "units", None)
    return getattr(value, "unit", None) if unit is None else unit


def require_only_elements(value: Any) -> None:
    name = type(value).__name__
    if has_hidden_elements(value):
        raise TypeError(
            f"asarray: frit's arrays have no mask, so the hidden elements of this {name} would "
            "count. Pass x.filled(value) or x.compressed(), or give x.data with where=~x.mask"
        )
    if (unit := unit_of(value)) is not None:
        raise TypeError(
            f"asarray: frit's arrays have no unit, so this {name} would lose '{unit}'. Convert it "
            "to the unit that you compute in, and pass its magnitude"
        )
    sparse = sys.modules.get("scipy.sparse")
    if sparse is not None and sparse.issparse(value):
        raise TypeError(f"asarray: a {name} is sparse. Pass x.toarray()")


def _in_one_dtype(table: Any) -> Any:
    """pandas makes objects of a table that has bools beside numbers, or columns that allow NA."""
    dtypes = set(table.dtypes)
    is_plain = all(isinstance(each, np.dtype) for each in dtypes)
    kinds = {each.kind for each in dtypes}
    if not kinds <= set("biufc") or (is_plain and ("b" not in kinds or len(kinds) == 1)):
        return table
    return np.stack([np.asarray(column) for _, column in table.items()]).T


def elements_of(value: Any) -> Any:
    """A frit array, or else something that `numpy.asarray` takes without loss."""
    if _labels.has_named_axes(value) and not isinstance(value.data, np.ndarray):
        value = value.data
    if isinstance(value, Array):
        return value
    if hasattr(type(value), "_frit_function"):
        return value.fixed()
    if _labels.is_table(value) and value.ndim == 2:
        return _in_one_dtype(value)
    require_only_elements(value)
    if isinstance(value, collections.deque):
        for item in value:
            require_only_elements(item)
    # `numpy.asarray` would drop the mask of what a netCDF variable, for one, gives.
    if hasattr(value, "__array__") and not type(value).__module__.startswith("pandas"):
        try:
            value = np.asanyarray(value)
        except ValueError:
            # A class in a program that has frit as its `np` gives one of frit's arrays.
            if not isinstance(own := value.__array__(), Array):
                raise
            return own
        require_only_elements(value)
    if not hasattr(value, "__dlpack__") or hasattr(value, "__array__"):
        return value
    is_on_host = not hasattr(value, "__dlpack_device__") or value.__dlpack_device__()[0] == 1
    return np.from_dlpack(value) if is_on_host else _dlpack.from_dlpack(value, copy=True)


def require_replaceable(operation: str, inputs: Sequence[Any]) -> None:
    if any(isinstance(each, np.matrix) for each in inputs):
        raise TypeError(
            f"{operation}: a numpy.matrix would arrive as a frit array, whose * and ** work on "
            "each element. Pass numpy.asarray(x), and multiply matrices with @"
        )
    _labels.require_same_labels(operation, inputs)
