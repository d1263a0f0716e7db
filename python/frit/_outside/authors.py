"""Whose code it is: the user's is read, and a library's counts as fixed."""

import _signal  # type: ignore[import-not-found]
import functools
import os
import sys
from collections.abc import Mapping
from types import CodeType, ModuleType
from typing import Any

from frit._core._guards import Author

_STANDARD_FOLDER = os.path.dirname(os.__file__)
_INSTALLED_FOLDERS = ("/site-packages/", "/dist-packages/")
# These keep records and caches of their own, which are no state of the function's.
_IGNORED = {"logging", "warnings", "_py_warnings", "importlib", "linecache", "traceback", "loguru"}
_IGNORED |= {"_frozen_importlib", "_frozen_importlib_external", "bdb", "pdb", "pydevd", "coverage"}
_UNWATCHED = ("frit._outside", "frit._control.rewriting")
_PROGRAMS = ("frit.bench", "frit.examples")
_IMMUTABLE_TYPE, _HEAP_TYPE = 1 << 8, 1 << 9

_authors: dict[tuple[str, str], Author] = {}
_users_packages: set[str] = set()


def author_of(namespace: Mapping[str, Any]) -> Author:
    """The author of the module that has these globals."""
    key = str(namespace.get("__name__")), str(namespace.get("__file__") or "")
    if key not in _authors:
        author = _find_author(*key, namespace)
        _authors[key] = author
    return _authors[key]


def _find_author(name: str, file: str, namespace: Mapping[str, Any]) -> Author:
    package = name.partition(".")[0]
    if package == "frit" and not name.startswith(_PROGRAMS):
        return Author.IGNORED if name.startswith(_UNWATCHED) else Author.FRIT
    is_installed = any(folder in file for folder in _INSTALLED_FOLDERS)
    is_standard = package in sys.stdlib_module_names and (
        not file or file.startswith(_STANDARD_FOLDER)
    )
    if not (is_installed or is_standard) or package in _users_packages:
        return Author.USER
    if package in _IGNORED:
        return Author.IGNORED
    # An installed package that is written with frit has settings of its own for frit to follow.
    if is_installed and any(map(_is_frits, list(namespace.values()))):
        _users_packages.add(package)
        _authors.clear()
        return Author.USER
    return Author.LIBRARY


def _is_frits(value: object) -> bool:
    name = value.__name__ if type(value) is ModuleType else type(value).__module__
    return isinstance(name, str) and name.partition(".")[0] == "frit"


def is_signal_handler(code: CodeType) -> bool:
    """One may start between any two lines of a function, and is no part of it."""
    # The public `getsignal` is far slower, since it makes an enum of each.
    for handler in filter(callable, map(_signal.getsignal, range(1, _signal.NSIG))):
        function = handler.func if isinstance(handler, functools.partial) else handler
        if (
            getattr(function, "__code__", getattr(type(function).__call__, "__code__", None))
            is code
        ):
            return True
    return False


def author_of_class(kind: type) -> Author:
    is_native = kind.__flags__ & _IMMUTABLE_TYPE or not kind.__flags__ & _HEAP_TYPE
    if str(kind.__module__).startswith("frit._core"):
        return Author.FRIT
    if is_native:
        return Author.LIBRARY
    module = sys.modules.get(kind.__module__)
    return Author.USER if module is None else author_of(vars(module))
