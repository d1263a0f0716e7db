"""Results of `jit` whose lengths are known only when it has run."""

from typing import Any, NamedTuple

import numpy as np

from frit import _core
from frit._control.attempts import is_traced
from frit._control.leaves import is_mutable, root_of
from frit._core import _regions, tree_leaves
from frit._lengths import windows
from frit._lengths.varying import Varying


class Untrimmed(NamedTuple):
    tree: Any
    # For each leaf, which of the arrays is to take its place, or None.
    places: list[int | None]
    # For each array: its memory, its windows' starts, steps and lengths, and whether it is a view.
    arrays: list[tuple[Any, list[tuple[Any, int, Any]], bool]]


def _replaced(tree: Any, leaves: list[Any]) -> Any:
    """None keeps a leaf. The containers that keep all theirs stay the objects that they are."""
    if all(each is None for each in leaves):
        return tree
    new = iter(leaves)
    if type(tree) is tuple:
        return tuple(_replaced(x, [next(new) for _ in tree_leaves(x)]) for x in tree)
    return _core.tree_map(lambda old: old if (leaf := next(new)) is None else leaf, tree)


def with_fixed_shapes(result: Any, only_windows: bool = False) -> Any:
    def fixed(leaf: Any) -> Any:
        is_fixed = type(leaf) is Varying and (leaf.is_nominal or not only_windows)
        return leaf.fixed() if is_fixed else None

    return _replaced(result, list(map(fixed, tree_leaves(result))))


def untrimmed(result: Any) -> Untrimmed:
    leaves = tree_leaves(result)
    found = {id(leaf): leaf for leaf in leaves if type(leaf) is Varying}
    roots = [root_of(array.memory) for array in found.values()]
    roots += map(root_of, filter(is_mutable, leaves)) if found else ()
    arrays = []
    for array in found.values():
        is_shared = sum(each is array.memory for each in roots) > 1
        parts = [(x.start, x.step, x.length and x.length.value) for x in array.windows]
        arrays.append((array.memory, parts, is_shared or array.viewed() is not None))
    positions = {key: position for position, key in enumerate(found)}
    places = [positions.get(id(leaf)) for leaf in leaves]
    return Untrimmed(_replaced(result, [None if x is None else "" for x in places]), places, arrays)


def trimmed(result: Untrimmed, sources: dict[int, Any] | None = None) -> Any:
    """`sources` are the arrays to take in the place of some memories, by their ids."""
    arrays = []
    for memory, parts, is_view in result.arrays:
        source = (sources or {}).get(id(memory), memory)
        if type(source) is np.ndarray:
            arrays.append(_core.array(_part(source, parts)))
            arrays[-1]._freeze()
        elif source is not memory and _is_whole(parts, source.shape):
            arrays.append(source)
        elif (
            is_view
            or _regions.depends_on_trace(source)
            or str(source.device) != "cpu"
            or any(is_traced(x[2]) for x in parts)
        ):
            arrays.append(_part(source, parts))
        else:
            # A kernel for each length would cost more than the copy.
            arrays.append(_core.array(_part(np.asarray(source), parts)))
    return _replaced(result.tree, [None if x is None else arrays[x] for x in result.places])


def _is_whole(parts: list[tuple[Any, int, Any]], shape: tuple[int, ...]) -> bool:
    return parts == [(0, 1, length) for length in shape]


def _part(array: Any, parts: list[tuple[Any, int, Any]]) -> Any:
    def known(value: Any) -> Any:
        return value if value is None or is_traced(value) else int(value)

    starts, ends = [], []
    for start, step, length in parts:
        is_new_axis = start is windows.NEW_AXIS.start
        starts.append(
            known(start) if is_new_axis or length is None else slice(known(start), None, step)
        )
        ends += [] if length is None else [slice(known(length))]
    return array[*starts, ...][*ends]
