"""What kind of object a place holds, found without running the object's own code."""

import enum
import functools
import gc
import io
import itertools
import sys
import threading
from collections.abc import Iterator
from types import BuiltinFunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from frit._core import Array
from frit._core._guards import Author, Check, Step, fetch
from frit._outside.authors import author_of, author_of_class

# The attributes through which one function calls another.
DELEGATES: dict[type, tuple[str, ...]] = {
    MethodType: ("__func__", "__self__"),
    functools.partial: ("func", "args", "keywords"),
    functools.partialmethod: ("func", "args", "keywords"),
    functools.cached_property: ("func",),
    property: ("fget", "fset"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
}
# The objects of these modules never change, or are no state.
_INERT_MODULES = {"datetime", "decimal", "fractions", "logging", "pathlib", "re"}
_INERT_MODULES |= {"loguru", "tqdm", "typing"}
_NAMESPACES = {("collections", name) for name in ("ChainMap", "UserDict", "UserList")}
_NAMESPACES |= {("argparse", "Namespace")}
_LOCKS = type(threading.Lock()), type(threading.RLock())


def first_check(value: Any) -> tuple[Check, Any]:
    """What is checked of an object before anything is known of how it is used."""
    kind = type(value)
    if issubclass(kind, Array):
        return Check.ARRAY if fetch(value, Step.ROOT, None) is value else Check.IDENTITY, value
    if kind is np.ndarray:
        return Check.ELEMENTS, (value.shape, value.dtype, False, None)
    is_record = hasattr(kind, "__dataclass_fields__") and "__eq__" in vars(kind)
    if is_record or kind in (MethodType, SimpleNamespace) or issubclass(kind, list | tuple | dict):
        return Check.TYPE, kind
    return Check.IDENTITY, value


def classes_of(value: object) -> list[type]:
    """The user's classes that an instance or a class gets attributes from."""
    kinds = (*(value.__mro__ if isinstance(value, type) else ()), *type(value).__mro__)
    return [kind for kind in kinds if kind is not object and author_of_class(kind) is Author.USER]


def dict_of(value: object) -> dict[str, Any] | None:
    own = fetch(value, Step.ATTRIBUTE, "__dict__")
    return own if isinstance(own, dict) else None


def parts_of(value: object) -> Iterator[object]:
    """Two levels of attributes, which is as deep as a distribution keeps its generator."""
    for part in (dict_of(value) or {}).values():
        yield part
        yield from (dict_of(part) or {}).values()


def is_users_module(module: ModuleType) -> bool:
    return author_of(vars(module)) is Author.USER


def is_namespace(kind: type) -> bool:
    """Whether it is a class of the standard library's that only holds the user's objects."""
    return kind is SimpleNamespace or (kind.__module__, kind.__name__) in _NAMESPACES


def has_plain_length(value: Any) -> bool:
    """Whether `len` works on it without running any of the user's code."""
    kind = type(value)
    is_table = kind.__module__.startswith("pandas") and kind.__name__ in ("DataFrame", "Series")
    return kind in (list, tuple, dict) or is_table or (kind is np.ndarray and value.ndim > 0)


def has_only_attributes(kind: type) -> bool:
    """Whether no native base class, such as `set`, keeps state of its own in the instances."""
    bases = (each for each in kind.__mro__ if each is not object and each is not SimpleNamespace)
    return not any(isinstance(vars(each).get("__new__"), BuiltinFunctionType) for each in bases)


def is_field_of_library_object(value: object, name: str) -> bool:
    kind = type(value)
    is_plain = name in (dict_of(value) or ()) and not hasattr(kind, name)
    return is_plain and not callable(value) and author_of_class(kind) is Author.LIBRARY


def is_inert(value: object) -> bool:
    """Whether nothing in it can change what a function gives."""
    kind = type(value)
    if kind is object or kind in _LOCKS:
        return True
    if issubclass(kind, io.IOBase):
        file: Any = value
        return file is sys.stdout or file is sys.stderr or file.closed or not file.readable()
    author = author_of_class(kind)
    if author is Author.USER or author is Author.FRIT:
        return False
    if issubclass(kind, enum.Enum):
        return True
    if any(str(each.__module__).partition(".")[0] in _INERT_MODULES for each in kind.__mro__[:2]):
        return True
    # An object that a library publishes, such as `numpy.r_` or `scipy.stats.norm`, is its code.
    module = sys.modules.get(kind.__module__)
    is_code = callable(value) or kind.__module__.startswith("numpy.lib")
    return is_code and module is not None and any(each is value for each in vars(module).values())


def results_in(memoised: Any) -> list[object]:
    """What a function from `functools.lru_cache` has kept. Only the garbage collector is told."""
    own = dict_of(memoised)
    parts = [each for each in gc.get_referents(memoised) if each is not own]
    cache = next(each for each in reversed(parts) if type(each) is dict)
    if memoised.cache_parameters()["maxsize"] is None:
        return list(cache.values())
    # A bounded cache has links in its dict, and lists each one's key and result itself.
    keys = set(map(id, cache))
    return [after for before, after in itertools.pairwise(parts) if id(before) in keys]
