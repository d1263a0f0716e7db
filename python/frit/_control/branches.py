"""`if`, `and`, `or` and conditional expressions. A traced condition records both sides."""

import functools
from collections.abc import Callable
from typing import Any

from frit import _core
from frit._control import aliases, leaves
from frit._control.attempts import Unrecordable, is_argument, is_traced, make_static
from frit._control.numbers import truth
from frit._control.raises import AlwaysRaises, raise_if
from frit._control.regions import Run
from frit._control.rewriting import Site
from frit._control.variables import EMPTY, NOTHING, UNBOUND, Missing, Partial, Variables
from frit._core import Array, _regions
from frit._outside.contents import is_same

Body = Callable[[], Any]
_VALUE = "_frit_value"


def branch(site: Site, flag: Any, if_true: Body, if_false: Body) -> Body:
    """Returns what is left to call, which keeps this frame out of the user's tracebacks."""
    if type(flag) is bool:
        return if_true if flag else if_false
    choose(Variables(site, if_true, if_false), flag, if_true, if_false, (if_true, if_false))
    return tuple


def pick(site: Site, flag: Any, if_true: Body, if_false: Body) -> Any:
    if type(flag) is bool:
        return if_true() if flag else if_false()
    return choose(Variables(site), flag, if_true, if_false, (if_true, if_false))


def both(site: Site, first: Any, second: Body) -> Any:
    flag = truth(first)
    if type(flag) is bool:
        return second() if flag else first
    return choose(Variables(site), flag, second, lambda: first, (second,))


def either(site: Site, first: Any, second: Body) -> Any:
    flag = truth(first)
    if type(flag) is bool:
        return first if flag else second()
    return choose(Variables(site), flag, lambda: first, second, (second,))


def contains(item: Any, items: Any) -> Any:
    is_traced_array = is_traced(items) or (is_traced(item) and leaves.is_mutable(items))
    if is_traced_array:
        return truth(_core.any(_core.equal(items, item)))
    is_listed = type(items) in (tuple, list, set, frozenset) and all(map(leaves.is_numeric, items))
    if is_listed and items and is_traced(item) and item.ndim == 0 and not is_argument(item):
        return truth(functools.reduce(_core.logical_or, (item == each for each in items)))
    return item in items


class _Side:
    """One recorded branch."""

    def __init__(
        self,
        variables: Variables,
        names: list[str],
        body: Body,
        code: tuple[Any, ...],
        flag: Any,
        value: bool,
    ) -> None:
        """It is taken when `flag` has this `value`."""
        self.run = Run(variables, names, code)
        self._containers = [
            each for name in names for each in leaves.containers_in(variables[name])
        ]
        self._exported: list[Any] = []
        self.leaves: dict[str, list[Any]] = {}
        # The ids of the arrays among those that were made before the branch.
        self.older: set[int] = set()
        self.roots: list[Array] = []
        self._recording = _regions.Recording(lambda: self._record(body), flag, value)

    def _record(self, body: Body) -> list[Any]:
        run = self.run
        run(body)
        if run.error is not None:
            if not isinstance(run.error, AlwaysRaises):
                raise_if(True, run.error)
            run.values, run.result = dict.fromkeys(run.values, NOTHING), NOTHING
        run.values[_VALUE] = run.result
        self.roots = _regions.updated()
        self.leaves = {name: leaves.leaves_of(value) for name, value in run.values.items()}
        found = (leaf for each in self.leaves.values() for leaf in each)
        self._exported = [*self.roots, *(each for each in found if issubclass(type(each), Array))]
        self.older = {id(x) for x in self._exported if x.base is None and _regions.is_captured(x)}
        return self._exported

    def is_old(self, container: object) -> bool:
        return self.run.is_from_outside(container) or any(container is x for x in self._containers)

    def replay(self, wanted: list[tuple[Any, leaves.Kind]]) -> list[Any]:
        values = dict(zip(map(id, self._exported), self._recording.replay(), strict=True))
        return [
            kind.zero() if x is NOTHING else kind.convert(values.get(id(x), x))
            for x, kind in wanted
        ]


