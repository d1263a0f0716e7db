"""Records a loop's body once, with the variables and the arrays that change as its carries."""

import dataclasses
from collections.abc import Callable
from typing import Any

from frit._control import leaves
from frit._control.attempts import Unrecordable, current, is_traced
from frit._control.carried_arrays import CarriedArrays, Peel
from frit._control.raises import AlwaysRaises, raise_if
from frit._control.regions import Run
from frit._control.variables import EMPTY, NOTHING, UNBOUND, Missing, Partial, Variables
from frit._core import Array, _regions


class _Again(BaseException):
    """The body has shown that it needs other carries."""


@dataclasses.dataclass
class _Carry:
    """A variable that changes. `model` is a tree like its value, and `initial` the leaves."""

    model: Any
    initial: list[Any]
    # The leaves that are carried. The others are the same in every step.
    places: list[int]
    is_partial: bool = False
    # The leaves in the step that is being recorded.
    latest: list[Any] = dataclasses.field(default_factory=list)

    def value(self, carried: list[Any]) -> Any:
        found = list(self.initial)
        for place in self.places:
            leaf = carried.pop(0)
            found[place] = _regions.mutable(leaf) if leaves.is_mutable(found[place]) else leaf
        self.latest = found
        return leaves.rebuilt(self.model, found)


