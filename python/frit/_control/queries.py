"""Questions about an object itself, which a stand-in must answer as Python's own value would."""

import builtins
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from frit import _core
from frit._control import numbers
from frit._control.attempts import RunTimeLength, Unrecordable, current, is_traced
from frit._control.host_arrays import is_promoted
from frit._control.leaves import kind_of

Function = Callable[..., Any]


def _is_number(value: Any) -> bool:
    return is_traced(value) and bool(value._is_weak)


def _is_bool(value: Any) -> bool:
    return _is_number(value) and value.dtype == bool


def identical(first: Any, second: Any) -> Any:
    are_bools = all(type(each) is bool or _is_bool(each) for each in (first, second))
    return numbers.truth(first == second) if are_bools else first is second


def subject(value: Any) -> Any:
    """That of a `match`, where `case True` compares identities."""
    return bool(value) if _is_bool(value) else value


def invert(value: Any) -> Any:
    """In frit's own loops, `~` of a traced Python bool means `not`."""
    return ~numbers.as_int(value) if _is_bool(value) and current().is_in_python_loop else ~value


def _length(value: Any, /) -> Any:
    return value.shape[0] if isinstance(value, RunTimeLength) else len(value)


def _plain_like(value: Any) -> Any:
    if is_promoted(value):
        return np.zeros(())
    if isinstance(value, RunTimeLength):
        return _core.zeros(())
    return kind_of(value).zero() if _is_number(value) else value


def type_of(function: Any, value: Any) -> Any:
    """For a call of `type` with one argument. With three, it looks at its caller's frame."""
    return function(_plain_like(value) if function is type else value)


def _hasattr(value: Any, name: str, /) -> bool:
    return hasattr(_plain_like(value), name)


def _isinstance(value: Any, kinds: Any, /) -> bool:
    return isinstance(value, kinds) or (is_promoted(value) and issubclass(np.ndarray, kinds))


def printing() -> Function:
    """Text for a person may appear once, and not at each step. A file's may not."""
    attempt = current()
    attempt.unroll_if_short("it prints")
    if not attempt.regions:
        return builtins.print

    def call(*values: Any, file: Any = None, **options: Any) -> None:
        if not any(file is each for each in (None, sys.stdout, sys.stderr)):
            raise Unrecordable("it prints to a file", "Do that outside the function")
        print(*values, file=file, **options)

    return call


def replacements() -> Iterator[tuple[Function, Function]]:
    yield from ((len, _length), (hasattr, _hasattr), (isinstance, _isinstance))
