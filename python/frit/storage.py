"""Opens frit's pickles, which docs/storing.md describes.

Stored pickles name the functions here, so they keep their place and read every version.
"""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

import frit
from frit._core import Array, _distributions, _infer, asarray

__all__ = ["VERSION", "load", "set_rules"]

VERSION = 3


def load(kind: str, version: int, *fields: Any) -> Any:
    """The object that a pickle describes. `pickle` calls this."""
    if version not in range(1, VERSION + 1):
        raise ValueError(
            f"pickle: the data has format {version}, and this frit reads up to {VERSION}. "
            "Upgrade frit"
        )
    if kind not in _LOADERS:
        raise ValueError(f"pickle: this frit knows no object of the kind {kind!r}. Upgrade frit")
    return _LOADERS[kind](*fields)


def set_rules(function: Any, state: tuple[str, tuple[Any, ...]]) -> None:
    """Gives a loaded function its derivative's rules, which may refer to the function itself."""
    method, rules = state
    getattr(function, method)(*rules)


def _dtype(name: str) -> Any:
    return _named("frit", name) if name == "bfloat16" else name


def _array(dtype: str, shape: tuple[int, ...], data: Any, is_scalar: bool) -> Array:
    array = asarray(np.frombuffer(data, _dtype(dtype)).reshape(shape))
    return array[()] if is_scalar else array


def _named(module: str, name: str) -> Any:
    try:
        return getattr(importlib.import_module(module), name)
    except (AttributeError, ModuleNotFoundError):
        raise ValueError(f"pickle: this frit has no {module}.{name}. Upgrade frit") from None


def _distribution(
    family: str, arguments: dict[str, Any], batch: tuple[int, ...], mask: Array | None, rank: int
) -> Any:
    plain = _named("frit.distributions", family)(**arguments).expand(batch)
    return (plain if mask is None else plain.mask(mask)).to_event(rank)


def _result(name: str, fields: dict[str, Array]) -> Any:
    from frit import _unique

    return getattr(_unique if name.startswith("Unique") else frit.linalg, name)(**fields)


_LOADERS: dict[str, Callable[..., Any]] = {
    "array": _array,
    "key": lambda data, layout: frit.random.wrap_key_data(data, layout),
    "generator": lambda key, position: _named("frit.random", "Generator")(key, position),
    "function": lambda transformation, arguments: transformation(*arguments),
    "name": _named,
    "device": lambda name: frit.Device(name),
    "result": _result,
    "sparse": lambda name, parts, shape: _named("frit.sparse", name)._of(parts, shape),
    "fields": lambda module, name, fields: _named(module, name)(fields),
    "finfo": lambda dtype: frit.finfo(dtype),
    "flags": lambda array: array.flags,
    "namespace info": lambda: frit.__array_namespace_info__(),
    "fit": lambda fields: frit.infer.Fit(**fields),
    "summary": _infer.Summary._from_fields,
    "distribution": _distribution,
    "constraint": _distributions.Constraint._from_fields,
    "transform": _distributions.biject_to,
}
