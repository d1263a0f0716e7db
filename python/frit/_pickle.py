"""Writes frit's pickles, as calls of `frit.storage.load` that name nothing private."""

import copyreg
import functools
import importlib
import operator
import pickle
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any, SupportsIndex

import numpy as np

import frit
from frit import _core, _unique, storage
from frit._core import Array

Recipe = tuple[Any, ...]

# An object with several names is stored under the first.
PUBLIC_MODULES = (
    *("frit", "frit.linalg", "frit.random", "frit.special", "frit.init", "frit.infer"),
    *("frit.distributions", "frit.distributions.constraints", "frit.distributions.transforms"),
    *("frit.fft", "frit.integrate", "frit.ndimage", "frit.nn", "frit.optimize", "frit.signal"),
    *("frit.sparse", "frit.sparse.linalg"),
)


def stored(kind: str, *fields: Any) -> Recipe:
    return storage.load, (kind, storage.VERSION, *fields)


def reduce_array(array: Array, protocol: SupportsIndex) -> Recipe:
    dtype = array.dtype.newbyteorder("<")
    elements = np.ascontiguousarray(array, dtype).reshape(-1).view(np.uint8)
    # From protocol 5 on, the elements are not copied, and may travel out of band.
    data = (
        pickle.PickleBuffer(elements.data) if operator.index(protocol) >= 5 else elements.tobytes()
    )
    return stored(
        "array", dtype.name if dtype.kind == "V" else dtype.str, array.shape, data, array._is_scalar
    )


# Pickles of format 1 name these three.


def load_array(version: int, *fields: Any) -> Any:
    return storage.load("array", version, *fields)


def load_key(*fields: Any) -> Any:
    return storage.load("key", 1, *fields)


def load_function(version: int, *fields: Any) -> Any:
    return storage.load("function", version, *fields)


def _imported() -> tuple[str, ...]:
    return tuple(module for module in PUBLIC_MODULES if module in sys.modules)


def _public_objects(modules: tuple[str, ...]) -> Iterator[tuple[str, str, Any]]:
    for module in modules:
        for name, value in list(vars(importlib.import_module(module)).items()):
            if not name.startswith("_"):
                yield module, name, value


@functools.cache
def _public_names(modules: tuple[str, ...]) -> dict[int, tuple[str, str]]:
    names: dict[int, tuple[str, str]] = {}
    for module, name, value in _public_objects(modules):
        if getattr(value, "__name__", name) == name:
            names.setdefault(id(value), (module, name))
    return names


def _by_name(value: Any) -> Recipe | str:
    """A user's subclass of one of frit's classes comes here too, and keeps its own name."""
    found = _public_names(_imported()).get(id(value))
    if found is not None:
        return stored("name", *found)
    return str(getattr(value, "__qualname__", value.__name__))


def _reduce_method(method: Any) -> Recipe:
    owner = method.__qualname__.removesuffix(f".{method.__name__}")
    return getattr, (operator.attrgetter(owner)(sys.modules[method.__module__]), method.__name__)


def _reduce_fit(fit: Any) -> Recipe:
    return stored("fit", {name: x for name, x in vars(fit).items() if not name.startswith("_")})


def _reduce_transform(transform: Any) -> Recipe:
    if not (parameters := transform._stored_parameters()):
        return stored("transform", transform.codomain)
    maps = frit.distributions.transforms
    make = maps.AffineTransform if len(parameters) == 2 else maps.PowerTransform
    return stored("function", make, parameters)


def give_public_module(module: str, value: Any) -> None:
    """pickle stores a Python function or class under its `__module__`, and has no hook for that."""
    home = value.__module__
    if home.startswith("frit.") and "._" in home:
        members = vars(value).values() if isinstance(value, type) else ()
        for each in (value, *(x for x in members if isinstance(x, types.FunctionType))):
            each.__module__ = module


def register() -> None:
    """Call it once the public modules are whole."""
    for module, name, value in _public_objects(_imported()):
        is_plain_class = isinstance(value, type) and not isinstance(value, type(Array))
        if (is_plain_class or isinstance(value, types.FunctionType)) and value.__qualname__ == name:
            give_public_module(module, value)

    # The types of nanobind's classes, functions and methods are frit's own copies.
    named = (Array, frit.Device, _core.asarray, frit.add, frit.mgrid, frit.r_)
    members = (*vars(frit.linalg).values(), *vars(_unique).values())
    results = [x for x in members if isinstance(x, type) and x.__name__.endswith("Result")]
    dist = frit.distributions
    reducers: dict[type, Callable[[Any], Recipe | str]] = {
        **dict.fromkeys(map(type, named), _by_name),
        **dict.fromkeys(results, lambda x: stored("result", type(x).__name__, x._asdict())),
        type(Array.copy): _reduce_method,
        type(Array.copy.__get__(0)): lambda bound: (getattr, (bound.__self__, bound.__name__)),
        frit.random.Key: lambda key: stored("key", frit.random.key_data(key), key.layout),
        frit.Device: lambda device: stored("device", str(device)),
        frit._array_api.FloatInfo: lambda info: stored("finfo", info.dtype.name),
        frit._array_api.NamespaceInfo: lambda _: stored("namespace info"),
        frit._layout.Flags: lambda flags: stored("flags", flags._array),
        frit.infer.Fit: _reduce_fit,
        frit.infer.Summary: lambda summary: stored("summary", *summary._stored_fields()),
        dist.Distribution: lambda distribution: stored(
            "distribution", *distribution._stored_fields()
        ),
        dist.constraints.Constraint: lambda support: stored(
            "constraint", *support._stored_fields()
        ),
        dist.Transform: _reduce_transform,
    }
    for kind, reducer in reducers.items():
        copyreg.pickle(kind, reducer)
