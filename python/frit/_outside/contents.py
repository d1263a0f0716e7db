"""Copies of what mutable objects hold, which tell of a change and can take it back."""

import array
import collections
import copy
import io
import itertools
import pickle
import sys
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from frit._core import Array
from frit._core._guards import is_same_value

_COLLECTIONS = set, collections.deque, bytearray, array.array


class Contents:
    """What `holder` held when this was made."""

    holder: Any

    def has_changed(self) -> bool:
        raise NotImplementedError

    def has_only_grown(self) -> bool:
        """Whether it is a dict that has gained keys, and has kept all else."""
        return False

    def can_be_restored(self) -> bool:
        return True

    def restore(self) -> bool:
        """Returns whether that is possible."""
        raise NotImplementedError


class ListContents(Contents):
    def __init__(self, holder: list[Any]) -> None:
        self.holder, self.values = holder, list.copy(holder)

    def has_changed(self) -> bool:
        return not are_same(list.copy(self.holder), self.values)

    def restore(self) -> bool:
        list.__setitem__(self.holder, slice(None), self.values)
        return True


class DictContents(Contents):
    def __init__(self, holder: dict[Any, Any]) -> None:
        self.holder, self.keys = holder, list(holder)
        self.values = self._values()

    def _values(self) -> list[Any]:
        return [dict.__getitem__(self.holder, key) for key in self.keys]

    def has_changed(self) -> bool:
        return len(self.holder) != len(self.keys) or not self.has_only_grown()

    def has_only_grown(self) -> bool:
        kept = list(itertools.islice(self.holder, len(self.keys)))
        return are_same(kept, self.keys) and are_same(self._values(), self.values)

    def restore(self) -> bool:
        self.holder.clear()
        for key, value in zip(self.keys, self.values, strict=True):
            self.holder[key] = value
        return True


class ArrayContents(Contents):
    def __init__(self, holder: np.ndarray) -> None:
        self.holder, self.shape, self.bytes = holder, holder.shape, holder.tobytes("A")

    def has_changed(self) -> bool:
        return bool(self.holder.shape != self.shape or self.holder.tobytes("A") != self.bytes)

    def restore(self) -> bool:
        if self.holder.shape != self.shape or not self.holder.flags.writeable:
            return False
        elements = np.frombuffer(self.bytes, self.holder.dtype)
        self.holder[...] = elements.reshape(self.shape, order="F" if self.holder.flags.fnc else "C")
        return True


class PickledContents(Contents):
    """An object of a library's, which only its own way of pickling can look into."""

    def __init__(self, holder: Any) -> None:
        self.holder = holder
        self.matches = Pickled(holder)
        self._copy: Any = copy.copy(holder) if isinstance(holder, _COLLECTIONS) else None
        if is_generator(holder):
            self._copy = getattr(holder, "bit_generator", holder).__getstate__()

    def has_changed(self) -> bool:
        return not self.matches(self.holder)

    def has_only_grown(self) -> bool:
        """Any change of a library's object may be to its caches, unless it is known to be state."""
        return self._copy is None and not isinstance(self.holder, Iterator)

    def can_be_restored(self) -> bool:
        return self._copy is not None

    def restore(self) -> bool:
        holder = getattr(self.holder, "bit_generator", self.holder)
        if isinstance(holder, set):
            holder.clear()
            holder.update(self._copy)
        elif isinstance(holder, collections.deque):
            holder.clear()
            holder.extend(self._copy)
        elif isinstance(holder, bytearray | array.array):
            holder[:] = self._copy
        elif self._copy is not None:
            holder.__setstate__(self._copy)
        return self._copy is not None


class Pickled:
    """Tells whether an object pickles as the first did. Making one raises if that cannot."""

    def __init__(self, value: object) -> None:
        # Their addresses are in the bytes, so no other object may get them.
        self._bytes, self._named = _pickle(value)

    def __call__(self, value: object) -> bool:
        try:
            return _pickle(value)[0] == self._bytes
        except Exception:
            return False


class Uncleared:
    """Tells whether a memoised function still has the results that it had, as far as it counts."""

    def __init__(self, memoised: Any) -> None:
        self._counts = memoised.cache_info()

    def __call__(self, memoised: Any) -> bool:
        hits, misses, _, size = memoised.cache_info()
        then = self._counts
        return bool(hits >= then.hits and misses >= then.misses and size >= then.currsize)


class _Pickler(pickle.Pickler):
    """Writes code, frit's arrays and the global generators as their addresses."""

    def __init__(self, file: io.BytesIO, whole: object) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.named: list[object] = []
        self._shared = {id(each) for each in _global_generators() if each is not whole}

    def reducer_override(self, part: object) -> Any:
        if part is int or part is str:
            return NotImplemented
        if isinstance(part, itertools.count):
            return str, (repr(part),)
        if type(part).__module__ == "itertools":
            raise TypeError("newer Pythons do not pickle these")
        if id(part) in self._shared or isinstance(part, Array | FunctionType | type | ModuleType):
            self.named.append(part)
            return int, (id(part),)
        return NotImplemented


def _pickle(value: object) -> tuple[bytes, list[object]]:
    file = io.BytesIO()
    pickler = _Pickler(file, value)
    pickler.dump(value)
    return file.getvalue(), pickler.named


def is_generator(value: object) -> bool:
    """Whether it is one of NumPy's or Python's random generators."""
    modules = (str(kind.__module__) for kind in type(value).__mro__)
    return any(module.startswith("numpy.random") or module == "_random" for module in modules)


def _global_generators() -> list[object]:
    modules = (sys.modules.get(name) for name in ("numpy.random", "random"))
    return [module.random.__self__ for module in modules if module and hasattr(module, "random")]


class GlobalGenerators(Contents):
    """The generators that libraries draw from when they are given none."""

    def __init__(self) -> None:
        self.holder = None
        self._parts = [PickledContents(each) for each in _global_generators()]
        self._torch = getattr(sys.modules.get("torch"), "default_generator", None)
        self._torch_state = None if self._torch is None else self._torch.get_state()

    def has_changed(self) -> bool:
        in_torch = self._torch is not None and not self._torch.get_state().equal(self._torch_state)
        return in_torch or any(part.has_changed() for part in self._parts)

    def restore(self) -> bool:
        if self._torch is not None:
            self._torch.set_state(self._torch_state)
        return all(part.restore() for part in self._parts)


def is_same(first: object, second: object) -> bool:
    """Whether no program could tell which of the two it has."""
    return first is second or (is_value(first) and is_same_value(first, second))


def are_same(first: list[Any], second: list[Any]) -> bool:
    return len(first) == len(second) and all(map(is_same, first, second))


_VALUES = {type(None), bool, int, float, complex, str, bytes, range, type(...)}


def is_value(value: object) -> bool:
    """Whether it is immutable, and holds nothing that is not."""
    kind = type(value)
    if kind in _VALUES:
        return True
    if kind is tuple or kind is frozenset:
        return all(map(is_value, value))  # type: ignore[call-overload]
    if kind is slice:
        return is_value(value.__reduce__()[1])
    return issubclass(kind, np.number | np.bool_ | np.dtype | np.str_)
