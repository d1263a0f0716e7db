"""docs/cpp.md accounts for every Python function that C++ lacks."""

import importlib
import inspect
import re

import numpy as np
import pytest
from blocks import ROOT

HEADERS = "".join(path.read_text() for path in (ROOT / "include" / "frit").glob("*.h"))
DECLARED = set(re.findall(r"(\w+)\(", re.sub(r"//.*", "", HEADERS)))
DIFFERENCES = (ROOT / "docs" / "cpp.md").read_text().partition("### Other names")[2]
MODULES = ["fft", "integrate", "linalg", "ndimage", "nn", "optimize", "random", "signal", "sparse"]


def names_in(text):
    return set(re.findall(r"`([\w.]+)`", text))


@pytest.mark.parametrize("prefix", ["", "special.", *(f"{name}." for name in MODULES)])
def test_a_function_is_declared_or_listed(prefix):
    module = importlib.import_module(f"frit.{prefix}".rstrip("."))
    synonyms = {}
    for name in getattr(module, "__all__", None) or list(vars(module)):
        value = getattr(module, name)
        is_own = name[0] != "_" and value is not vars(np).get(name)
        if is_own and callable(value) and not inspect.isclass(value):
            synonyms.setdefault(id(value), set()).add(name)
    known = DECLARED | {name.removeprefix(prefix) for name in names_in(DIFFERENCES)}
    assert [names for names in synonyms.values() if not names & known] == []


def test_what_only_python_has_is_not_declared():
    listed = names_in(DIFFERENCES.partition("### Functions that only Python has")[2])
    assert listed
    assert {name.rpartition(".")[2] for name in listed} & DECLARED == set()
