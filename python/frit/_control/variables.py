"""The user's variables that a region assigns."""

import enum
from collections.abc import Iterator
from types import CellType
from typing import Any, NamedTuple

from frit._control.attempts import current
from frit._control.numbers import none_of
from frit._control.raises import raise_if
from frit._control.rewriting import Site


class Missing(enum.Enum):
    # Reading it is an error.
    UNBOUND = enum.auto()
    # It is never read, so any value may stand for it.
    NOTHING = enum.auto()
    # Python's own mark, for a variable whose reads are not checked.
    EMPTY = enum.auto()


UNBOUND, NOTHING, EMPTY = Missing


class Partial(NamedTuple):
    """The value of a variable that is bound only if a traced flag is true."""

    is_bound: Any
    value: Any


def bound(value: Any, name: str) -> Any:
    if type(value) not in (Missing, Partial):
        return value
    message = f"cannot access local variable {name!r} where it is not associated with a value"
    if value is UNBOUND:
        raise UnboundLocalError(message)
    is_bound, inner = value
    raise_if(none_of(is_bound), UnboundLocalError(message))
    return inner


class Variables:
    def __init__(self, site: Site, *functions: Any) -> None:
        self.site = site
        self.cells: dict[str, CellType] = {}
        for function in functions:
            self.cells.update(
                zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
            )

    def __getitem__(self, name: str) -> Any:
        try:
            return self.cells[name].cell_contents
        except ValueError:
            return EMPTY

    def __setitem__(self, name: str, value: Any) -> None:
        if value is not EMPTY:
            self.cells[name].cell_contents = value
        elif self[name] is not EMPTY:
            del self.cells[name].cell_contents

    def handed_on(self) -> Iterator[str]:
        """Those whose values matter once the region has run."""
        site, attempt = self.site, current()
        unbound = {name for name in site.shared - site.live if self[name] is EMPTY}
        attempt.has_dropped_shared |= bool(unbound)
        return iter(
            sorted((site.live | site.shared) - (set() if attempt.lessons.keeps_shared else unbound))
        )

    def save(self) -> dict[str, Any]:
        return {name: self[name] for name in self.site.assigned}

    def restore(self, saved: dict[str, Any]) -> None:
        for name, value in saved.items():
            self[name] = value

    def hand_on(self, values: dict[str, Any]) -> None:
        """The others are dropped, so that they keep no array alive."""
        self.restore(dict.fromkeys(self.site.assigned, EMPTY) | values)
