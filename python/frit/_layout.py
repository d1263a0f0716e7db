"""NumPy's questions about memory, answered from the strides that it would have."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from frit import _core
from frit._core import Array

_LETTERS = {"A": "aligned", "C": "contiguous", "F": "fortran", "O": "owndata", "W": "writeable"}
_ORIGIN = np.zeros(16, np.uint8)


def root_of(array: Array) -> Any:
    return array if array.base is None else array.base


def _stand_in(array: Array, offset: int) -> NDArray[Any]:
    """A NumPy array with the same layout. No memory is behind it, so never read it."""
    ahead = as_strided(_ORIGIN, (2, _ORIGIN.size), (offset, 1))[1]
    return as_strided(ahead.view(array.dtype), array.shape, array._strides)


def _overlap(test: Any, a: Any, b: Any, max_work: int | None) -> bool:
    if not (isinstance(a, Array) and isinstance(b, Array)):
        return bool(test(np.asarray(a), np.asarray(b), max_work))
    if root_of(a) is not root_of(b) or a._is_flat or b._is_flat:
        return a._overlaps(b)
    return bool(test(_stand_in(a, a._offset), _stand_in(b, b._offset), max_work))


def shares_memory(a: Any, b: Any, /, max_work: int | None = None) -> bool:
    """Whether a write to one can change the other."""
    return _overlap(np.shares_memory, a, b, max_work)


def may_share_memory(a: Any, b: Any, /, max_work: int | None = None) -> bool:
    """Whether both lie in one array, in stretches that overlap."""
    return _overlap(np.may_share_memory, a, b, max_work)


def set_flags(array: Array, write: bool | None = None) -> None:
    if write and not array._is_writable:
        raise ValueError("setflags: a read-only array stays so. Update a copy instead")
    if write is not None and not write:
        array._freeze()


class Flags:
    """What `x.flags` gives."""

    aligned = True

    def __init__(self, array: Array) -> None:
        layout = _stand_in(array, 0).flags
        self._array = array
        self.c_contiguous = self.contiguous = layout.c_contiguous
        self.f_contiguous = self.fortran = layout.f_contiguous
        self.owndata = array.base is None

    @property
    def writeable(self) -> bool:
        return self._array._is_writable

    @writeable.setter
    def writeable(self, write: bool) -> None:
        set_flags(self._array, write)

    def __getitem__(self, name: str) -> bool:
        return bool(getattr(self, _LETTERS.get(name, name.lower())))

    def __setitem__(self, name: str, value: bool) -> None:
        if _LETTERS.get(name, name.lower()) != "writeable":
            raise KeyError(f"flags: only WRITEABLE can be set, and not {name}")
        self.writeable = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Flags) and all(self[name] == other[name] for name in _LETTERS)


def ndarray(
    shape: Any,
    dtype: Any = float,
    buffer: Any = None,
    offset: int = 0,
    strides: Any = None,
    order: Any = None,
) -> Array:
    """What calling the class gives: a new array, or one that shares a buffer."""
    if buffer is None and strides is None:
        return _core.empty(shape, dtype, order)
    if isinstance(buffer, Array):
        raise TypeError("ndarray: cannot take a frit array as a buffer. Use view or as_strided")
    return _core.asarray(np.ndarray(shape, dtype, buffer, offset, strides, order), copy=False)
