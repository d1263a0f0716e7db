"""What the line that asks for a traced scalar's value does with it, as far as its bytecode shows.

Each instruction knows its span of the source, so the expressions around the running one are those
whose spans hold its own.
"""

import dis
import functools
import inspect
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

from frit._control.rewriting import locate
from frit._core import Array
from frit._core._guards import Author
from frit._outside.authors import author_of

# Calls whose arguments are only for a person to read.
_SHOWING_FUNCTIONS = {"print", "pprint", "pp", "display", "warn"}
_SHOWING_METHODS = _SHOWING_FUNCTIONS | {
    "debug",
    "info",
    "warning",
    "error",
    "exception",
    "critical",
}
_SHOWING_MODULES = {"logging", "pprint", "warnings", "traceback", "pdb", "bdb", "_pytest"}
# Calls that only classify a number.
_TESTS = {"isnan", "isinf", "isfinite", "isclose"}
# Frames that make text on behalf of their callers.
_FORMATTING_FUNCTIONS = {"__repr__", "__str__", "__format__", "<genexpr>", "<listcomp>"}
_FORMATTING_MODULES = {"frit._callers", "frit._printing", "dataclasses", "reprlib"}
# A traced number has these, and Python's does not.
_SEQUENCE_METHODS = ("__len__", "__iter__", "__getitem__")
_LOADS = ("LOAD_FAST", "LOAD_DEREF")

# "shown" or "tested", and the dotted name of the function that does it, if one does.
_Use = tuple[str, tuple[str, ...]]


class _Span(NamedTuple):
    start: tuple[int, int]
    end: tuple[int, int]
    instruction: dis.Instruction

    def holds(self, other: "_Span") -> bool:
        return self.start <= other.start and other.end <= self.end


def raise_if_swallowed(refusal: BaseException) -> None:
    """The first frame of a traceback is the one that caught the exception."""
    frame = refusal.__traceback__ and refusal.__traceback__.tb_frame
    if frame is None or author_of(frame.f_globals) is not Author.USER:
        return
    if "TracerError" not in frame.f_code.co_names:
        refusal.add_note(
            f"An `except` in {frame.f_code.co_name} caught this, which would change the result."
        )
        raise refusal


def only_shows() -> bool:
    """Whether the text that is being made goes to `print`, a log, a warning or an exception."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        if module.partition(".")[0] in _SHOWING_MODULES:
            return True
        if module not in _FORMATTING_MODULES:
            if "shown" in _uses(frame, *locate(frame)) or _is_kept_for_showing(frame):
                return True
            if locate(frame)[0].co_name not in _FORMATTING_FUNCTIONS:
                return False
        frame = frame.f_back
    return False


def only_shows_or_tests() -> bool:
    """Whether the number that is being made only becomes text or a truth value."""
    frame = sys._getframe().f_back
    return frame is not None and (bool(_uses(frame, *locate(frame))) or only_shows())


def read_numbers_asked_for_type(
    function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> None:
    """No stand-in can answer `type(n)`. Reading the value makes `jit` pass the number itself."""
    if not isinstance(function, FunctionType):
        return
    code = function.__code__
    given = dict(zip(code.co_varnames[: code.co_argcount], arguments, strict=False)) | keywords
    for name in _asked_for_type(code):
        value = given.get(name)
        if isinstance(value, Array) and value._is_weak:
            value.item()


def _asked_for_type(code: CodeType) -> Iterator[str]:
    """The variables in `type(n)`, unless that is only shown, and in `hasattr(n, "__len__")`."""
    if {"type", "hasattr"}.isdisjoint(code.co_names):
        return
    steps = [each for each in dis.get_instructions(code) if each.opname != "PRECALL"]
    for callee, variable, after in zip(steps, steps[1:], steps[2:], strict=False):
        if callee.opname != "LOAD_GLOBAL" or not variable.opname.startswith(_LOADS):
            continue
        is_type = callee.argval == "type" and after.opname == "CALL"
        is_protocol = callee.argval == "hasattr" and after.argval in _SEQUENCE_METHODS
        if is_protocol or (is_type and "shown" not in dict(_named_uses(code, after.offset))):
            yield variable.argval


def _uses(frame: FrameType, code: CodeType, offset: int) -> set[str]:
    """Which of "shown" and "tested" happen to the value of the instruction at an offset."""
    named = _named_uses(code, offset)
    return {use for use, callee in named if not _is_users_function(frame, callee)}


def _is_users_function(frame: FrameType, names: tuple[str, ...]) -> bool:
    """A method of the user's that is called `error` may compute anything."""
    if not names:
        return False
    value = frame.f_locals.get(names[0], frame.f_globals.get(names[0]))
    for name in names[1:]:
        value = inspect.getattr_static(value, name, None)
    function = getattr(value, "__func__", value)
    return isinstance(function, FunctionType) and author_of(function.__globals__) is Author.USER


