"""NumPy's functions whose result is its argument or a view of it, wherever that can be."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import ArrayLike, DTypeLike, NDArray

from frit import _core
from frit._core import Array, asarray
from frit._layout import root_of

__all__ = ["asfortranarray", "frombuffer", "require"]

_REQUIREMENTS = {
    **dict.fromkeys(("C", "C_CONTIGUOUS", "CONTIGUOUS"), "C"),
    **dict.fromkeys(("F", "F_CONTIGUOUS", "FORTRAN"), "F"),
    **dict.fromkeys(("A", "ALIGNED", "E", "ENSUREARRAY"), "A"),
    **dict.fromkeys(("W", "WRITEABLE"), "W"),
    **dict.fromkeys(("O", "OWNDATA"), "O"),
}


def asfortranarray(a: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """The array itself if it is column-major, or else such a copy. It has at least one axis."""
    return _core.array(a, dtype, copy=None, order="F", ndmin=1)


def require(
    a: ArrayLike, dtype: DTypeLike | None = None, requirements: Iterable[str] | None = None
) -> Array:
    """The array itself if it has the dtype and the flags, such as "C" and "W", or else a copy."""
    given = [name.upper() for name in requirements or ()]
    if unknown := [name for name in given if name not in _REQUIREMENTS]:
        raise ValueError(f"require: {unknown[0]!r} is not one of 'C', 'F', 'A', 'W', 'O' and 'E'")
    flags = {_REQUIREMENTS[name] for name in given}
    if flags >= {"C", "F"}:
        raise ValueError("require: an array cannot be asked to be both 'C' and 'F'")
    order = next(iter(flags & {"C", "F"}), "A")
    array = asarray(a, dtype, order)
    return array if all(array.flags[flag] for flag in flags & {"W", "O"}) else array.copy(order)


def frombuffer(buffer: Any, dtype: DTypeLike = float, count: int = -1, offset: int = 0) -> Any:
    """An array in the buffer's own memory. It is NumPy's if frit cannot read that as it is."""
    host = np.frombuffer(buffer, dtype, count, offset)
    has_dtype = host.dtype.isnative and (host.dtype.kind in "biu" or host.dtype.char in "fdFD")
    if not has_dtype or not host.flags.aligned:
        return host
    if not isinstance(buffer, bytes):
        return asarray(host, copy=False)
    # Bytes never change, and operations on a copy can be fused.
    array = asarray(host)
    array.setflags(write=False)
    return array


def _in_memory_order(array: Array, strides: Sequence[int]) -> Array:
    return array.transpose(sorted(range(array.ndim), key=lambda axis: -abs(strides[axis])))


def _strided(
    block: Array, dtype: Any, shape: Sequence[int], strides: Sequence[int], offset: int
) -> Array:
    """A view of the bytes that `block` would have in row-major order."""
    if dtype != block.dtype:
        # An axis of length 1 can be split whatever the strides are.
        is_wider = dtype.itemsize > block.itemsize
        block = (block.reshape(-1) if is_wider else block[..., None]).view(dtype)
    used = [step if length > 1 else 0 for step, length in zip(strides, shape, strict=True)]
    if any(step % block.itemsize for step in (offset, *used)):
        raise ValueError(
            f"as_strided: strides {tuple(strides)} are not whole elements of {block.dtype}. "
            "They count bytes, so multiply them by x.itemsize"
        )
    steps = [step // block.itemsize for step in used]
    return _core._as_strided(block, shape, steps, offset // block.itemsize)


def _strided_in_root(
    array: Array, dtype: Any, shape: Sequence[int], strides: Sequence[int], offset: int
) -> Array:
    root = root_of(array)
    block = _in_memory_order(root, root._strides)
    if not block.flags.c_contiguous:
        raise _core.TracerError(
            "as_strided: a traced function sees only the elements of an argument that has gaps. "
            "Pass the whole array, or use sliding_window_view"
        )
    return _strided(block, dtype, shape, strides, array._offset + offset)


def as_strided(
    x: ArrayLike,
    shape: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    subok: bool = False,
    writeable: bool = True,
) -> Any:
    """A view with any shape and strides in bytes, which must stay inside the array that x views.

    It is read-only if its elements overlap. A NumPy array gives NumPy's view.
    """
    if isinstance(x, np.ndarray):
        # Its strides describe its own memory, which a copy would not keep.
        return np.lib.stride_tricks.as_strided(x, shape, strides, subok, writeable)
    array = x.copy() if isinstance(x, Array) and x._is_flat else asarray(x)
    shape = array.shape if shape is None else tuple(shape)
    if strides is None and array.flags.c_contiguous:
        strides = _core.empty(shape, array.dtype)._strides
    strides = array._strides if strides is None else tuple(strides)
    if len(strides) != len(shape):
        raise ValueError(f"as_strided: strides {strides} do not match shape {shape}")
    view = _strided_in_root(array, array.dtype, shape, strides, 0)
    if not (writeable and array._is_writable):
        view.setflags(write=False)
    return view


def view_like(result: NDArray[Any], lent: Iterable[tuple[NDArray[Any], Array]]) -> Array | None:
    """The view of a frit array that `result` is of the NumPy array that was lent for it, if any."""
    for host, array in lent:
        (first, end), (start, stop) = byte_bounds(host), byte_bounds(result)
        if not first <= start <= stop <= end or result.size == 0 or not result.dtype.isnative:
            continue
        offset = result.ctypes.data - host.ctypes.data
        layout = result.dtype, result.shape, result.strides, offset
        if host.strides == array._strides and not array._is_flat:
            view = _strided_in_root(array, *layout)
        else:
            view = _strided(_in_memory_order(array, host.strides), *layout)
        if not array._is_writable:
            view.setflags(write=False)
        return view
    return None


def einsum_view(subscripts: str, array: Array) -> Array:
    """What einsum gives for one operand when it sums nothing."""
    steps = _core.empty(array.shape, np.uint8)._strides
    pattern = np.lib.stride_tricks.as_strided(np.zeros(1, np.uint8), array.shape, steps)
    selected = np.einsum(subscripts, pattern)
    return _core._as_strided(array, selected.shape, selected.strides, 0)
