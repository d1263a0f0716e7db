"""`numpy.random.rand` and its like, which draw from NumPy's global state and give frit arrays."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from frit import _core, _labels
from frit._core import Array, TracerError
from frit._core.random import Key
from frit._dispatch import on_host

# The keyed samplers that have a namesake in numpy.random, which is slow to import.
SHARED_NAMES = (
    *("beta", "binomial", "chisquare", "choice", "dirichlet", "exponential", "gamma", "geometric"),
    *("gumbel", "laplace", "logistic", "lognormal", "multinomial", "normal", "permutation"),
    *("multivariate_normal", "poisson", "randint", "uniform"),
)

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def _draw(name: str, /, *arguments: Any, **options: Any) -> Any:
    if _core._is_tracing():
        raise TracerError(
            f"random.{name}: without a key, this draws from NumPy's global state, and a traced "
            "function would repeat that one draw. Pass in a key from frit.random.key(seed)"
        )
    function = getattr(np.random, name)
    if name != "shuffle":
        _labels.require_same_labels(f"random.{name}", (*arguments, *options.values()))
        return on_host(function, arguments, options)
    target = arguments[0] if arguments else options.get("x")
    if isinstance(target, Array):
        return on_host(function, arguments, options, target)
    return function(*arguments, **options)  # `on_host` would hand NumPy a copy of a list.


@functools.cache
def _without_key(name: str) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        return _draw(name, *arguments, **options)

    call.__name__ = call.__qualname__ = name
    call.__module__ = "frit.random"
    call.__doc__ = f"numpy.random.{name}, which draws from NumPy's global state."
    return call


def borrow_sampler(name: str) -> Any:
    """The `__getattr__` of frit.random."""
    if name.startswith("_") or name not in np.random.__all__:
        raise AttributeError(f"module 'frit.random' has no attribute {name!r}")
    value = getattr(np.random, name)
    return value if isinstance(value, type) else _without_key(name)


def _is_key(value: object) -> bool:
    """Whether it is meant as a key: frit's, JAX's typed one, or any library's two words."""
    if isinstance(value, Key):
        return True
    dtype = getattr(value, "dtype", None)
    if isinstance(dtype, np.dtype):
        return bool(dtype == np.uint32 and getattr(value, "shape", ())[-1:] == (2,))
    has_words = str(dtype).endswith("uint32") and getattr(value, "shape", ())[-1:] == (2,)
    return has_words or str(dtype).startswith("key<")


def _is_seed(value: Any) -> bool:
    """An integer, or a key's two words that have lost their dtype."""
    if isinstance(value, list | tuple):
        return len(value) == 2 and all(type(word) is int for word in value)
    dtype = getattr(value, "dtype", None)
    if isinstance(dtype, np.dtype):
        return dtype.kind in "iu" and value.shape in ((), (2,))
    return isinstance(value, int)


def _has_seed_for_key(name: str, arguments: tuple[Any, ...]) -> bool:
    """`normal(42, (3,))` has a meaning for NumPy, but it is never the one that was meant."""
    kinds = tuple(map(type, arguments[:2]))
    has_shape = kinds[1:] == (tuple,) and _is_seed(arguments[0])
    if (
        has_shape and np.ndim(arguments[0]) == 1
    ):  # Two bounds, or two scales, may go with two others.
        has_shape = len(arguments[1]) != 2
    return name in ("normal", "uniform") and (kinds == (int,) or has_shape)


def also_without_key(sampler: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """A keyed sampler which, given no key, is NumPy's function of the same name."""
    name = sampler.__name__

    @functools.wraps(sampler)
    def call(*arguments: Any, **options: Any) -> Any:
        has_key = (arguments and _is_key(arguments[0])) or "key" in options
        if has_key or ("size" not in options and _has_seed_for_key(name, arguments)):
            return sampler(*arguments, **options)
        return _draw(name, *arguments, **options)

    call.__module__ = "frit.random"
    return call
