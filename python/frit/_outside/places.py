"""A place is a variable, an attribute or an item outside a traced function."""

from collections import deque
from types import ModuleType
from typing import Any

from frit._core._guards import ABSENT, Check, Step, fetch
from frit._outside import objects
from frit._outside.bytecode import Link, Mention
from frit._outside.contents import Contents, is_same, is_value


class Place:
    """It is one `step` from the value in its `source`, and held `value` before the function ran."""

    __slots__ = (
        *(
            "check",
            "children",
            "contents",
            "expected",
            "first",
            "is_held",
            "is_open",
            "is_used",
            "key",
        ),
        *("mention", "reads", "source", "step", "value"),
    )

    def __init__(self, source: "Place | None", step: Step, key: Any, value: Any) -> None:
        self.source, self.step, self.key, self.value = source, step, key, value
        self.children: dict[tuple[Step, Any], Place] = {}
        # What a later call must find here.
        self.check = Check.NOTHING
        self.expected: Any = None
        # The first place that holds the same object. The object's own places hang from that one.
        self.first = self
        # Whether code has had the object itself, rather than only a part that it names.
        self.is_used = False
        # Whether it is read at each attribute that any code names.
        self.is_held = False
        # Whether code may have read attributes that it does not name.
        self.is_open = False
        self.contents: Contents | None = None
        self.mention: Mention | None = None
        # For a NumPy array, the mentions that load it. None is a read by any other route.
        self.reads: list[Mention | None] = []

    def expect(self, check: Check, expected: Any = None) -> None:
        self.check, self.expected = check, expected

    def now(self) -> Any:
        return self.value if self.source is None else fetch(self.source.value, self.step, self.key)

    def is_rebound(self) -> bool:
        is_derived = self.step is Step.REFERENT or self.step is Step.LENGTH
        return not is_derived and not is_same(self.value, self.now())

    def assign(self, value: Any) -> None:
        assert self.source is not None
        holder, is_removal = self.source.value, value is ABSENT
        if self.step is Step.CELL:
            holder, name = holder.__closure__[self.key], "cell_contents"
        elif self.step is Step.CODE:
            name = "__code__"
        else:
            name = self.key
        if self.step is Step.ITEM and not isinstance(holder, type):
            holder.__delitem__(name) if is_removal else holder.__setitem__(name, value)
        else:
            owner = type if isinstance(holder, type) else object
            owner.__delattr__(holder, name) if is_removal else owner.__setattr__(
                holder, name, value
            )

    def name(self) -> str:
        """As the user's code would write it."""
        source = self.source
        if source is None:
            return str(getattr(self.value, "__name__", type(self.value).__name__))
        if self.step is Step.CELL:
            return str(source.value.__code__.co_freevars[self.key])
        if self.step is Step.ITEM and source.step is Step.GLOBALS:
            return str(self.key)
        if self.key in ("__dict__", "__self__") or self.key is None:
            return source.name()
        is_member = source.key == "__dict__" or isinstance(source.value, type)
        if self.step is Step.ITEM and not is_member:
            return f"{source.name()}[{self.key!r}]"
        return f"{source.name()}.{self.key}"


class Places:
    """All the places of one trace, and the reads of them that have yet to be followed."""

    def __init__(self) -> None:
        self.all: list[Place] = []
        # Each has the links that remain, and whether the mention leads straight to the place.
        self.pending: deque[tuple[Place, tuple[Link, ...], Mention | None, bool]] = deque()
        self._firsts: dict[int, Place] = {}

    def __del__(self) -> None:
        # The places refer to each other, and the user's arrays must not wait for the collector.
        for place in self.all:
            del place.first, place.children

    def holding(self, value: object) -> Place | None:
        return self._firsts.get(id(value))

    def globals(self, namespace: dict[str, Any]) -> Place:
        place = self._firsts.get(id(namespace))
        return place or self.add(None, Step.GLOBALS, namespace, namespace, is_checked=False)

    def constant(self, value: object) -> Place:
        place = self._firsts.get(id(value))
        return place or self.add(None, Step.CONSTANT, value, value, is_checked=False)

    def child(self, source: Place, step: Step, key: Any, is_checked: bool = True) -> Place:
        place = source.children.get((step, key))
        if place is None:
            value = fetch(source.value, step, key)
            place = source.children[step, key] = self.add(source, step, key, value, is_checked)
        return place

    def own_attributes(self, place: Place) -> Place:
        return self.child(place, Step.ATTRIBUTE, "__dict__", is_checked=False).first

    def add(
        self, source: Place | None, step: Step, key: Any, value: Any, is_checked: bool
    ) -> Place:
        place = Place(source, step, key, value)
        self.all.append(place)
        if value is ABSENT or is_value(value):
            place.is_used = True
            if is_checked:
                place.expect(Check.VALUE, value)
            return place
        place.first = self._firsts.setdefault(id(value), place)
        if place.first is not place and not issubclass(type(value), ModuleType | type):
            place.expect(Check.SAME)
        elif is_checked:
            place.expect(*objects.first_check(value))
        return place

    def follow(self, place: Place, mention: Mention) -> None:
        self.pending.append((place, mention.path, mention, True))

    def use(self, place: Place, mention: Mention | None = None) -> None:
        """Code may have the object in `place`, which it reached through what `mention` names."""
        self.pending.append((place, (), mention, False))


def guards_for(places: list[Place]) -> tuple[list[tuple[Any, ...]], list[Any]]:
    """A guard for each place that is checked or leads to one, and the values in those places."""
    needed: set[Place | None] = set()
    for place in reversed(places):
        if place.check is not Check.NOTHING or place in needed:
            needed |= {place, place.source, place.first}
    kept = [place for place in places if place in needed]
    rows = {place: row for row, place in enumerate(kept)}
    guards = [
        (
            place.step,
            0 if place.source is None else rows[place.source],
            place.key,
            place.check,
            rows[place.first] if place.check is Check.SAME else place.expected,
        )
        for place in kept
    ]
    return guards, [place.value for place in kept]
