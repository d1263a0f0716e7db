"""A loop carries values, but a variable names an array, which other names may share."""

from typing import Any

from frit import _core
from frit._control import aliases, host_arrays, leaves
from frit._control.attempts import Unrecordable, is_traced
from frit._control.rewriting import Site
from frit._core import Array, _regions

_REMEDY = "Assign a copy, or write with x[...] = y"


class Peel(BaseException):
    """The first step differs from the others, and has to run by itself."""


class CarriedArrays:
    """Follows which array each carry may be. Carries are known by their positions."""

    def __init__(self, site: Site, originals: list[Any]) -> None:
        self._site, self._originals = site, originals
        self._initial: list[Any] = []
        self._parameters: list[Any] = []
        # For each carry that is an array: the carries and the other roots that it may become.
        self._from_carries: dict[int, set[int]] = {}
        self._from_roots: dict[int, list[Any]] = {}
        # Those that only trade places, as the buffers of a stencil do, and the one that each takes.
        self._swaps: dict[int, int] = {}

    def enter(self, initial: Any, parameter: Any) -> None:
        if type(initial) is Array:
            _regions.stand_in(initial, parameter)
        self._initial.append(initial)
        self._parameters.append(parameter)

    def leave(self, ends: list[Any], written: list[Any]) -> None:
        """Raises unless carrying the values gives every write the effect that it has in Python."""
        positions = {id(each): i for i, each in enumerate(self._parameters)}
        arrays = [i for i, each in enumerate(self._initial) if leaves.is_mutable(each)]
        for i in arrays:
            roots = (
                aliases.with_aliases(leaves.root_of(ends[i])) if leaves.is_mutable(ends[i]) else []
            )
            self._from_carries[i] = {positions[id(x)] for x in roots if id(x) in positions}
            self._from_roots[i] = [x for x in roots if id(x) not in positions]
        outside = set(map(id, written))
        if any(
            id(root) in outside for i in arrays for root in self._roots_of({i} | self._sources(i))
        ):
            raise Peel("it writes to an array that a variable names in only some steps")
        targets = [i for i in arrays if _regions.writes(self._parameters[i])]
        involved = {j for i in targets for j in {i} | self._sources(i)}
        self._require_one_name(involved, arrays, ends)
        old = set(map(id, self._originals))
        if not any(id(leaves.root_of(self._initial[i])) in old for i in involved):
            return
        for i in involved:
            host_arrays.promote(self._initial[i])
        swaps = {i: positions.get(id(ends[i]), -1) for i in involved}
        if set(swaps.values()) != involved or any(
            type(self._initial[i]) is not Array for i in involved
        ):
            raise Peel("it writes to an array that a variable names in only some steps")
        if any(_regions.was_read_directly(self._parameters[i]) for i in involved):
            raise Unrecordable("it writes to an array that it has under two names", _REMEDY)
        self._swaps = swaps

    def _sources(self, carry: int) -> set[int]:
        """The carries whose arrays it may have in a later step."""
        found: set[int] = set()
        pending = list(self._from_carries[carry])
        while pending:
            if (each := pending.pop()) not in found:
                found.add(each)
                pending += self._from_carries.get(each, ())
        return found

    def _roots_of(self, carries: set[int]) -> list[Any]:
        first = (aliases.with_aliases(leaves.root_of(self._initial[i])) for i in carries)
        return [
            root for roots in (*first, *(self._from_roots[i] for i in carries)) for root in roots
        ]

    def _require_one_name(self, involved: set[int], arrays: list[int], ends: list[Any]) -> None:
        for i in involved:
            own = set(map(id, self._from_roots[i]))
            is_shared = any(
                type(x) is not Array or _regions.is_captured(x) for x in self._from_roots[i]
            )
            is_shared |= (
                leaves.is_mutable(ends[i])
                and ends[i].base is not None
                and bool(self._from_carries[i])
            )
            for j in (j for j in arrays if j != i):
                is_shared |= not self._from_carries[i].isdisjoint(self._from_carries[j])
                is_shared |= not own.isdisjoint(map(id, self._from_roots[j]))
                is_shared |= _may_overlap(self._initial[i], self._initial[j])
            if is_shared:
                for root in self._roots_of({i}):
                    host_arrays.promote(root)
                raise Unrecordable(
                    "it writes to an array that it may have under two names", _REMEDY
                )

    def finish(self, results: list[Any], steps: Any, has_steps: bool) -> list[Any]:
        """The values of the variables after so many steps."""
        values = [
            _regions.mutable(x) if i in self._from_carries else x for i, x in enumerate(results)
        ]
        if self._swaps:
            self._write_back(values, results, steps)
        links = []
        for i in self._from_carries:
            sources = self._sources(i)
            roots = [*self._roots_of(sources if has_steps else sources | {i}), *self._from_roots[i]]
            if i not in self._swaps:
                links.append((values[i], roots))
            elif is_traced(steps):
                # Arrays that trade places are never one, so each is linked by itself.
                own = [leaves.root_of(self._initial[j]) for j in sources]
                aliases.link_each(values[i], own, self._site)
        aliases.link(links, self._site)
        return values

    def _write_back(self, values: list[Any], results: list[Any], steps: Any) -> None:
        """After each step, a carry has the array that the next one in its cycle had."""
        for i in self._swaps:
            cycle = [i]
            while self._swaps[cycle[-1]] != i:
                cycle.append(self._swaps[cycle[-1]])
            if not is_traced(steps):
                values[i] = self._initial[cycle[int(steps) % len(cycle)]]
                values[i][...] = results[i]
                continue
            turn, value = _core.maximum(steps, 0) % len(cycle), results[i]
            for offset in range(1, len(cycle)):
                value = _core.where(turn == offset, results[cycle[-offset]], value)
            self._initial[i][...] = value


def _may_overlap(first: Any, second: Any) -> bool:
    if type(first) is Array and type(second) is Array and first._overlaps(second):
        return True
    other = leaves.root_of(second)
    is_same = type(first) is not Array and leaves.root_of(first) is other
    return is_same or any(x is other for x in aliases.with_aliases(leaves.root_of(first))[1:])
