"""What the extension tells and asks about the outside of one traced function."""

import collections
import dis
import importlib
import io
import sys
import warnings
from collections.abc import Callable, Iterable
from types import BuiltinFunctionType, CodeType, FrameType, GeneratorType
from typing import Any, NamedTuple

import numpy as np

from frit._control import rewriting
from frit._core._guards import ABSENT, Author, Check, Step
from frit._outside.authors import author_of, is_signal_handler
from frit._outside.bytecode import Mention, mentions_of
from frit._outside.calls import FILE_PACKAGES, is_for_display, is_unseeded
from frit._outside.contents import ListContents, PickledContents, Uncleared, is_generator
from frit._outside.escapes import Replacer
from frit._outside.places import Place, guards_for
from frit._outside.walk import Walk

_ENTROPY = {"urandom", "getrandom", "seed"}
_STATE_NAMES = {"seed", "state", "get_state", "set_state", "getstate", "setstate", "deepcopy"}
# These hand objects on to the user's own code, and read nothing of them.
_PASSERS = {"abc", "contextlib", "enum", "functools", "typing"}
_KEY_REMEDY = "Draw from a key instead, as in frit.random.normal(key), and pass the key in"
_STATE_REMEDY = "Pass the state in as an argument, and return its next value"
_READ_REMEDY = "Do that outside the function, and pass the result in"


class RetraceWarning(RuntimeWarning):
    """A jitted function is traced again at every call, which is right but slow."""

    __module__ = "frit"


class Impurity(NamedTuple):
    """Why Python must run each time. `action` follows "the function"."""

    action: str
    remedy: str
    file: str
    line: int
    # Whether it cannot be recorded once at all, unlike a read.
    is_effect: bool

    def refusal(self) -> str:
        return (
            f"the function {self.action} ({self.file}:{self.line}), but it is recorded once, "
            f"whatever the number of times that it runs. {self.remedy}"
        )

    def warn(self, function: object) -> None:
        name = getattr(function, "__qualname__", "the function")
        message = f"jit: {name} {self.action}, so it is traced again at every call. {self.remedy}"
        warnings.warn_explicit(message, RetraceWarning, self.file, self.line)


class Ran(NamedTuple):
    """What an enclosing watch must know of a trace that it uses without running the code."""

    code: list[tuple[CodeType, dict[str, Any]]]
    has_opened: bool
    compares_identities: bool

    @property
    def has_handlers(self) -> bool:
        return any(dis.opmap["PUSH_EXC_INFO"] in code.co_code[::2] for code, _ in self.code)


