"""The arrays that a traced function has left in the objects outside it."""

import collections
from collections.abc import Callable
from types import MemberDescriptorType
from typing import Any

from frit._core._guards import ABSENT, Author, Step, fetch
from frit._outside.authors import author_of_class
from frit._outside.objects import is_namespace


class Replacer:
    """Replaces objects wherever they lie inside others. It updates what is mutable in place.

    `replace` returns ABSENT for an object that should be searched instead.
    """

    def __init__(self, replace: Callable[[Any], Any]) -> None:
        self._replace = replace
        self._done: dict[int, tuple[Any, Any]] = {}

    def __call__(self, value: Any) -> Any:
        if id(value) not in self._done:
            self._done[id(value)] = value, value
            replacement = self._replace(value)
            self._done[id(value)] = (
                value,
                self.search(value) if replacement is ABSENT else replacement,
            )
        return self._done[id(value)][1]

    def search(self, value: Any) -> Any:
        kind = type(value)
        if issubclass(kind, tuple):
            items = [self(each) for each in value]
            is_kept = all(new is old for new, old in zip(items, value, strict=True))
            return value if is_kept else tuple.__new__(kind, items)
        if issubclass(kind, dict | list | collections.deque):
            for key, old in list(value.items() if isinstance(value, dict) else enumerate(value)):
                if (new := self(old)) is not old:
                    value[key] = new
        if issubclass(kind, type):
            return value
        if is_namespace(kind) or author_of_class(kind) is Author.USER:
            self._search_attributes(value)
        return value

    def _search_attributes(self, value: object) -> None:
        members = (item for kind in type(value).__mro__ for item in vars(kind).items())
        names = [name for name, member in members if isinstance(member, MemberDescriptorType)]
        for name in {*names, *getattr(value, "__dict__", ())} - {"__dict__"}:
            old = fetch(value, Step.ATTRIBUTE, name)
            if old is not ABSENT and (new := self(old)) is not old:
                object.__setattr__(value, name, new)