class Recorder:
    """`step(counter)` runs the body. In a loop that may stop early, it returns whether to go on."""

    def __init__(
        self,
        variables: Variables,
        code: tuple[Any, ...],
        step: Callable[[Any], Any],
        count: int | None,
        originals: list[Any],
    ) -> None:
        """`count` is the number of steps if it is known. `originals` are the roots of the arrays
        that the variables held before the statement, and is filled if no step has been peeled."""
        self._variables, self._code, self._step, self._count = variables, code, step, count
        self._names = list(variables.handed_on())
        self._before = {name: variables[name] for name in self._names}
        self._is_peeled = bool(originals)
        self._originals = originals
        self._carries: dict[str, _Carry] = {}
        # Initial values that must be made outside the body: zeros, or another type of a number.
        self._pending: list[tuple[_Carry, int, leaves.Kind, Any]] = []
        site = variables.site
        for name, value in self._before.items():
            is_updated = leaves.is_mutable(value) and name not in site.rebound
            if not is_updated and type(value) is not Missing and self._can_carry(value):
                self._carry(name, value)
        if not originals:
            arrays = (leaf for each in self._before.values() for leaf in leaves.leaves_of(each))
            originals += [None, *(leaves.root_of(x) for x in arrays if leaves.is_mutable(x))]
        # A guess, which saves recording the body twice.
        named = (variables[x] for x in sorted(site.updated - site.rebound) if x in variables.cells)
        roots = (leaves.root_of(x) for x in named if type(x) is Array and x._is_writable)
        self._roots = list({id(root): root for root in roots}.values())
        self.is_in_order = True

    def _can_carry(self, value: Any) -> bool:
        is_new = self._is_peeled or next(leaves.containers_in(value), None) is None
        return is_new and any(map(leaves.is_numeric, leaves.leaves_of(value)))

    def _carry(self, name: str, value: Any) -> None:
        found = leaves.leaves_of(value)
        places = [i for i, leaf in enumerate(found) if leaves.is_numeric(leaf)]
        self._carries[name] = _Carry(value, found, places, type(value) is Partial)

    def record(
        self,
        lower: Any,
        upper: Any,
        goes_on: Any,
        can_unroll: bool,
        judge: Callable[[list[int], list[Any]], None],
    ) -> None:
        """`goes_on` is None unless the loop may stop early. `judge` may refuse a step, by its tally
        and its carries."""
        self._goes_on, self._can_unroll, self._judge = goes_on, can_unroll, judge
        attempt = current()
        attempt.open_loops.append(self._count if can_unroll else None)
        before = attempt.copies, attempt.is_in_python_loop
        attempt.copies, attempt.is_in_python_loop = 1, True
        try:
            while True:
                carried = [each.initial[i] for each in self._carries.values() for i in each.places]
                initial = [*([] if goes_on is None else [goes_on, 0]), *carried, *self._roots]
                try:
                    results = _regions.loop(lower, upper, initial, goes_on is not None, self._run)
                    break
                except _Again:
                    self._make_initial_values()
        finally:
            attempt.open_loops.pop()
            attempt.copies, attempt.is_in_python_loop = before
        attempt.recorded_loops += 1
        self.results = results
        self._taken = results[1] if goes_on is not None else self._count or upper - lower

    def _make_initial_values(self) -> None:
        for carry, place, kind, start in self._pending:
            value = kind.zero() if start is None else kind.convert(start)
            is_array = leaves.is_mutable(carry.initial[place])
            carry.initial[place] = (
                value if is_array or kind.is_weak else _regions.value(value, False)
            )
        self._pending.clear()

    def _run(self, counter: Any, parameters: list[Any]) -> list[Any]:
        variables, start = self._variables, _regions.tally()
        rest = parameters[0 if self._goes_on is None else 2 :]
        values = {name: carry.value(rest) for name, carry in self._carries.items()}
        for root, parameter in zip(self._roots, rest, strict=True):
            _regions.assign(root, parameter)
        self._arrays = arrays = CarriedArrays(variables.site, self._originals)
        for carry in self._carries.values():
            for place in carry.places:
                arrays.enter(carry.initial[place], carry.latest[place])
        saved = variables.save()
        variables.restore(values)
        run = Run(variables, self._names, self._code)
        try:
            run(lambda: self._step(counter), self._can_unroll)
        finally:
            variables.restore(saved)
        if run.error is not None:
            if self._can_unroll:
                raise Unrecordable("its first step raises")
            if not isinstance(run.error, AlwaysRaises):
                raise_if(True, run.error)
            run.result, run.values = False, self._before | values
        tally = [now - then for now, then in zip(_regions.tally(), start, strict=True)]
        known = set(map(id, self._roots))
        more = [root for root in _regions.updated() if id(root) not in known]
        self._roots += more
        outputs = [self._follow(name, run, values, tally[2] > 0) for name in self._names]
        if more or None in outputs:
            raise _Again
        by_name = dict(zip(self._names, outputs, strict=True))
        ends = [leaf for name in self._carries for leaf in by_name[name] or ()]
        self._is_written = [
            not _regions.same_value(*pair) for pair in zip(self._roots, rest, strict=True)
        ]
        arrays.leave(
            ends, [x for x, is_so in zip(self._roots, self._is_written, strict=True) if is_so]
        )
        self._judge(tally, ends)
        self._is_always_bound = {
            name for name in self._names if type(run.values[name]) not in (Partial, Missing)
        }
        flags = [] if self._goes_on is None else [run.result, parameters[1] + 1]
        return [*flags, *ends, *self._roots]

    def _follow(
        self, name: str, run: Run, given: dict[str, Any], has_float32: bool
    ) -> list[Any] | None:
        """The variable's next carries, or None if it has shown that it needs others."""
        end, before, carry = run.values[name], self._before[name], self._carries.get(name)
        if carry is None:
            if end is not before:
                self._start_carrying(name, before, end, run)
            return [] if end is before else None
        if end is given[name] and type(before) is not Missing:
            del self._carries[name]
            return None
        if carry.is_partial and type(end) is not Partial:
            end = Partial(True, end)
        pairs = leaves.paired(given[name], end) or []
        fixed = (pair for i, pair in enumerate(pairs) if i not in carry.places)
        if not pairs or any(x is not y and leaves.is_numeric(x) for x, y in fixed):
            raise _change(name, before, end)
        leaves.require_new_containers(
            leaves.shown(name), end, lambda x: x is not given[name] and run.is_from_outside(x)
        )
        converted = len(self._pending)
        for place in carry.places:
            start, value = carry.initial[place], pairs[place][1]
            old, new = leaves.kind_of(start), leaves.kind_of(value)
            common = leaves.common_kind(old, new)
            if old.is_like(new):
                continue
            if (
                old.shape != new.shape
                or old == common
                or not _can_start_as(start, common, has_float32)
            ):
                raise _change(name, start, value)
            self._pending.append((carry, place, common, start))
        return None if len(self._pending) > converted else [pairs[i][1] for i in carry.places]

    def _start_carrying(self, name: str, before: Any, end: Any, run: Run) -> None:
        if before is EMPTY or end is EMPTY:
            raise Peel(f"`{name}` is bound in only some steps")
        if before is not UNBOUND and before is not NOTHING:
            if not self._can_carry(before):
                raise _change(name, before, end)
            self._carry(name, before)
            return
        leaves.require_new_containers(leaves.shown(name), end, run.is_from_outside)
        is_partial = before is UNBOUND
        model = Partial(True, end) if is_partial and type(end) is not Partial else end
        self._carries[name] = carry = _Carry(model, leaves.leaves_of(model), [], is_partial)
        for place, leaf in enumerate(carry.initial):
            is_older = type(leaf) is Array and leaf.base is None and _regions.is_captured(leaf)
            if leaves.is_numeric(leaf) and not is_older:
                self._pending.append((carry, place, leaves.kind_of(leaf), None))
                carry.places.append(place)

    def hand_on(self) -> None:
        rest = self.results[0 if self._goes_on is None else 2 :]
        self.is_in_order = any(map(_regions.is_loop_result, rest))
        count = len(rest) - len(self._roots)
        for root, value, is_written in zip(
            self._roots, rest[count:], self._is_written, strict=True
        ):
            if is_written:
                _regions.assign(root, value)
        has_steps = self._count is not None and (self._goes_on is None or self._goes_on is True)
        if self._can_unroll:
            current().could_unroll.add(self._variables.site)
        carried = self._arrays.finish(rest[:count], self._taken, has_steps)
        if self._can_unroll and any(map(_regions.is_decided, carried)):
            current().suspects.append(self._variables.site)
        values = dict(self._before)
        for name, carry in self._carries.items():
            found = list(carry.initial)
            for place in carry.places:
                found[place] = carried.pop(0)
            value = leaves.rebuilt(carry.model, found)
            is_bound = carry.is_partial and has_steps and name in self._is_always_bound
            values[name] = value.value if is_bound else value
        self._variables.hand_on(values)


def _change(name: str, before: Any, after: Any) -> Peel:
    return Peel(
        f"{leaves.shown(name)} changes from {leaves.describe(before)} to {leaves.describe(after)}"
    )


def _can_start_as(start: Any, kind: leaves.Kind, has_float32: bool) -> bool:
    """Whether a Python number, converted beforehand, gives the first step the same results."""
    if not leaves.kind_of(start).is_weak:
        return False
    is_exact = not is_traced(start) and start in (0, float("inf"), -float("inf"))
    return is_exact or (kind.dtype.itemsize >= 8 and not has_float32)