@functools.lru_cache(maxsize=256)
def _named_uses(code: CodeType, offset: int) -> frozenset[_Use]:
    spans = _spans(code)
    earlier = [span for span in spans if span.instruction.offset <= offset]
    if not earlier:
        return frozenset()
    running = earlier[-1]
    # An array's own % never asks for its value, so this one is a string's.
    uses: set[_Use] = {("tested", ())} if running.instruction.argrepr == "%" else set()
    if _is_in_exception(earlier, spans[len(earlier) :]):
        uses.add(("shown", ()))
    for span in spans[len(earlier) - 1 :]:
        name = span.instruction.opname
        if not span.holds(running):
            continue
        # The value of `name := ...` lives on.
        if name == "COPY" and span.instruction.arg == 1 and _is_before_store(span, spans):
            break
        if name == "COMPARE_OP":
            uses.add(("tested", ()))
        elif name in ("CALL", "CALL_KW", "CALL_FUNCTION_EX"):
            uses |= _uses_by_call(span, spans)
    return frozenset(uses)


def _is_before_store(span: _Span, spans: list[_Span]) -> bool:
    following = spans[spans.index(span) + 1 :]
    return bool(following) and following[0].instruction.opname.startswith("STORE_")


def _is_kept_for_showing(frame: FrameType) -> bool:
    """Whether the value is assigned to a local variable that is only ever shown."""
    code, offset = locate(frame)
    spans = _spans(code)
    earlier = [span for span in spans if span.instruction.offset <= offset]
    later = spans[len(earlier) :]
    whole = [i for i, span in enumerate(later) if earlier and span.holds(earlier[-1])]
    following = later[whole[-1] + 1 if whole else 0 :]
    if not earlier or not following or following[0].instruction.opname != "STORE_FAST":
        return False
    # A call that takes the text might do anything with it.
    if any(later[i].instruction.opname.startswith("CALL") for i in whole):
        return False
    name = following[0].instruction.argval
    loads = [
        each
        for each in dis.get_instructions(code)
        if "LOAD_FAST" in each.opname
        and name in (each.argval if isinstance(each.argval, tuple) else (each.argval,))
    ]
    return all("shown" in _uses(frame, code, load.offset) for load in loads)


def _is_in_exception(earlier: list[_Span], later: list[_Span]) -> bool:
    """Whether the last of `earlier` is in a `raise`, or in the message of an `assert`."""

    def first_mark(spans: Iterable[_Span]) -> _Span | None:
        marks = (span for span in spans if _starts_message(span) or _raises(span))
        return next(marks, None)

    before, after = first_mark(reversed(earlier)), first_mark(later)
    if before is not None and _starts_message(before):
        return True
    return after is not None and _raises(after) and after.holds(earlier[-1])


def _raises(span: _Span) -> bool:
    return span.instruction.opname == "RAISE_VARARGS"


def _starts_message(span: _Span) -> bool:
    name = span.instruction.opname
    is_constant = name == "LOAD_COMMON_CONSTANT" and span.instruction.argrepr == "AssertionError"
    return is_constant or name == "LOAD_ASSERTION_ERROR"


def _uses_by_call(call: _Span, spans: list[_Span]) -> set[_Use]:
    callee = [span for span in spans if span.start == call.start and span.end < call.end]
    loads = [span for span in callee if span.instruction.opname.startswith("LOAD")]
    names = tuple(str(span.instruction.argval) for span in loads)
    if loads and loads[0].instruction.opname == "LOAD_ATTR":
        # From Python 3.13, one instruction may load two variables. It has the first one's span.
        pair = spans[spans.index(loads[0]) - 1].instruction.argval
        names = (*pair[-1:], *names) if isinstance(pair, tuple) else names
    if loads and loads[-1].end == max(span.end for span in callee):
        is_method = loads[-1].instruction.opname in ("LOAD_ATTR", "LOAD_METHOD")
        if names[-1] in (_SHOWING_METHODS if is_method else _SHOWING_FUNCTIONS):
            return {("shown", names)}
        if names[-1] in _TESTS:
            return {("tested", names)}
    return {("shown", ())} if "stdout" in names or "stderr" in names else set()


@functools.lru_cache(maxsize=32)
def _spans(code: CodeType) -> list[_Span]:
    spans = []
    for instruction in dis.get_instructions(code):
        line, end_line, column, end_column = instruction.positions or (None,) * 4
        if line and end_line and column is not None and end_column is not None:
            spans.append(_Span((line, column), (end_line, end_column), instruction))
    return spans