class Watch:
    def __init__(
        self, function: object, statics: Iterable[object], others: Iterable[object], is_kept: bool
    ) -> None:
        """`others` are further objects that the function gets, such as the classes of its trees."""
        self._walk = walk = Walk(is_kept)
        self._function = function
        self._ran: list[tuple[CodeType, dict[str, Any]]] = []
        self._entered: set[int] = set()
        self._adopted: set[CodeType] = set()
        self._has_opened = self._has_cached_property = False
        self._calls: list[Impurity] = []
        self._changed: list[Place] = []
        self._has_drawn = False
        # For each load of a NumPy array, the frames in which it went straight to frit.
        self._conversions: dict[Mention, set[FrameType]] = {}
        for position, each in enumerate(statics):
            walk.add_root(each, position)
        for each in function, *others:
            walk.add_root(each)

    # What happens while the function runs.

    def enter(
        self, code: CodeType, namespace: dict[str, Any], is_from_library: bool = False
    ) -> tuple[Author, bool]:
        """Returns the code's author, and whether a cache keeps its results."""
        # A function without source reads its globals through a stand-in.
        namespace = getattr(namespace, "real", namespace)
        walk, author = self._walk, author_of(namespace)
        if author is not Author.FRIT and is_signal_handler(code):
            return Author.IGNORED, False
        self._entered.add(id(code))
        is_generated = is_from_library and "__name__" not in namespace
        if is_generated and not walk.has_function(code):
            author = Author.LIBRARY
        elif author is Author.USER:
            for each in self._read_for(code):
                self._ran.append((each, namespace))
                walk.enter(each, namespace)
                if mentions_of(each).reads_clock:
                    where = each.co_filename, each.co_firstlineno
                    self._calls.append(Impurity("reads the clock", _READ_REMEDY, *where, False))
        elif author is Author.LIBRARY:
            self._enter_package(namespace["__name__"].partition(".")[0], code)
        elif code is importlib.import_module.__code__:
            caller = sys._getframe(2)
            if author_of(caller.f_globals) is Author.USER:
                self._note_call("calls import_module", caller)
        return author, id(code) in walk.memoised

    def _read_for(self, code: CodeType) -> Iterable[CodeType]:
        """The user's own function stands for its rewritten code, unless only a part is watched."""
        if rewriting.is_generated(code):
            return [code] if self._walk.has_function(code) else []
        original = rewriting.original_of(code)
        return [code] if original is code else rewriting.with_comprehensions(original)

    def _enter_package(self, package: str, code: CodeType) -> None:
        self._has_cached_property |= package == "functools" and code.co_name == "__get__"
        if package in FILE_PACKAGES and not self._calls:
            self._note_call(f"uses {package}", _users_frame(sys._getframe()))
        if package != "numpy" and package not in sys.stdlib_module_names:
            self._walk.attributes.watch_generators()

    def enter_library(self, frame: FrameType) -> None:
        """A library may read any attribute of the objects that it is given."""
        if not self._walk.attributes.has_instances or frame.f_globals.get("__name__") in _PASSERS:
            return
        for argument in list(frame.f_locals.values()):
            self.open(argument)
            if type(argument) in (tuple, list, dict) and not self._walk.places.holding(argument):
                for each in argument.values() if type(argument) is dict else argument:
                    self.open(each)

    def memoise(self, result: object) -> None:
        self._walk.add_result(result)

    def open(self, value: object) -> None:
        self._has_opened |= self._walk.open(value)

    def call_impure(self, frame: FrameType, function: BuiltinFunctionType) -> None:
        name, owner = function.__name__, function.__self__
        is_local = isinstance(owner, io.StringIO | io.BytesIO) and not self._walk.places.holding(
            owner
        )
        if is_local or owner is sys.stdout or owner is sys.stderr or is_for_display(frame):
            return
        if name not in _ENTROPY:
            self._note_call(f"calls {function.__qualname__}", _users_frame(frame))
        elif is_unseeded(frame, name):
            self._note_call("draws from an unseeded generator", _users_frame(frame), is_draw=True)

    def _note_call(self, action: str, user: FrameType | None, is_draw: bool = False) -> None:
        where = (user.f_code.co_filename, user.f_lineno) if user else self._where(None)
        remedy = _KEY_REMEDY if is_draw else _READ_REMEDY
        self._calls.append(Impurity(action, remedy, *where, is_draw))

    def adopt(self, ran: Ran) -> None:
        for code, namespace in ran.code:
            self._adopted.add(code)
            self.enter(code, namespace)
        if ran.has_opened:
            self._has_opened = True
            self._walk.open_all()

    def take_in(self, array: object, frame: FrameType) -> bool:
        """frit is copying a NumPy array. Returns whether that may become an input."""
        place = self._walk.places.holding(array)
        if place is None or not _may_be_input(place):
            return False
        while frame.f_back is not None and author_of(frame.f_globals) is Author.FRIT:
            frame = frame.f_back
        code, offset = rewriting.locate(frame)
        for read in filter(None, place.reads):
            if read.code == code and offset in (read.consumer or ()):
                self._conversions.setdefault(read, set()).add(frame)
        return True

    # What is asked once it has returned or raised.

    def finish(self) -> bool:
        """Returns whether the function has changed anything."""
        walk = self._walk
        self._changed = [
            place for place in walk.places.all if _is_assigned(place) or _differs(place)
        ]
        self._has_drawn = (
            walk.attributes.generators is not None and walk.attributes.generators.has_changed()
        )
        return bool(self._changed) or self._has_drawn

    def impurity(self) -> Impurity | None:
        """The reason that the trace serves no other call. Effects come before reads."""
        found = [self._effect_on(place) for place in self._changed if _is_drawn_from(place)]
        if self._has_drawn:
            action = "draws from the host's global generator"
            found.append(Impurity(action, _KEY_REMEDY, *self._where(None), True))
        found += map(
            self._effect_on, [*self._changed, *filter(self._is_advanced, self._walk.unchecked)]
        )
        found += sorted(self._calls, key=lambda each: not each.is_effect)
        for place in self._walk.unchecked:
            action = f"uses `{place.name()}`, a {type(place.value).__name__} that cannot be checked"
            found.append(Impurity(action, _READ_REMEDY, *self._where(place.mention), False))
        for name in self._walk.unimported:
            if name in sys.modules:
                found.append(Impurity(f"imports {name}", _READ_REMEDY, *self._where(None), False))
        return found[0] if found else None

    def effect(self) -> Impurity | None:
        if not (self._changed or self._has_drawn or self._calls or self._walk.unchecked):
            return None
        found = self.impurity()
        return found if found is not None and found.is_effect else None

    def has_filled_caches(self) -> bool:
        """Whether all that it did was to add the entries that it had looked for."""
        looks_up = any(mentions_of(code).looks_up for code, _ in self._ran)
        is_other = self._has_drawn or any(each.is_effect for each in self._calls)
        is_filled = bool(self._changed) and all(map(_has_only_grown, self._changed))
        looks_up |= any(isinstance(each.value, collections.defaultdict) for each in self._changed)
        looks_up |= any(isinstance(each.contents, PickledContents) for each in self._changed)
        return is_filled and not is_other and (looks_up or self._has_cached_property)

    def undo(self) -> bool:
        """Takes the changes back. Returns whether Python can run again as if it had not run."""
        is_whole = not any(map(self._is_advanced, self._walk.unchecked))
        for place in self._changed:
            if place.contents is not None and place.contents.has_changed():
                is_whole &= place.contents.restore()
        for place in self._changed:
            if place.is_rebound():
                place.assign(place.value)
        if self._has_drawn and self._walk.attributes.generators is not None:
            self._walk.attributes.generators.restore()
        return is_whole

    def beyond_undoing(self) -> str | None:
        """The name of an object within the function's reach whose changes `undo` would miss."""
        walk = self._walk
        places = (x for x in walk.places.all if x.contents and not x.contents.can_be_restored())
        return next((place.name() for place in (*walk.unchecked, *places)), None)

    def holds(self, value: object) -> bool:
        """Whether the function has reached the object from outside."""
        return self._walk.places.holding(value) is not None

    def changed_objects(self) -> list[object]:
        holders = [place.source for place in self._changed if place.is_rebound()]
        holders += [place for place in self._changed if _differs(place)]
        owners = [each.source for each in holders if each and each.key == "__dict__"]
        return [each.value for each in (*holders, *owners) if each is not None]

    def replace_in_changes(self, replace: Callable[[Any], Any]) -> None:
        """Puts `replace(x)` for each x that the function left outside, unless that is ABSENT."""

        lists = (each.contents for each in self._changed if isinstance(each.contents, ListContents))
        old = {id(item) for contents in lists for item in contents.values}

        def replace_new(value: object) -> Any:
            return value if id(value) in old or self._walk.places.holding(value) else replace(value)

        replacer = Replacer(replace_new)
        for place in self._changed:
            if _differs(place):
                replacer.search(place.value)
            if (left := place.now()) is not ABSENT and (new := replacer(left)) is not left:
                place.assign(new)

    def make_input(self, array: np.ndarray, runs: dict[CodeType, int]) -> bool:
        """Stops checking a NumPy array's elements, if every load of it went straight to frit."""
        place = self._walk.places.holding(array)
        if place is None or not _may_be_input(place):
            return False
        whole = [code for code in runs if not rewriting.is_generated(code)]
        for read in filter(None, place.reads):
            count = len(self._conversions.get(read, ()))
            if (
                count != sum(runs[x] for x in whole if rewriting.original_of(x) == read.code)
                or read.code in self._adopted
            ):
                return False
        place.expect(Check.ELEMENTS, (array.shape, array.dtype, False, None))
        return True

    def guards(self) -> tuple[Any, ...]:
        """The guards, the value that each of them found, and a `Ran`."""
        places = [*self._walk.places.all, *map(_cache_of, self._walk.caches)]
        # A generator that was not drawn from matters only to code that reads or sets its state.
        if not any(_STATE_NAMES & set(code.co_names) for code, _ in self._ran):
            for place in places:
                if place.check is Check.PREDICATE and is_generator(place.value):
                    place.expect(Check.IDENTITY, place.value)
        compares = any(mentions_of(code).compares_identities for code, _ in self._ran)
        if compares:
            places = [*places, *map(_address_of, filter(_is_checked_by_parts, places))]
        return *guards_for(places), Ran(self._ran, self._has_opened, compares)

    def _is_advanced(self, place: Place) -> bool:
        """Whether it is an iterator that has moved, or one that code names if nothing can tell."""
        if isinstance(place.value, GeneratorType):
            return id(place.value.gi_code) in self._entered
        is_named = place.mention is not None and place.name().endswith(place.mention.name)
        is_file = isinstance(place.value, io.IOBase)
        return is_named and hasattr(type(place.value), "__next__") and not is_file

    def _effect_on(self, place: Place) -> Impurity:
        name, where = place.name(), self._where(place.mention)
        if _is_drawn_from(place):
            return Impurity(f"draws from the host generator `{name}`", _KEY_REMEDY, *where, True)
        return Impurity(f"changes `{name}`", _STATE_REMEDY, *where, True)

    def _where(self, mention: Mention | None) -> tuple[str, int]:
        if mention is None and self._ran:
            return self._ran[0][0].co_filename, self._ran[0][0].co_firstlineno
        if mention is None:
            return repr(self._function), 0
        # Equal code from two files shares its mentions.
        code = next((code for code, _ in self._ran if code == mention.code), mention.code)
        return code.co_filename, mention.line


