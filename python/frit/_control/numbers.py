"""The built-ins and the functions of `math`, on traced scalars."""

import cmath
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import frit
from frit import _core
from frit._control.attempts import is_argument, is_traced
from frit._control.leaves import common_kind, is_numeric, kind_of
from frit._control.raises import raise_if
from frit._core import Array, _regions

Function = Callable[..., Any]


def truth(value: Any) -> Any:
    """A Python bool, or a traced one."""
    if type(value) is bool:
        return value
    if not is_traced(value) or value.size != 1:
        return bool(value)
    return _regions.value(value.reshape(()).astype(bool, copy=False), True)


def none_of(*values: Any) -> Any:
    flags = [flag for flag in map(truth, values) if flag is not False]
    if any(flag is True for flag in flags) or not flags:
        return not flags
    return truth(_core.equal(functools.reduce(_core.logical_or, flags), False))


# Python ints, with what is known of their ranges.


def bounds(value: Any) -> tuple[int, int]:
    return _regions.bounds(value) if is_traced(value) else (int(value), int(value))


def within(value: Any, low: int, high: int) -> Any:
    return (
        _regions.bounded(value, max(low, -(2**63)), min(high, 2**63 - 1))
        if is_traced(value)
        else value
    )


def as_int(value: Any) -> Any:
    """For a traced integer or bool."""
    if value._is_weak and value.dtype.kind in "iu":
        return value
    if value.dtype == np.uint64:
        return _regions.value(value, True)
    return within(value, *((0, 1) if value.dtype == bool else bounds(value)))


def select(flag: Any, first: Any, second: Any) -> Any:
    if not is_traced(flag):
        return first if flag else second
    kind = common_kind(kind_of(first), kind_of(second))
    result = _core.where(flag, kind.convert(first), kind.convert(second))
    if kind.is_weak and result.dtype == np.int64:
        ends = *bounds(first), *bounds(second)
        return within(result, min(ends), max(ends))
    return _regions.value(result, kind.is_weak)


def _extreme(pick: Function, first: Any, second: Any) -> Any:
    """Like Python's, it keeps the first unless the second is strictly beyond it."""
    if not is_traced(first) and not is_traced(second):
        return pick(first, second)
    kinds = kind_of(first), kind_of(second)
    flag = truth(second > first if pick is max else second < first)
    kind = common_kind(*kinds)
    if kind.dtype != np.int64 or any(each.dtype.kind != "i" for each in kinds):
        return select(flag, second, first)
    (low, high), (other_low, other_high) = bounds(first), bounds(second)
    if kind.is_weak and (low >= other_high or high <= other_low):
        return first if (low >= other_high) == (pick is max) else second
    result = within(select(flag, second, first), pick(low, other_low), pick(high, other_high))
    return _regions.value(result, kind.is_weak)


def greatest(first: Any, second: Any) -> Any:
    return _extreme(max, first, second)


def least(first: Any, second: Any) -> Any:
    return _extreme(min, first, second)


def require_items(name: str, count: Any) -> None:
    error = ValueError(f"{name}() iterable argument is empty")
    if not is_traced(count) and count == 0:
        raise error
    raise_if(bounds(count)[0] == 0 and count == 0, error)


def _is_followed(value: object) -> bool:
    """Whether Python's own conversion would fail, or would drop a derivative."""
    return issubclass(type(value), Array) and (value._is_abstract or value._is_followed)  # type: ignore[attr-defined]


def _to_float(value: Any) -> Any:
    if value.dtype.kind == "c":
        raise TypeError("float() argument must be a string or a real number, not 'complex'")
    return _regions.value(value.reshape(()).astype(np.float64), True)


def _to_int(value: Any, rounded: Function | None = None) -> Any:
    value = value.reshape(())[()] if value.ndim else value
    if value.dtype.kind in "biu":
        return as_int(value)
    value = _to_float(value)
    message = "cannot convert a float that is NaN, infinite or beyond 2**62 to a traced integer"
    whole = (value if rounded is None else rounded(value)).astype(np.int64)
    return within(_regions.checked(whole, none_of(abs(value) <= 2.0**62), message), -(2**62), 2**62)


def _to_complex(real: Any, imag: Any = 0.0) -> Any:
    parts = (_core.asarray(x, np.complex128) for x in (real, imag))
    first, second = parts
    is_real = all(kind_of(x).dtype.kind != "c" for x in (real, imag))
    return _regions.value(
        frit.make_complex(first.real, second.real) if is_real else first + 1j * second, True
    )


def _round(value: Any, digits: Any = None) -> Any:
    return _to_int(value, _core.rint) if digits is None else round(value, digits)


def _when_traced(plain: Function, own: Function) -> tuple[Function, Function]:
    def call(*arguments: Any, **options: Any) -> Any:
        is_own = any(map(_is_followed, arguments)) and not options
        if is_own and all(is_numeric(x) and math.prod(kind_of(x).shape) == 1 for x in arguments):
            return own(*arguments)
        return plain(*arguments, **options)

    return plain, call


