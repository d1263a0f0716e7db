"""Finding NVIDIA's wheels, and sharing GPU memory through DLPack and __cuda_array_interface__."""

import importlib.util
import os
import weakref
from typing import Any

import numpy as np

from frit import _core
from frit._core import Array

# Under the package `nvidia`. CUDA 13's wheels share one folder, and CUDA 12's have one each.
_WHEEL_FOLDERS = ("cu13", "cuda_nvrtc", "cublas", "cusolver", "cufft")
_LEGACY_STREAM = 1
_NO_STREAM = -1

# A consumer of __cuda_array_interface__ holds only the array. So the memory that an array has
# shown is kept here, by its address, as long as the array lives.
_shown: dict[int, dict[int, object]] = {}


def _locate_wheels() -> None:
    package = importlib.util.find_spec("nvidia")
    roots = package.submodule_search_locations or [] if package else []
    _core._set_cuda_wheel_folders(
        [os.path.join(root, folder, "lib") for root in roots for folder in _WHEEL_FOLDERS]
    )


_locate_wheels()


def _check_stream(stream: object, operation: str) -> None:
    if not isinstance(stream, int) or isinstance(stream, bool) or stream < 0:
        raise ValueError(f"{operation}: {stream!r} is not a CUDA stream")


def to_capsule(array: Array, stream: Any, max_version: Any, copy: bool | None) -> tuple[Any, bool]:
    """The capsule, and whether it holds a copy."""
    if stream is None:
        stream = _LEGACY_STREAM
    elif stream == _NO_STREAM:
        stream = _core._cuda_stream(array.device)
    _check_stream(stream, "__dlpack__")
    _, _, is_copy, exporter = _core._lend_cuda(array, stream, copy)
    return exporter.__dlpack__(max_version=max_version), is_copy


def from_capsule(source: Any, index: int) -> Array:
    """The array, in the source's memory where that can be shared."""
    device = _core.device(f"cuda:{index}")
    stream = _core._cuda_stream(device)
    try:
        capsule = source.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        capsule = source.__dlpack__(stream=stream)
    array = _core._borrow_cuda_capsule(capsule)
    # An empty array may have no address to tell its device by.
    return array.to_device(device) if array.size == 0 else array


def interface_of(array: Array) -> dict[str, Any]:
    if array.device.platform != "cuda":
        raise AttributeError(f"an array on {array.device} has no __cuda_array_interface__")
    # This waits for the elements, since not every consumer reads the interface's stream.
    address, strides, is_copy, loan = _core._show_cuda(array)
    owner = array if is_copy or array.base is None else array.base
    if id(owner) not in _shown:
        weakref.finalize(owner, _shown.pop, id(owner), None)
    _shown.setdefault(id(owner), {}).setdefault(address, loan)
    # A scalar is a value, so no write is lost in its copy.
    is_writable = array._is_scalar or array.size == 0 or (array._is_writable and not is_copy)
    return {
        "version": 3,
        "shape": array.shape,
        "typestr": array.dtype.str,
        "data": (address if array.size else 0, not is_writable),
        "strides": None if is_copy or array.base is None else strides,
        "stream": None,
    }


def from_interface(source: Any, interface: dict[str, Any]) -> Array:
    """The array, in the source's memory where that can be shared."""
    # Only DLPack has PyTorch and JAX wait for their streams.
    if hasattr(source, "__dlpack__") and hasattr(source, "__dlpack_device__"):
        return from_capsule(source, source.__dlpack_device__()[1])
    dtype = np.dtype(interface["typestr"])
    if interface.get("mask") is not None or not dtype.isnative:
        raise TypeError("asarray: frit takes no masked or byte-swapped array from a GPU")
    stream = interface.get("stream")
    if stream is not None:
        _check_stream(stream, "asarray")
    address, is_read_only = interface["data"]
    shape, strides = interface["shape"], interface.get("strides")
    return _core._borrow_cuda_address(
        address or 0, shape, dtype, strides, source, stream, not is_read_only
    )
