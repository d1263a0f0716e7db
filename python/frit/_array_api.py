"""The array API standard's ways of asking a library about itself."""

import dataclasses
import importlib
import sys
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import frit
from frit._core import Array

VERSION = "2025.12"
_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", VERSION)
_MAX_DIMENSIONS = 64
_DTYPE_NAMES = (
    "bool",
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("float32", "complex64"),
)
_DOUBLE_NAMES = ("float64", "complex128")


def namespace_of(_: Array, /, *, api_version: str | None = None) -> ModuleType:
    if api_version is not None and api_version not in _VERSIONS:
        raise ValueError(
            f"__array_namespace__: frit follows the versions {', '.join(_VERSIONS)} of the array "
            f"API standard, and not {api_version!r}"
        )
    return sys.modules["frit"]


class NamespaceInfo:
    """What frit supports: `frit.__array_namespace_info__()`."""

    def capabilities(self) -> dict[str, Any]:
        """The standard's optional features. Inside a traced function, shapes are static."""
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _MAX_DIMENSIONS,
        }

    def devices(self) -> "tuple[frit.Device, ...]":
        """Every device that frit can use."""
        return tuple(frit.devices())

    def default_device(self) -> "frit.Device":
        """The device on which new arrays are made now."""
        return frit.get_default_device()

    def default_dtypes(self, *, device: Any = None) -> dict[str, np.dtype[Any]]:
        """The dtype that each kind of number gets when none is named."""
        dtypes = self.dtypes(device=device)
        return {
            "real floating": dtypes.get("float64", dtypes["float32"]),
            "complex floating": dtypes.get("complex128", dtypes["complex64"]),
            "integral": dtypes["int64"],
            "indexing": dtypes["int64"],
        }

    def dtypes(self, *, device: Any = None, kind: Any = None) -> dict[str, np.dtype[Any]]:
        """The dtypes by name: all, or those of a kind such as "integral", or of several kinds."""
        has_float64 = frit.device(device or self.default_device()).has_float64
        dtypes = map(np.dtype, _DTYPE_NAMES + (_DOUBLE_NAMES if has_float64 else ()))
        return {each.name: each for each in dtypes if kind is None or np.isdtype(each, kind)}


@dataclasses.dataclass(frozen=True)
class FloatInfo:
    """The limits of a float type, as Python's numbers. It has NumPy's other attributes too."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: np.dtype[Any]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(_float_info(self.dtype), name)


def finfo(type: Array | DTypeLike, /) -> FloatInfo:
    """The limits of a float dtype, or of the parts of a complex one."""
    info = _float_info(_dtype_of(type))
    limits = map(float, (info.eps, info.max, info.min, info.smallest_normal))
    eps, greatest, least, smallest_normal = limits
    return FloatInfo(info.bits, eps, greatest, least, smallest_normal, info.dtype)


def iinfo(type: Array | DTypeLike, /) -> "np.iinfo[Any]":
    """The limits of an integer dtype."""
    return np.iinfo(_dtype_of(type))


def _float_info(dtype: Any) -> Any:
    is_added = getattr(dtype, "name", getattr(dtype, "__name__", dtype)) == "bfloat16"
    return (importlib.import_module("ml_dtypes") if is_added else np).finfo(dtype)


def _dtype_of(value: Any) -> Any:
    return value.dtype if isinstance(value, Array | np.ndarray) else value