class _Join:
    """Pairs what two branches hand on. A slot is a number or an array that differs between them."""

    def __init__(self, sides: tuple[_Side, _Side]) -> None:
        self._sides = sides
        self.slots: list[tuple[Any, Any, leaves.Kind]] = []
        self.results: list[Any] = []

    def slot(self, name: str, x: Any, y: Any) -> Body:
        kinds = [leaves.kind_of(each) for each in (x, y) if each is not NOTHING]
        if kinds[0].shape != kinds[-1].shape:
            reason = f"{leaves.shown(name)} is {kinds[0]} on one path and {kinds[1]} on the other"
            raise Unrecordable(reason, "Give it one shape")
        position = len(self.slots)
        self.slots.append((x, y, leaves.common_kind(kinds[0], kinds[-1])))
        return lambda: self.results[position]

    def variable(self, name: str) -> Body:
        x, y = (side.run.values[name] for side in self._sides)
        if x is y:
            return lambda: x
        if x is EMPTY or y is EMPTY:
            if x is NOTHING or y is NOTHING:
                return lambda: EMPTY
            # Nothing checks the reads of a variable that a nested function shares, or `del` names.
            raise Unrecordable(f"`{name}` is bound on only one path", "Give it a value before")
        is_partial = any(each is UNBOUND or type(each) is Partial for each in (x, y))
        if not is_partial:
            return self._trees(name, x, y)
        (first, x), (second, y) = _with_flag(x), _with_flag(y)
        if x is NOTHING and y is NOTHING:
            return lambda: UNBOUND
        flag, value = self._leaves(name, first, second), self._trees(name, x, y)
        return lambda: Partial(flag(), value())

    def _trees(self, name: str, x: Any, y: Any) -> Body:
        if x is y:
            return lambda: x
        of_x, of_y = (
            side.leaves[name][type(side.run.values[name]) is Partial :] for side in self._sides
        )
        if x is NOTHING or y is NOTHING:
            pairs = (
                [(NOTHING, each) for each in of_y]
                if x is NOTHING
                else [(each, NOTHING) for each in of_x]
            )
        elif (matched := leaves.paired(x, y)) is not None:
            # The words of a key are wrapped anew each time that they are asked for.
            place = {id(leaf): i for i, leaf in enumerate(of_y)}
            pairs = [(of_x[i], of_y[place.get(id(b), i)]) for i, (_, b) in enumerate(matched)]
        else:
            one, other = leaves.describe(x), leaves.describe(y)
            reason = f"{leaves.shown(name)} is {one} on one path and {other} on the other"
            raise Unrecordable(reason, "Only numbers and arrays may differ")
        count, model = len(self.slots), y if x is NOTHING else x
        parts = [self._leaves(name, *pair) for pair in pairs]
        if len(self.slots) == count and (x is NOTHING or y is NOTHING):
            return lambda: model
        for side, value in zip(self._sides, (x, y), strict=True):
            leaves.require_new_containers(leaves.shown(name), value, side.is_old)
        return lambda: leaves.rebuilt(model, [part() for part in parts])

    def _leaves(self, name: str, x: Any, y: Any) -> Body:
        one = y if x is NOTHING else x
        side = self._sides[x is NOTHING]
        is_alone = x is NOTHING or y is NOTHING
        is_kept = not issubclass(type(one), Array) or id(one) in side.older
        if not leaves.is_numeric(one) or is_same(x, y) or (is_alone and is_kept):
            return lambda: one
        return self.slot(name, x, y)


def _with_flag(value: Any) -> tuple[Any, Any]:
    if type(value) is Missing:
        return (False if value is UNBOUND else NOTHING), NOTHING
    return value if type(value) is Partial else (True, value)


def choose(
    variables: Variables, flag: Any, if_true: Body, if_false: Body, code: tuple[Any, ...]
) -> Any:
    """Records both, and gives the variables and the result of the one that the flag chooses.

    `code` is the user's functions that they call.
    """
    try:
        return _choose(variables, flag, if_true, if_false, code)
    except (Unrecordable, Exception) as error:
        if is_argument(flag):
            make_static(flag)
        if isinstance(error, Unrecordable):
            error.site = error.site or variables.site
        raise


def _choose(
    variables: Variables, flag: Any, if_true: Body, if_false: Body, code: tuple[Any, ...]
) -> Any:
    names = list(variables.handed_on())
    sides = (
        _Side(variables, names, if_true, code, flag, True),
        _Side(variables, names, if_false, code, flag, False),
    )
    join = _Join(sides)
    makers = {name: join.variable(name) for name in (*names, _VALUE)}
    count = len(join.slots)
    roots = list({id(root): root for side in sides for root in side.roots}.values())
    for root in roots:
        join.slot("", root, root)
    results = _regions.choose(
        flag,
        lambda: sides[0].replay([(x, kind) for x, _, kind in join.slots]),
        lambda: sides[1].replay([(y, kind) for _, y, kind in join.slots]),
    )
    for root, value in zip(roots, results[count:], strict=True):
        _regions.assign(root, value)
    if all(side.run.error is not None for side in sides):
        raise AlwaysRaises
    arrays = []
    for (x, y, _), result in zip(join.slots[:count], results, strict=False):
        sources = [leaves.root_of(each) for each in (x, y) if leaves.is_mutable(each)]
        join.results.append(_regions.mutable(result) if sources else result)
        arrays += [(join.results[-1], sources)] if sources else []
    values = {name: make() for name, make in makers.items()}
    aliases.link(arrays, variables.site)
    value = values.pop(_VALUE)
    variables.hand_on(values)
    return value
