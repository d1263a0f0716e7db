"""A place is a variable, an attribute or an item outside a traced function."""

from typing import Any

from frit._core._guards import ABSENT, Check, Step, fetch
from frit._outside.bytecode import Mention
from frit._outside.contents import Contents, is_same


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
