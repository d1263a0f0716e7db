"""A `raise` under a traced condition becomes a check, whose message describes the exception."""

import ast
import base64
import pickle
import re
import sys
import traceback
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from frit import _core
from frit._control.attempts import Unrecordable, current, is_traced, local
from frit._core import Array, _regions

# Stands for a traced scalar in a message. Unicode leaves these two characters to programs.
_HOLE = re.compile("\ue000(\\d+)\ue001")

_REMEDY = "Test the condition instead, or move the `try` outside the traced function"

_classes: weakref.WeakValueDictionary[int, type[BaseException]] = weakref.WeakValueDictionary()


class AlwaysRaises(BaseException):
    """Every path to here has recorded a `raise`."""


class Trying:
    """Surrounds the body of a `try`, whose handlers cannot catch what is raised in a later run."""

    def __init__(self, *handled: str) -> None:
        """`handled` are the names of the classes that it catches."""
        self._handled = set(handled) - {"BaseException", "Exception"}

    def __enter__(self) -> None:
        self._attempt, self._checks = current(), _regions.checks()
        if self._attempt.can_unroll:
            raise Unrecordable("it has a `try`")
        self._attempt.open_tries += 1

    def __exit__(self, error: object, *_: object) -> None:
        self._attempt.open_tries -= 1
        for kind, count in _regions.checks().items():
            is_caught = not self._handled.isdisjoint(each.__name__ for each in kind.__mro__)
            if error is None and is_caught and count > self._checks[kind]:
                caller = sys._getframe(1)
                place = f"{caller.f_code.co_filename}:{caller.f_lineno}"
                late = f"may raise {kind.__name__} when the function runs"
                reason = f"the `try` at {place} {late}, where no handler can catch it"
                raise Unrecordable(reason, _REMEDY)


def exception(make: Callable[[], Any]) -> Any:
    """The operand of a `raise`."""
    attempt = local.attempt
    if attempt is None:
        return make()
    attempt.holes, attempt.is_raising = [], True
    try:
        error = make()
    finally:
        attempt.is_raising = False
    attempt.raised = (
        error() if isinstance(error, type) and issubclass(error, BaseException) else error
    )
    return attempt.raised


def hole_for(scalar: Array, spec: str) -> str | None:
    """The text for a traced scalar, if it goes into the message of a `raise`."""
    attempt = local.attempt
    if attempt is None or not attempt.is_raising or not is_traced(scalar) or scalar.ndim:
        return None
    example = None if attempt.regions else getattr(scalar, "_example", None)
    if example is not None or attempt.open_tries or scalar.dtype.kind == "c":
        return "(traced)" if example is None else format(example, spec)
    attempt.holes.append((scalar, spec))
    return f"\ue000{len(attempt.holes) - 1}\ue001"


def drop_holes(error: BaseException) -> None:
    error.args = tuple(_HOLE.sub("(traced)", x) if isinstance(x, str) else x for x in error.args)


def is_programs_own(error: BaseException) -> bool:
    """Whether Python would raise it on this path, as opposed to tracing."""
    return error is current().raised or type(error) in (
        IndexError,
        KeyError,
        ZeroDivisionError,
        UnboundLocalError,
    )


def raise_if(flag: Any, error: BaseException) -> None:
    if not is_traced(flag) and not flag:
        return
    attempt = current()
    if attempt.open_tries:
        raise Unrecordable(f"it may raise {type(error).__name__} inside a `try`", _REMEDY)
    holes = attempt.holes if error is attempt.raised else []
    arguments = list(error.args)
    for position, each in enumerate(arguments):
        if is_traced(each) and each.ndim == 0 and each.dtype.kind != "c":
            holes.append((each, ""))
            arguments[position] = f"\ue000{len(holes) - 1}\ue001"
    # A check reports one 64-bit number.
    detail, form = 0, None
    if holes:
        scalar, spec = holes[0]
        wide = _core.asarray(scalar, np.float64 if scalar.dtype.kind == "f" else np.int64)
        detail, form = _core.stop_gradient(wide).view(np.int64), (scalar.dtype.name, spec)
    _classes[id(type(error))] = type(error)
    parts = (
        id(type(error)),
        [_plain(x) for x in arguments],
        {k: _plain(x) for k, x in vars(error).items()},
    )
    message = "{} " + base64.b64encode(pickle.dumps((*parts, form, _place_of(error)))).decode()
    # Only the first to happen counts, since the program goes on after it.
    alive = attempt.alive
    _regions.raise_if(_core.logical_and(flag, alive), message, detail)
    _regions.assign(alive, _core.logical_and(alive, _core.logical_not(flag)))


def _plain(value: object) -> object:
    is_plain = value is None or type(value) in (bool, int, float, complex, str, bytes)
    return value if is_plain else str(value)


def exception_from(message: str) -> BaseException:
    detail, _, rest = message.partition(" ")
    identity, arguments, attributes, form, place = pickle.loads(base64.b64decode(rest))

    def text(hole: re.Match[str]) -> str:
        if hole[1] != "0":
            return "(traced)"
        dtype, spec = np.dtype(form[0]), form[1]
        word = np.int64(detail)
        return format((word.view(np.float64) if dtype.kind == "f" else word).astype(dtype), spec)

    def filled(value: object) -> object:
        return _HOLE.sub(text, value) if isinstance(value, str) and form else value

    kind = _classes.get(identity, RuntimeError)
    error = kind.__new__(kind)
    error.args = tuple(map(filled, arguments))
    vars(error).update((name, filled(value)) for name, value in attributes.items())
    return error if place is None else _raised_at(error, *place)


def _place_of(error: BaseException) -> tuple[str, int, str] | None:
    frames = traceback.walk_tb(error.__traceback__)
    places = [(frame.f_code.co_filename, line, frame.f_code.co_name) for frame, line in frames]
    return places[-1] if places else None


def _raised_at(error: BaseException, file: str, line: int, function: str) -> BaseException:
    """Gives the exception a traceback that ends at the user's `raise`."""
    module = ast.parse("raise error")
    for node in ast.walk(module):
        vars(node).update(lineno=line, end_lineno=line, col_offset=-1, end_col_offset=-1)
    code = compile(module, file, "exec").replace(co_name=function)
    try:
        exec(code, {"error": error, "__name__": __name__})
    except BaseException as caught:
        return caught.with_traceback(caught.__traceback__ and caught.__traceback__.tb_next)
    return error
