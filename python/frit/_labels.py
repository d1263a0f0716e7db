"""The labels of pandas and xarray. frit takes elements by position, so the labels must agree."""

import itertools
import sys
from collections.abc import Iterable
from typing import Any


def _is_instance(value: Any, module: str, *names: str) -> bool:
    """Without importing the module: if nobody has, none of its objects exist."""
    classes = (getattr(sys.modules.get(module), name, None) for name in names)
    return any(each is not None and isinstance(value, each) for each in classes)


def is_table(value: Any) -> bool:
    return _is_instance(value, "pandas", "Series", "DataFrame")


def has_named_axes(value: Any) -> bool:
    return _is_instance(value, "xarray", "DataArray", "Variable")


def is_labelled(value: Any) -> bool:
    return is_table(value) or has_named_axes(value)


def require_same_labels(operation: str, inputs: Iterable[Any], are_paired: bool = True) -> None:
    """Inputs that may be unrelated, such as two groups, pass if they have no label in common."""
    admitted: list[Any] = []
    for each in inputs:
        admit(operation, admitted, each, are_paired)


def admit(operation: str, admitted: list[Any], new: Any, are_paired: bool) -> None:
    """Adds an input to those whose labels agree, unless it brings no new labels."""
    if not is_labelled(new) or any(_have_same_axes(new, old) for old in admitted):
        return
    for old in admitted:
        conflict = _conflict_of_names(old, new, are_paired)
        if conflict := conflict or _conflict_of_labels(old, new, are_paired):
            raise ValueError(
                f"{operation}: frit pairs elements by position, but a {type(old).__name__} and a "
                f"{type(new).__name__} have {conflict}. Align them first, or pass x.to_numpy() if "
                "positions are meant"
            )
    admitted.append(new)


def without_positions(value: Any, axis: int) -> Any:
    """None of an axis, so that only the labels of the others are left to compare."""
    if is_table(value):
        return value.take([], axis % value.ndim)
    return value.isel({value.dims[axis]: slice(0)})


def _indexes(value: Any) -> list[Any]:
    """A pandas Index for each axis, or None where it has no labels."""
    if is_table(value):
        return list(value.axes)
    return [getattr(value, "indexes", {}).get(name) for name in value.dims]


def _names(value: Any) -> tuple[Any, ...]:
    return tuple(value.dims) if has_named_axes(value) else ()


def _have_same_axes(first: Any, second: Any) -> bool:
    if first.shape != second.shape or _names(first) != _names(second):
        return False
    pairs = zip(_indexes(first), _indexes(second), strict=True)
    return all(a is b or (a is not None and a.equals(b)) for a, b in pairs)


def _conflict_of_names(first: Any, second: Any, are_paired: bool) -> str | None:
    """Broadcasting pairs axes from the last one, while xarray pairs them by name."""
    if not are_paired and set(_names(first)).isdisjoint(_names(second)):
        return None
    axes = [zip(_names(x)[::-1], x.shape[::-1], strict=False) for x in (first, second)]
    pairs = list(zip(*axes, strict=False))
    can_broadcast = all(m == n or 1 in (m, n) for (_, m), (_, n) in pairs)
    if can_broadcast and any(a != b and m == n > 1 for (a, m), (b, n) in pairs):
        return f"the axes {first.dims} and {second.dims}"
    return None


def _conflict_of_labels(first: Any, second: Any, are_paired: bool) -> str | None:
    """Axes of one length conflict if they are the same kind of axis, or have a label in common."""
    left, right = (
        [(axis, index) for axis, index in enumerate(_indexes(x)) if index is not None]
        for x in (first, second)
    )
    for (i, a), (j, b) in itertools.product(left, right):
        if len(a) != len(b) or a.equals(b):
            continue
        if has_named_axes(first) and has_named_axes(second):
            is_conflict = first.dims[i] == second.dims[j] and (are_paired or _overlap(a, b))
        else:
            # In a square table, an axis may be meant for the other one of its neighbour.
            partners = any(a.equals(x) for _, x in right) + any(b.equals(x) for _, x in left)
            are_both_rows = partners == i == j == 0
            is_conflict = (are_paired and are_both_rows) or (partners < 2 and _overlap(a, b))
        if is_conflict:
            return _first_difference(a, b)
    return None


def _overlap(first: Any, second: Any) -> bool:
    return bool(first.to_flat_index().isin(second.to_flat_index()).any())


def _first_difference(first: Any, second: Any) -> str:
    for position, (a, b) in enumerate(zip(first, second, strict=True)):
        if repr(a) != repr(b):
            return f"the labels {a!r} and {b!r} at position {position}"
    return "different labels"
