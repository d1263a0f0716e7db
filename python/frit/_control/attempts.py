"""The state of the attempt to trace a function, and the lessons that it leaves for the next."""

import contextlib
import dataclasses
import threading
import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NoReturn

from frit._control.rewriting import Site
from frit._core import Array, TracerError

if TYPE_CHECKING:
    from frit._control.aliases import Aliases

# Up to this many steps in all, a loop is unrolled sooner than it changes what Python sees.
FEW_STEPS = 1024
_MOST_OPTIONAL_WORK = 200


class Unrecordable(BaseException):
    """A region cannot be recorded. It becomes a `TracerError` unless a loop can be unrolled.

    Like `Retrace`, it passes the user's `except Exception`.
    """

    def __init__(self, reason: str, remedy: str = "") -> None:
        self.reason, self.remedy = reason, remedy
        self.site: Site | None = None

    def __str__(self) -> str:
        start = f"{self.site} depends on a traced value, but " if self.site else ""
        return f"{start}{self.reason}{'. ' if self.remedy else ''}{self.remedy}"


class Retrace(BaseException):
    """The function must be traced again from its start."""


class RunTimeLength:
    """The base of `frit._lengths.Varying`, for the modules that it is built on."""

    @property
    def shape(self) -> tuple[Any, ...]:
        raise NotImplementedError

    def viewed(self) -> Array | None:
        """The array that it is a view of, if it is one."""
        raise NotImplementedError

    def parts(self) -> list[Any]:
        """What a loop carries of it: its memory, and its traced starts and lengths."""
        raise NotImplementedError

    def frame(self) -> object:
        """All but those parts."""
        raise NotImplementedError

    def with_parts(self, parts: Iterator[Any]) -> "RunTimeLength":
        raise NotImplementedError


@dataclasses.dataclass
class Lessons:
    # The expressions whose NumPy arrays are to be frit's.
    promoted: set[Site] = dataclasses.field(default_factory=set)
    # The loops whose results Python needs.
    unrolled: set[Site] = dataclasses.field(default_factory=set)
    # Whether a region hands on all the variables that nested functions share, bound or not.
    keeps_shared: bool = False
    # Rewritten code takes more frames, which deep recursion may not have.
    rewrites: bool = True
    wants_exact_bounds: bool = True
    has_exact_bounds: bool = False
    # Whether the arguments are padded, so that a trace for their own lengths is to be had instead.
    is_optional: bool = False


@dataclasses.dataclass
class Attempt:
    lessons: Lessons
    # A bool with no axes, which is false once a traced `raise` has happened.
    alive: Array
    # For each open region, its number of steps if it can be unrolled instead. A branch has none.
    open_loops: list[int | None] = dataclasses.field(default_factory=list)
    regions: int = 0
    # How many copies of the running statement the short loops around it make.
    copies: int = 1
    open_tries: int = 0
    recorded_loops: int = 0
    # What became of each loop, and the number of steps at which it was found better unrolled.
    outcomes: dict[Site, str] = dataclasses.field(default_factory=dict)
    declined: set[tuple[Site, int]] = dataclasses.field(default_factory=set)
    could_unroll: set[Site] = dataclasses.field(default_factory=set)
    # The recorded loops with a result that no traced value decides.
    suspects: list[Site] = dataclasses.field(default_factory=list)
    # By their ids, the NumPy arrays that the function has made, and frit's in the place of some.
    host_arrays: dict[int, tuple["weakref.ref[Any]", Site]] = dataclasses.field(
        default_factory=dict
    )
    promoted: dict[int, "weakref.ref[Any]"] = dataclasses.field(default_factory=dict)
    has_dropped_shared: bool = False
    # Whether the running code is in a recorded loop of Python's own, and not in one of frit's.
    is_in_python_loop: bool = False
    aliases: "Aliases | None" = None
    # The exception of the last `raise`, and the traced scalars in its message.
    raised: BaseException | None = None
    holes: list[tuple[Array, str]] = dataclasses.field(default_factory=list)
    is_raising: bool = False
    optional_work: int = 0

    @property
    def can_unroll(self) -> bool:
        return any(steps is not None for steps in self.open_loops)

    def refuse_if_optional(self, reason: str) -> None:
        if self.lessons.is_optional:
            raise TracerError(reason)

    def count_optional_work(self) -> None:
        self.optional_work += 1
        if self.optional_work > _MOST_OPTIONAL_WORK:
            self.refuse_if_optional("a loop over whole arrays is unrolled")

    def unroll_if_short(self, reason: str) -> None:
        total = 1.0
        for steps in self.open_loops:
            total *= float("inf") if steps is None else steps
        if self.open_loops and total <= FEW_STEPS:
            raise Unrecordable(reason)


class _Local(threading.local):
    attempt: Attempt | None = None


local = _Local()


def current() -> Attempt:
    if local.attempt is None:
        raise TracerError("this needs a function that jit, vmap or a loop of frit's is tracing")
    return local.attempt


def is_traced(value: object) -> bool:
    return issubclass(type(value), Array) and value._is_abstract  # type: ignore[attr-defined]


def is_argument(value: Any) -> bool:
    """Whether a traced scalar is computed from the Python numbers among `jit`'s arguments alone."""
    return value._is_scalar and value._example is not None


def make_static(value: Any) -> NoReturn:
    """Asking for its value makes `jit` pass those numbers as they are."""
    with contextlib.suppress(TracerError):
        value.astype(int).item()
    raise Retrace
