"""DLPack in both directions. For host memory, NumPy reads and writes the capsules."""

from typing import Any

import numpy as np

from frit import _core, _cuda, _foreign
from frit._core import Array, asarray

_DEVICE_TYPES = {"cpu": 1, "cuda": 2, "opencl": 4}
_CUDA_MANAGED = 13
_HOST = (_DEVICE_TYPES["cpu"], 0)


def device_of(array: Array) -> tuple[int, int]:
    return _DEVICE_TYPES[array.device.platform], array.device.index


def _moved(array: Array, wanted: tuple[int, int], copy: bool | None) -> Array:
    platform = next((name for name, code in _DEVICE_TYPES.items() if code == wanted[0]), None)
    if platform is None:
        raise BufferError(f"__dlpack__: frit cannot export to DLPack's device {wanted}")
    if copy is False:
        raise BufferError(f"__dlpack__: an array on {array.device} reaches {platform} as a copy")
    return array.to_device(f"{platform}:{wanted[1]}")


def to_capsule(
    array: Array,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    if dl_device is not None and tuple(dl_device) != device_of(array):
        array, copy = _moved(array, dl_device, copy), True
    if array.device.platform == "opencl":
        raise BufferError(
            f"__dlpack__: memory on {array.device} belongs to frit's own OpenCL context, and cannot"
            " be shared. Use x.to_device('cpu'), or pass device='cpu' to from_dlpack"
        )
    if max_version is None or max_version[0] < 1:
        if copy is False:
            raise BufferError("__dlpack__: before version 1, memory cannot be marked read-only")
        copy = True
    if array.device.platform == "cuda":
        capsule, is_copy = _cuda.to_capsule(array, stream, max_version, copy)
    elif max_version is None or max_version[0] < 1:
        host: Any = np.array(array, order="C")
        return host.__dlpack__(stream=stream)
    else:
        host, is_copy = _core._host_for_dlpack(array, copy)
        capsule = host.__dlpack__(stream=stream, max_version=max_version)
    _core._set_dlpack_flags(capsule, is_copy, bool(copy))
    return capsule


def _take_in(x: Any) -> tuple[Array, bool]:
    """The array on the source's device, and whether that took no copy."""
    if isinstance(x, Array):
        return (_core.array(x) if x._is_scalar else x[...]), True
    kind, index = x.__dlpack_device__() if hasattr(x, "__dlpack_device__") else _HOST
    if kind in (_DEVICE_TYPES["cuda"], _CUDA_MANAGED):
        array = _cuda.from_capsule(x, index)
        return array, array._is_borrowed or array.size == 0
    host = np.from_dlpack(x)
    can_share = host.flags.c_contiguous and host.flags.aligned
    return asarray(host, device="cpu", copy=not can_share), can_share


def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> Array:
    """An array that shares another library's memory if that is row-major, or else copies it.

    The memory may be on the host or on a CUDA device. The array is there too, unless `device`
    names another. A copy that was not asked for is read-only, since a write to it would be lost.
    """
    _foreign.require_only_elements(x)
    array, is_shared = _take_in(x)
    moves = device is not None and _core.device(device) != array.device
    if copy is False and moves:
        raise BufferError(f"from_dlpack: an array on {array.device} reaches {device} as a copy")
    if copy is False and not is_shared:
        raise BufferError("from_dlpack: only aligned, row-major memory can be shared")
    if copy or moves:
        return asarray(array, device=device, copy=True)
    if not is_shared:
        array.setflags(write=False)
    return array