def fold(plain: Function, items: Any) -> Any:
    """`sum`, `min`, `max`, `any` or `all`, of items that Python counts."""
    if plain is sum:
        return sum(items)
    if plain is any or plain is all:
        # An iterator must not be taken further than Python would take it.
        if hasattr(items, "__next__") or not any(map(is_traced, items)):
            return plain(items)
        join = _core.logical_or if plain is any else _core.logical_and
        return truth(functools.reduce(join, map(truth, items)))
    items = list(items)
    if any(map(is_traced, items)) and all(is_numeric(x) and not kind_of(x).shape for x in items):
        return functools.reduce(functools.partial(_extreme, plain), items)
    return plain(items)


_OUTSIDE_DOMAIN: dict[str, Function] = {
    "acos": lambda x: abs(x) > 1,
    "acosh": lambda x: x < 1,
    "asin": lambda x: abs(x) > 1,
    "atanh": lambda x: abs(x) >= 1,
    "log": lambda x: x <= 0,
    "log10": lambda x: x <= 0,
    "log1p": lambda x: x <= -1,
    "log2": lambda x: x <= 0,
    "sqrt": lambda x: x < 0,
}
# Their results show where they are undefined.
_PARTIAL = {"fmod", "gamma", "lgamma", "pow"}
_MAY_OVERFLOW = {"cosh", "exp", "exp2", "expm1", "gamma", "pow", "sinh"}
_RENAMED = {"fabs": "abs", "gamma": "gamma", "lgamma": "gammaln", "pow": "power"}
_REAL = {*_OUTSIDE_DOMAIN, *_MAY_OVERFLOW, *_RENAMED, "asinh", "atan", "atan2", "cbrt", "copysign"}
_REAL |= {"cos", "degrees", "erf", "erfc", "fmod", "hypot", "isfinite", "isinf", "isnan"}
_REAL |= {"radians", "sin", "tan", "tanh"}
_COMPLEX = {"cos", "cosh", "exp", "log", "sin", "sinh", "sqrt", "tan", "tanh"}


def _real_function(name: str, *arguments: Any) -> Any:
    own_name = _RENAMED.get(name, name)
    function = vars(frit).get(own_name) or getattr(frit.special, own_name)
    values = [_to_float(x) if issubclass(type(x), Array) else float(x) for x in arguments]
    if name == "log" and len(values) == 2:
        value, base = (_real_function(name, x) if is_traced(x) else math.log(x) for x in values)
        return value / base
    is_chain = name == "hypot" and len(values) != 2
    result = functools.reduce(function, values, 0.0) if is_chain else function(*values)
    if name in _OUTSIDE_DOMAIN:
        result = _regions.checked(result, _OUTSIDE_DOMAIN[name](values[0]), "math domain error")
    if name in _PARTIAL:
        are_finite = functools.reduce(_core.logical_and, map(_core.isfinite, values))
        is_pole = _core.isinf(result) & (values[0] == 0 if name == "pow" else values[0] <= 0)
        result = _regions.checked(
            result, are_finite & (_core.isnan(result) | is_pole), "math domain error"
        )
    if name in _MAY_OVERFLOW:
        is_over = _core.isinf(result) & _core.isfinite(values[0]) & _core.isfinite(values[-1])
        result = _regions.checked(result, is_over, "math range error", True)
    return _regions.value(result, True)


def _complex_function(name: str, value: Any) -> Any:
    return _regions.value(vars(frit)[name](_to_complex(value)), True)


def item_of(array: Array, *position: Any) -> Any:
    """`array.item(...)`, which drops the derivative on purpose."""
    is_own = array.size == 1 and not position and not is_argument(array)
    if not is_own:
        return array.item(*position)
    value = _core.stop_gradient(array).reshape(())[()]
    if value.dtype.kind in "iu":
        return as_int(value)
    conversions: dict[str, Function] = {"b": truth, "f": _to_float, "c": _to_complex}
    return conversions[value.dtype.kind](value)


def _is_close(*values: Any, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> Any:
    if not any(map(is_traced, values)):
        values = tuple(x.item() if _is_followed(x) else x for x in values)
        return math.isclose(*values, rel_tol=rel_tol, abs_tol=abs_tol)
    a, b = (_core.asarray(each, np.float64) for each in values)
    limit = _core.maximum(rel_tol * _core.maximum(abs(a), abs(b)), abs_tol)
    return truth((a == b) | (_core.isfinite(a) & _core.isfinite(b) & (abs(a - b) <= limit)))


def _to_scalar(dtype: type, value: Any) -> Any:
    return _regions.value(_core.asarray(value).astype(dtype), False)


def replacements() -> Iterator[tuple[Function, Function]]:
    own: list[tuple[Any, Function]] = [(bool, truth), (int, _to_int), (float, _to_float)]
    own += [(complex, _to_complex), (round, _round), (math.trunc, _to_int)]
    own += [
        (vars(math)[x], functools.partial(_to_int, rounded=vars(frit)[x]))
        for x in ("floor", "ceil")
    ]
    own += [(math.gcd, lambda *values: as_int(functools.reduce(frit.gcd, values)))]
    own += [(vars(math)[name], functools.partial(_real_function, name)) for name in _REAL]
    own += [(vars(cmath)[name], functools.partial(_complex_function, name)) for name in _COMPLEX]
    scalars = {np.dtype(code).type for code in "?bBhHiIlLfdFD"}
    own += [(kind, functools.partial(_to_scalar, kind)) for kind in scalars]
    yield math.isclose, _is_close
    yield from (_when_traced(*pair) for pair in own)
