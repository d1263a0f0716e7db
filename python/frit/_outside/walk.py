"""Follows the names that code mentions into the objects outside it, and makes their places.

A container that code has had, rather than one item that it names, is taken to be read whole.
"""

import enum
import functools
import gc
import importlib.util
import operator
import os
import sys
import weakref
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MappingProxyType,
    ModuleType,
)
from typing import Any

import numpy as np

from frit._core import Array
from frit._core._guards import ABSENT, Author, Check, Step, fetch
from frit._outside import objects
from frit._outside.attributes import Attributes
from frit._outside.authors import author_of, author_of_class
from frit._outside.bytecode import LENGTH, Link, Mention, mentions_of, nested_in
from frit._outside.calls import is_impure
from frit._outside.contents import (
    ArrayContents,
    DictContents,
    ListContents,
    PickledContents,
    is_generator,
    is_value,
)
from frit._outside.places import Place, Places

_LAYOUT = {"shape", "ndim", "size", "dtype", "itemsize", "nbytes"}
_PURE_MODULES = {"frit", "math", "numpy"}
_FUNCTIONS = Author.USER, Author.FRIT
_MEMOISED = type(functools.cache(abs))
_CLOCKS = {"now", "today", "utcnow"}


class Walk:
    def __init__(self, is_kept: bool) -> None:
        """Unless the trace `is_kept` for later calls, only changes matter, and reads do not."""
        self.is_kept = is_kept
        self.places = Places()
        self.attributes = Attributes(self.places)
        # Those whose objects cannot be compared with what they were.
        self.unchecked: list[Place] = []
        # The user's memoised functions, and the ids of their code.
        self.caches: list[Place] = []
        self.memoised: set[int] = set()
        # Modules that the code imports, and that had not been loaded when it started.
        self.unimported: list[str] = []
        self._functions: dict[int, list[Place]] = {}
        self._entered: set[int] = set()
        self._nested: set[int] = set()
        self._may_write = False
        # NumPy arrays that need no copy while no code could write to them.
        self._uncopied: set[Place] = set()

    def add_root(self, value: object, static: int | None = None) -> None:
        """`static` is its position among the static arguments, if it is one."""
        if is_value(value) or issubclass(type(value), Array):
            return
        if static is None:
            self.places.use(self.places.constant(value))
        else:
            self.places.use(self.places.add(None, Step.STATIC, static, value, is_checked=False))
        self._finish()

    def enter(self, code: CodeType, namespace: dict[str, Any]) -> None:
        """Makes the places that the user's code may read or change, before it runs."""
        mentions = mentions_of(code)
        for mention in mentions.globals:
            if self.is_kept or _may_change(namespace.get(mention.name), mention):
                place = self.places.child(self.places.globals(namespace), Step.ITEM, mention.name)
                self.places.follow(place, mention)
        for mention in mentions.imports:
            self._import(mention, namespace)
        if id(code) not in self._entered:
            self._entered.add(id(code))
            self._nested.update(map(id, nested_in(code)))
            self._enter_functions(code)
            for mention in mentions.attributes:
                self.attributes.add(mention)
        if mentions.reflects:
            self.attributes.reflect()
        self._finish()
        self._may_write |= mentions.may_write
        for place in list(self._uncopied) if self._may_write else ():
            self._use_numpy_array(place)

    def add_result(self, value: object) -> None:
        """A cache now keeps what the trace has made, where the user may change it."""
        start = len(self.places.all)
        if not is_value(value):
            self.places.use(self.places.constant(value))
            self._finish()
        for place in self.places.all[start:]:
            if issubclass(type(place.value), Array):
                place.expect(Check.UNWRITTEN, place.value)

    def has_function(self, code: CodeType) -> bool:
        """Whether it belongs to a function that the user's code has reached, or has made."""
        return id(code) in self._functions or id(code) in self._nested

    def open(self, value: object) -> bool:
        """Takes an object, and all that it holds, to be read at every attribute.

        Returns whether that is more than was known.
        """
        start = self.places.holding(value)
        pending, seen, is_news = [] if start is None else [start], set(), False
        while pending:
            place = pending.pop().first
            if place in seen or isinstance(place.value, ModuleType | type | FunctionType):
                continue
            seen.add(place)
            if place.is_held and not place.is_open:
                is_news = True
                self.attributes.open(place)
                self._finish()
            pending += place.children.values()
        return is_news

    def open_all(self) -> None:
        self.attributes.reflect()
        self._finish()

    def _enter_functions(self, code: CodeType) -> None:
        for function in self._functions.get(id(code), ()):
            self._read_function(function)
        cells = mentions_of(code).cells
        matters = self.is_kept or any(each.is_store for each in cells)
        if cells and matters and not self.has_function(code):
            # It came from a library's cache or registry, where no name leads.
            for each in gc.get_referrers(code):
                if isinstance(each, FunctionType):
                    self.places.use(self.places.constant(each))

    def _import(self, mention: Mention, namespace: dict[str, Any]) -> None:
        try:
            name = importlib.util.resolve_name(mention.name, namespace.get("__package__"))
        except ImportError:
            return
        for each in {name, name.partition(".")[0]}:
            if each in sys.modules:
                self.places.use(self.places.constant(sys.modules[each]), mention)
        if name not in sys.modules:
            self.unimported.append(name)

    def _finish(self) -> None:
        while self.places.pending:
            place, path, mention, is_direct = self.places.pending.popleft()
            is_store = is_direct and mention is not None and mention.is_store
            if place.mention is None or is_store:
                place.mention = mention
            place = place.first
            place.mention = place.mention or mention
            if (is_store and not path) or (path and self._take_link(place, path, mention)):
                continue
            if type(place.value) is np.ndarray:
                place.reads.append(mention if is_direct and not path else None)
            if not place.is_used:
                place.is_used = True
                self._read_whole(place, mention)
            elif place in self._uncopied:
                self._use_numpy_array(place)

    def _take_link(self, place: Place, path: tuple[Link, ...], mention: Mention | None) -> bool:
        """Returns whether the first link leads on without the code having the object itself."""
        value, (is_attribute, key) = place.value, path[0]
        kind = type(value)
        if path[0] is LENGTH and objects.has_plain_length(value):
            self.places.child(place, Step.LENGTH, None)
            return True
        if is_attribute and kind is list and key in ("append", "extend"):
            # If these run, the list changes. If not, its items do not matter.
            place.contents = place.contents or ListContents(value)
            return True
        if is_attribute and kind is FunctionType and not place.is_held:
            self.attributes.hold(place)
        if (
            is_attribute
            and key in _CLOCKS
            and isinstance(value, type)
            and value.__module__.startswith("pandas")
        ):
            self.unchecked.append(place)  # No event tells of these clocks.
        if not is_attribute:
            is_item = kind is dict or (kind in (list, tuple) and type(key) is int)
            # A store may move or add other items of a list, as `del history[0]` does.
            if not is_item or not is_value(key) or (kind is list and mention and mention.is_store):
                return False
            following = self.places.child(place, Step.ITEM, key)
        elif kind is np.ndarray:
            return key in _LAYOUT and not (mention and mention.is_store)
        elif isinstance(value, ModuleType):
            following = self.attributes.module_member(value, key)
        elif objects.is_field_of_library_object(value, key):
            following = self.places.child(self.places.own_attributes(place), Step.ITEM, key)
        else:
            return False
        self.places.pending.append((following, path[1:], mention, True))
        return True

    def _read_whole(self, place: Place, mention: Mention | None) -> None:
        value = place.value
        kind = type(value)
        if issubclass(kind, Array):
            if place.check is Check.IDENTITY:
                self.places.child(place, Step.ROOT, None)
        elif value is os.getenv:
            self.places.use(self.places.constant(os.environ), mention)
        elif kind is FunctionType:
            self._use_function(place)
        elif kind is np.ndarray and not value.dtype.hasobject:
            self._use_numpy_array(place)
        elif issubclass(kind, ModuleType):
            self.attributes.hold(place)
        elif issubclass(kind, type):
            if author_of_class(value) is Author.USER:
                self.attributes.hold(place)
        elif kind in objects.DELEGATES:
            for name in objects.DELEGATES[kind]:
                self.places.use(self.places.child(place, Step.ATTRIBUTE, name), mention)
        elif kind is weakref.ref:
            self.places.use(self.places.child(place, Step.REFERENT, None), mention)
        elif kind is MappingProxyType:
            self.places.use(self.places.constant(gc.get_referents(value)[0]), mention)
        elif kind is operator.attrgetter or kind is operator.methodcaller:
            self.attributes.reflect()
        else:
            self._use_instance(place, mention)

    def _use_instance(self, place: Place, mention: Mention | None) -> None:
        value = place.value
        kind = type(value)
        author = author_of_class(kind)
        if issubclass(kind, list | tuple | dict):
            self._use_container(place, mention)
            if kind is not list and kind is not tuple and kind is not dict:
                self.attributes.hold(place)
        elif objects.is_inert(value) or kind.__module__.startswith("frit._core"):
            pass
        elif (
            author is not Author.USER and fetch(value, Step.ATTRIBUTE, "__wrapped__") is not ABSENT
        ):
            self._use_wrapper(place, mention, author)
        elif author in _FUNCTIONS or objects.is_namespace(kind):
            self.attributes.hold(place)
            if author is Author.FRIT or kind.__module__ == "collections":
                self.attributes.open(place)
            elif not (objects.has_only_attributes(kind) or issubclass(kind, enum.Enum)):
                self._use_opaque(place)
        elif callable(value) and not isinstance(kind.__call__, FunctionType):
            self._use_native_function(place, mention)
        else:
            self._use_opaque(place)

    def _use_container(self, place: Place, mention: Mention | None) -> None:
        holder, keys = place.value, None
        if isinstance(holder, dict):
            place.contents = contents = DictContents(holder)
            keys, values = contents.keys, contents.values
            for key in keys:
                if not is_value(key):
                    self.places.use(self.places.constant(key), mention)
        elif isinstance(holder, list):
            place.contents = place.contents or ListContents(holder)
            values = list.copy(holder)
        else:
            values = list(tuple.__iter__(holder))
        # ABSENT stands for an item that has a place of its own.
        expected = [each if is_value(each) else ABSENT for each in values]
        for position, each in enumerate(expected):
            if each is ABSENT:
                key = position if keys is None else keys[position]
                self.places.use(self.places.child(place, Step.ITEM, key), mention)
        place.expect(Check.ITEMS, (type(holder), keys and tuple(keys), tuple(expected)))

    def _use_numpy_array(self, place: Place) -> None:
        array = place.value
        is_exposed = self._may_write and not all(read and read.is_operand for read in place.reads)
        if not self.is_kept and not (is_exposed and array.flags.writeable):
            self._uncopied.add(place)
            return
        self._uncopied.discard(place)
        place.contents = contents = ArrayContents(array)
        place.expect(Check.ELEMENTS, (array.shape, array.dtype, array.flags.fnc, contents.bytes))

    def _use_function(self, place: Place) -> None:
        function = place.value
        if author_of(function.__globals__) is Author.USER:
            self._functions.setdefault(id(function.__code__), []).append(place)
            if id(function.__code__) in self._entered:
                self._read_function(place)
            if function.__dict__ and not place.is_held:
                self.attributes.hold(place)
            return
        if type(registry := function.__dict__.get("registry")) is MappingProxyType:
            self.places.use(
                self.places.constant(registry), place.mention
            )  # That of `singledispatch`.
        # A library's decorator keeps the user's function in a cell.
        for position in range(len(function.__closure__ or ())):
            if callable(fetch(function, Step.CELL, position)):
                self.places.use(self.places.child(place, Step.CELL, position), place.mention)

    def _read_function(self, place: Place) -> None:
        function = place.value
        code = function.__code__
        if self.is_kept:
            self.places.child(place, Step.CODE, None)
        for mention in mentions_of(code).cells:
            position = code.co_freevars.index(mention.name)
            if self.is_kept or _may_change(fetch(function, Step.CELL, position), mention):
                self.places.follow(self.places.child(place, Step.CELL, position), mention)
        for name in "__defaults__", "__kwdefaults__":
            if getattr(function, name):
                mention = Mention(name, (), code, code.co_firstlineno)
                self.places.use(self.places.child(place, Step.ATTRIBUTE, name), mention)

    def _use_wrapper(self, place: Place, mention: Mention | None, author: Author) -> None:
        """A transformed or a memoised function. Its cache is no state."""
        for name in ("__wrapped__", "_rules") if author is Author.FRIT else ("__wrapped__",):
            if hasattr(place.value, name):
                self.places.use(self.places.child(place, Step.ATTRIBUTE, name), mention)
        self.attributes.hold(place)
        function = place.value.__wrapped__
        is_users = type(function) is FunctionType and author_of(function.__globals__) is Author.USER
        if self.is_kept and is_users and type(place.value) is _MEMOISED:
            self.caches.append(place)
            self.memoised.add(id(function.__code__))
            for result in objects.results_in(place.value):
                if not is_value(result):
                    self.places.use(self.places.constant(result), mention)

    def _use_native_function(self, place: Place, mention: Mention | None) -> None:
        owner = getattr(place.value, "__self__", None)
        if owner is not None and not isinstance(owner, ModuleType):
            self.places.use(self.places.child(place, Step.ATTRIBUTE, "__self__"), mention)
        # No event tells of a call that native code makes, as `partial(time.time)` does.
        is_delegate = place.source is not None and type(place.source.value) in objects.DELEGATES
        if is_delegate and isinstance(place.value, BuiltinFunctionType) and is_impure(place.value):
            self.unchecked.append(place)

    def _use_opaque(self, place: Place) -> None:
        value = place.value
        if not self.is_kept:
            for part in filter(is_generator, objects.parts_of(value)):
                self.places.use(self.places.constant(part), place.mention)
        try:
            place.contents = contents = PickledContents(value)
        except Exception:
            self.unchecked.append(place)
        else:
            place.expect(Check.PREDICATE, contents.matches)


def _may_change(value: Any, mention: Mention) -> bool:
    """False for the numbers, arrays and functions of frit's that most bodies are made of."""
    if mention.is_store:
        return True
    if type(value) is ModuleType and mention.path and value.__name__ in _PURE_MODULES:
        return mention.path[0].key == "random" and value is np
    return not issubclass(type(value), Array) and not is_value(value)
