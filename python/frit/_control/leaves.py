"""The numbers and arrays in the values that a region hands on, and their types."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from frit import _core
from frit._control.attempts import RunTimeLength, Unrecordable
from frit._core import Array, _regions, random

_NUMBERS = {bool: np.bool_, int: np.int64, float: np.float64, complex: np.complex128}
_ZEROS = {"b": False, "i": 0, "u": 0, "f": 0.0, "c": 0j}


class Kind(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    is_weak: bool

    def __str__(self) -> str:
        return f"a {self.dtype} {f'array of shape {self.shape}' if self.shape else 'scalar'}"

    def zero(self) -> Any:
        return _ZEROS[self.dtype.kind] if self.is_weak else _core.zeros(self.shape, self.dtype)

    def is_like(self, other: "Kind") -> bool:
        """A Python int is signed or unsigned as its range needs, which the core sees to."""
        are_ints = all(each.is_weak and each.dtype.kind in "iu" for each in (self, other))
        return are_ints or self == other

    def convert(self, value: Any) -> Any:
        if self.is_like(kind_of(value)):
            return value
        return _regions.value(_core.asarray(value, self.dtype), self.is_weak)


def is_numeric(value: object) -> bool:
    kind = type(value)
    if kind is np.ndarray or issubclass(kind, np.generic):
        return value.dtype.kind in _ZEROS  # type: ignore[attr-defined]
    return kind in _NUMBERS or issubclass(kind, Array)


def is_mutable(value: object) -> bool:
    return type(value) is Array or type(value) is np.ndarray


def kind_of(value: Any) -> Kind:
    if type(value) in _NUMBERS:
        return Kind(np.dtype(_NUMBERS[type(value)]), (), True)
    return Kind(value.dtype, value.shape, getattr(value, "_is_weak", False))


def common_kind(first: Kind, second: Kind) -> Kind:
    if first.is_like(second):
        return first
    operands = (each.zero() if each.is_weak else each.dtype for each in (first, second))
    return Kind(np.result_type(*operands), first.shape, first.is_weak and second.is_weak)


def root_of(array: Any) -> Any:
    while is_mutable(array.base):
        array = array.base
    return array


def describe(value: object) -> str:
    if isinstance(value, RunTimeLength):
        return repr(value)
    return (
        str(kind_of(value))
        if is_numeric(value)
        else "None"
        if value is None
        else f"a {type(value).__name__}"
    )


def leaves_of(value: object) -> list[Any]:
    found = _core.tree_leaves(value)
    return [part for x in found for part in (x.parts() if isinstance(x, RunTimeLength) else [x])]


def paired(first: Any, second: Any) -> list[tuple[Any, Any]] | None:
    """The leaves, unless the trees differ in their structure or in more than numbers."""
    pairs: list[tuple[Any, Any]] = []

    def pair(x: Any, y: Any) -> Any:
        are_alike = (
            all(isinstance(each, RunTimeLength) for each in (x, y)) and x.frame() == y.frame()
        )
        pairs.extend(zip(x.parts(), y.parts(), strict=True) if are_alike else [(x, y)])
        return x

    try:
        _core.tree_map(pair, first, second)
    except (TypeError, ValueError):
        return None
    keys = [
        [list(x) for x in containers_in(each) if isinstance(x, dict)] for each in (first, second)
    ]
    if len(pairs) != len(leaves_of(second)) or keys[0] != keys[1]:
        return None
    fits = (
        (is_numeric(x) and is_numeric(y)) or x is y or (type(x) is str and x == y) for x, y in pairs
    )
    return pairs if all(fits) else None


def rebuilt(model: Any, leaves: list[Any]) -> Any:
    remaining = iter(leaves)
    return _core.tree_map(
        lambda x: x.with_parts(remaining) if isinstance(x, RunTimeLength) else next(remaining),
        model,
    )


def containers_in(value: Any) -> Iterator[object]:
    """The outermost lists, dicts and records, which are copied when a tree is rebuilt."""
    if isinstance(value, tuple):
        for item in value:
            yield from containers_in(item)
    elif value is not None and not isinstance(value, random.Key):
        found = _core.tree_leaves(value)
        if len(found) != 1 or found[0] is not value:
            yield value


def require_new_containers(name: str, value: Any, is_old: Callable[[object], bool]) -> None:
    for each in filter(is_old, containers_in(value)):
        reason = f"{name} may or may not be a {type(each).__name__} that exists elsewhere too"
        raise Unrecordable(reason, "Use a tuple, or make a new one on every path")


def require_one_name(values: list[Any], is_old: Callable[[object], bool]) -> None:
    """Each variable is rebuilt by itself, which would make two containers of one."""
    seen: set[int] = set()
    pending = [each for value in values for each in containers_in(value)]
    while pending:
        container: Any = pending.pop()
        if is_old(container):
            continue
        if id(container) in seen:
            raise Unrecordable(
                f"it gives a new {type(container).__name__} two names", "Copy it for one of them"
            )
        seen.add(id(container))
        items = (
            container if isinstance(container, list | dict) else getattr(container, "__dict__", {})
        )
        pending += containers_in(tuple(items.values() if isinstance(items, dict) else items))


def shown(name: str) -> str:
    return "the result" if name.startswith("_frit_") else f"`{name}`"
