"""Whether one of frit's functions can take a call of its namesake, judged from its signature."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from frit._core import Array

Test = Callable[[Any], bool]

_NUMBERS = frozenset({bool, int, float, complex, Array})
_SEQUENCES = (list, tuple, range)
_NUMPYS = (np.ndarray, np.generic)
_DTYPES = frozenset(map(np.dtype, "?bhilqBHILQefdFD"))


def is_dtype(value: Any) -> bool:
    """Whether it is None or names one of frit's dtypes."""
    if value is None:
        return True
    # A class such as numpy.dtypes.Float64DType gives the dtype `object` here, and is left to NumPy.
    return np.dtype(value) in _DTYPES or np.dtype(value).name == "bfloat16"


def is_array(value: Any) -> bool:
    """Whether it holds only numbers of frit's dtypes."""
    if type(value) in _NUMBERS:
        return True
    if isinstance(value, _SEQUENCES):
        return _NUMBERS.issuperset(map(type, value)) or all(map(is_array, value))
    if type(value) is np.ndarray and value.dtype in _DTYPES:
        return True
    dtype = getattr(value, "dtype", None)
    if isinstance(dtype, np.dtype):
        return is_dtype(dtype.newbyteorder("=") if dtype.kind in "iufc" else dtype)
    if hasattr(value, "__array__"):
        return getattr(dtype, "kind", "f") in "biufc"
    return isinstance(value, int | float | complex) or hasattr(value, "__dlpack__")


def _is_optional_array(value: Any) -> bool:
    return value is None or is_array(value)


def _is_anything_numeric(value: Any) -> bool:
    return not isinstance(value, _NUMPYS) or is_array(value)


def _is_flag(_: Any) -> bool:
    return True


def _test_for(function: Any, parameter: inspect.Parameter) -> Test:
    """The extension's annotations are text, and those of Python's functions are objects."""
    annotation = parameter.annotation
    text = annotation if isinstance(annotation, str) else ""
    if "ArrayLike" in text or annotation in (ArrayLike, ArrayLike | None):
        # `where` takes None for a missing operand, and NumPy's takes it for a value.
        is_optional = parameter.default is None and function.__name__ != "where"
        return _is_optional_array if is_optional else is_array
    if "DTypeLike" in text or annotation in (DTypeLike, DTypeLike | None):
        return is_dtype
    if annotation in ("str", str):
        return lambda value: isinstance(value, str)
    return _is_flag if annotation == "bool" else _is_anything_numeric


@functools.lru_cache(maxsize=1024)
def _tests(function: Any, count: int, *names: str) -> tuple[Test, ...] | None:
    """A test for each argument, the named ones last, or None if they fit no parameters."""
    signature = inspect.signature(function)
    places = range(count + len(names))
    try:
        bound = signature.bind(*places[:count], **dict(zip(names, places[count:], strict=True)))
    except TypeError:
        return None
    tests: dict[int, Test] = {}
    for name, taken in bound.arguments.items():
        several = taken.values() if isinstance(taken, dict) else np.ravel(taken).tolist()
        tests |= dict.fromkeys(several, _test_for(function, signature.parameters[name]))
    return tuple(tests[place] for place in places)


def fits(function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> bool:
    """Whether the function has a parameter for each argument."""
    try:
        return _tests(function, len(arguments), *options) is not None
    except ValueError:  # Before NumPy 2.4, the functions that are written in C have no signature.
        return True


def call_if_possible(function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """The function's result, or NotImplemented if it lacks one of these options or dtypes."""
    tests = _tests(function, len(arguments), *options)
    if tests is None:
        return NotImplemented
    values = (*arguments, *options.values()) if options else arguments
    for place, value in enumerate(values):
        test = tests[place]
        if test is _is_flag and type(value) is not bool:
            # The extension takes only True and False, where NumPy takes anything with a truth.
            values = (*values[:place], bool(value), *values[place + 1 :])
            named = dict(zip(options, values[len(arguments) :], strict=True))
            return call_if_possible(function, values[: len(arguments)], named)
        if not isinstance(value, Array) and not test(value):
            return NotImplemented
    return function(*arguments, **options)
