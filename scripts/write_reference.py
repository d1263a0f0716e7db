"""Prints docs/reference.md, from the signatures and docstrings of the built package.

It fails if a public function or class has no docstring.
"""

import importlib
import inspect
import pkgutil
import re
import sys
import textwrap
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

import frit

PREAMBLE = """\
# API reference

`make reference` generates this page from the docstrings. The type stubs give the parameters' types.
[C++](cpp.md#differences-from-python) has most of these functions under the same names.

`...` stands for a ufunc's options: `out=None, *, dtype=None, where=True, casting="same_kind"`.
NumPy's other functions [run in NumPy, on a copy](arrays.md#functions-that-numpy-runs).
"""
# The `frit` command's modules, and those that have no names of their own.
NOT_LISTED = {"bench", "cli", "dask", "doctor", "examples", "testing"}


def public_modules() -> list[ModuleType]:
    found = {each.name for each in pkgutil.iter_modules(frit.__path__)} - NOT_LISTED
    names = sorted(name for name in {*found, "sparse.linalg"} if not name.startswith("_"))
    return [frit, *(importlib.import_module(f"frit.{name}") for name in names)]


def parameters_of(function: Any) -> str:
    """In brackets, without their types."""
    try:
        listed = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return "(...)"
    bare = [each.replace(annotation=each.empty) for each in listed if each.name != "self"]
    return re.sub(r"<class '(.*?)'>", r"\1", str(inspect.Signature(bare)))


def describe(value: Any) -> tuple[str, str]:
    """The parameters, if it has any, and the docstring."""
    text = inspect.cleandoc(value.__doc__ or "")
    if inspect.isclass(value):
        if issubclass(value, tuple) and hasattr(value, "_fields"):
            is_generated = text.startswith(f"{value.__name__}(")
            return f"({', '.join(value._fields)})", "A named tuple." if is_generated else text
        return parameters_of(value.__init__) if inspect.isfunction(value.__init__) else "", text
    if isinstance(value, property) or not callable(value):
        return "", text
    # The extension's docstrings start with the signature.
    if re.match(r"\w+\(.*(->|\)$)", text.partition("\n")[0]):
        text = text.partition("\n\n")[2]
    if isinstance(value, frit.ufunc):
        return "(x, ...)" if value.nin == 1 else "(x1, x2, ...)", text
    return parameters_of(value), text


def members(owner: type) -> dict[str, Any]:
    kinds = (property, type(frit.Array.sum), type(members))
    private = [each for each in owner.__bases__ if each.__name__.startswith("_")]
    own = sorted({name: x for each in (*private, owner) for name, x in vars(each).items()}.items())
    return {name: each for name, each in own if name[0] != "_" and isinstance(each, kinds)}


def entries(prefix: str, values: dict[str, Any], undocumented: list[str]) -> Iterator[str]:
    """A bullet for each value, under all of its names."""
    names: dict[int, list[str]] = {}
    for name, value in values.items():
        names.setdefault(id(value), []).append(name)
    for first, *others in names.values():
        parameters, text = describe(values[first])
        if not text:
            undocumented.append(prefix + first)
        if others:
            text += f" Also `{'`, `'.join(others)}`."
        opening, *rest = text.split("\n\n")
        yield f"- `{first}{parameters}`: {' '.join(opening.split())}"
        yield from (f"\n{textwrap.indent(paragraph, '  ')}\n" for paragraph in rest)


def is_numpys(name: str, value: Any) -> bool:
    return any(name in vars(each) and vars(each)[name] is value for each in (np, np.linalg))


def section(module: ModuleType, undocumented: list[str]) -> Iterator[str]:
    names = getattr(module, "__all__", [name for name in vars(module) if name[0] != "_"])
    values = {name: getattr(module, name) for name in sorted(names, key=lambda x: (x.lower(), x))}
    shared = [name for name, each in values.items() if is_numpys(name, each)]
    own = {k: each for k, each in values.items() if k not in shared and not inspect.ismodule(each)}
    yield f"\n## {module.__name__}\n\n{inspect.getdoc(module)}\n"
    yield from entries(f"{module.__name__}.", own, undocumented)
    if shared:
        yield "\n" + textwrap.fill(f"NumPy's own objects: `{'`, `'.join(shared)}`.", 100)
    for name, value in own.items():
        if inspect.isclass(value) and value.__name__ == name and members(value):
            yield f"\n### {module.__name__}.{name}\n"
            yield from entries(f"{module.__name__}.{name}.", members(value), undocumented)


def main() -> None:
    undocumented: list[str] = []
    lines = [line for module in public_modules() for line in section(module, undocumented)]
    print((PREAMBLE + "\n".join(lines)).replace("\n\n\n", "\n\n").rstrip())
    if undocumented:
        sys.exit(f"These have no docstring: {', '.join(undocumented)}")


if __name__ == "__main__":
    main()