def _users_frame(frame: FrameType | None) -> FrameType | None:
    while frame is not None and author_of(frame.f_globals) is not Author.USER:
        frame = frame.f_back
    return frame


def _is_assigned(place: Place) -> bool:
    """Whether the function has rebound it. If it had no way to, another thread has."""
    if place.source is None or not place.is_rebound():
        return False
    is_stored = place.mention is not None and place.mention.is_store
    is_reachable = place.source.contents is not None or place.source.is_open
    return is_stored or is_reachable


def _differs(place: Place) -> bool:
    return place.contents is not None and place.contents.has_changed()


def _has_only_grown(place: Place) -> bool:
    if place.is_rebound():
        return place.value is ABSENT or place.value is None
    return place.contents is not None and place.contents.has_only_grown()


def _is_drawn_from(place: Place) -> bool:
    return is_generator(place.value) and _differs(place)


def _may_be_input(place: Place) -> bool:
    """A mask's values decide shapes, and a number is part of the program."""
    array = place.value
    is_numeric = type(array) is np.ndarray and array.ndim > 0 and array.dtype.kind in "iufc"
    return is_numeric and bool(place.reads) and all(read and read.consumer for read in place.reads)


def _is_checked_by_parts(place: Place) -> bool:
    is_method = callable(place.value) and place.check is Check.TYPE
    kinds = Check.TYPE, Check.ITEMS, Check.ARRAY, Check.ELEMENTS, Check.PREDICATE
    return place.check in kinds and not is_method


def _address_of(place: Place) -> Place:
    return _further_check(place, Check.ADDRESS, id(place.value))


def _cache_of(place: Place) -> Place:
    return _further_check(place, Check.PREDICATE, Uncleared(place.value))


def _further_check(place: Place, check: Check, expected: object) -> Place:
    again = Place(place, Step.SELF, None, place.value)
    again.first = place.first
    again.expect(check, expected)
    return again
