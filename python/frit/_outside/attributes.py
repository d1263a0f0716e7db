"""The attributes that code may read of the instances, classes and modules that it has had.

Local variables are not followed. So each such object is held to be read at every attribute that any
of the code names. One that may be read in other ways, as by `getattr`, is opened: all of it counts.
"""

import os
from collections.abc import Iterator
from types import FunctionType, MemberDescriptorType, ModuleType

import numpy as np

from frit._core._guards import Author, Step
from frit._outside import objects
from frit._outside.authors import author_of
from frit._outside.bytecode import Mention
from frit._outside.contents import GlobalGenerators, is_generator
from frit._outside.places import Place, Places

_GENERATOR_MODULES = {"numpy.random", "random", "torch"}


class Attributes:
    def __init__(self, places: Places) -> None:
        self.has_instances = False
        # Set once any code has come near them.
        self.generators: GlobalGenerators | None = None
        self._places = places
        self._mentions: dict[str, list[Mention]] = {}
        self._holders: list[Place] = []
        self._reflects = False

    def add(self, mention: Mention) -> None:
        self._mentions.setdefault(mention.name, []).append(mention)
        for holder in self._holders:
            self._read_attribute(holder, mention.name, mention)

    def hold(self, place: Place) -> None:
        """From now on, the object is read at each attribute that any code names."""
        self._holders.append(place)
        place.is_held = True
        self.has_instances |= not isinstance(place.value, ModuleType | type | FunctionType)
        for name, mentions in self._mentions.items():
            for mention in mentions:
                self._read_attribute(place, name, mention)
        self._read_attribute(place, "__call__", None)
        if self._reflects or any(
            "__getattr__" in vars(each) for each in objects.classes_of(place.value)
        ):
            self.open(place)

    def open(self, place: Place) -> None:
        value = place.value
        if place.is_open or (isinstance(value, ModuleType) and not objects.is_users_module(value)):
            if isinstance(value, ModuleType) and value.__name__ in _GENERATOR_MODULES:
                self.watch_generators()
            return
        place.is_open = True
        names = [name for each in objects.classes_of(value) for name in vars(each)]
        if isinstance(value, ModuleType):
            names = list(vars(value))
            self._places.globals(vars(value)).is_open = True
        elif not isinstance(value, type) and objects.dict_of(value) is not None:
            self._places.use(self._places.own_attributes(place), place.mention)
        for name in names:
            if not name.startswith(("__", "_abc_")):
                self._read_attribute(place, name, None)

    def reflect(self) -> None:
        if not self._reflects:
            self._reflects = True
            for holder in self._holders:
                self.open(holder)

    def module_member(self, module: ModuleType, name: str) -> Place:
        namespace, author = vars(module), author_of(vars(module))
        if module.__name__ in _GENERATOR_MODULES:
            self.watch_generators()
        if author is Author.USER:
            return self._places.child(self._places.globals(namespace), Step.ITEM, name)
        # NumPy imports some of its submodules when they are first named.
        if name not in namespace and module is np and name in np.__all__:
            getattr(np, name)
        member = namespace.get(name)
        is_fixed = name not in namespace or callable(member) or isinstance(member, ModuleType)
        is_fixed = is_fixed or author is Author.FRIT or module is np
        place = self._places.child(
            self._places.globals(namespace), Step.ITEM, name, is_checked=not is_fixed
        )
        if is_fixed and not isinstance(member, ModuleType):
            reads_state = member is os.getenv or is_generator(getattr(member, "__self__", None))
            place.is_used = place.is_used or not reads_state
        return place

    def _read_attribute(self, holder: Place, name: str, mention: Mention | None) -> None:
        value, is_store = holder.value, mention is not None and mention.is_store
        found = []
        if isinstance(value, ModuleType):
            if name in vars(value) or (is_store and objects.is_users_module(value)):
                found.append(self.module_member(value, name))
        else:
            found += self._attribute_places(holder, name, is_store)
        for place in found:
            self._places.use(place, holder.mention) if mention is None else self._places.follow(
                place, mention
            )

    def _attribute_places(self, holder: Place, name: str, is_store: bool) -> Iterator[Place]:
        """Those that Python looks in for an attribute of an instance or a class."""
        value, classes = holder.value, objects.classes_of(holder.value)
        members = [vars(each)[name] for each in classes if name in vars(each)]
        is_class = isinstance(value, type)
        if members and isinstance(members[0], MemberDescriptorType) and not is_class:
            yield self._places.child(holder, Step.ATTRIBUTE, name)
            return
        if members or (is_store and is_class):
            for each in classes:
                yield self._places.child(self._places.constant(each), Step.ITEM, name)
        own = None if is_class else objects.dict_of(value)
        if own is not None and (name in own or is_store or (members and name[:2] != "__")):
            yield self._places.child(self._places.own_attributes(holder), Step.ITEM, name)

    def watch_generators(self) -> None:
        self.generators = self.generators or GlobalGenerators()
