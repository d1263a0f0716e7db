"""What the line that asks for a traced scalar's value does with it, as far as its bytecode shows.

Each instruction knows its span of the source, so the expressions around the running one are those
whose spans hold its own.
"""

import dis
import functools
import sys
from types import CodeType, FrameType
from typing import NamedTuple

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


class _Span(NamedTuple):
    start: tuple[int, int]
    end: tuple[int, int]
    instruction: dis.Instruction

    def holds(self, other: "_Span") -> bool:
        return self.start <= other.start and other.end <= self.end


def only_shows() -> bool:
    """Whether the text that is being made goes to `print`, a log, a warning or an exception."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        if module.partition(".")[0] in _SHOWING_MODULES:
            return True
        if module not in _FORMATTING_MODULES:
            place = frame.f_code, frame.f_lasti
            if "shown" in _uses(*place) or _is_kept_for_showing(*place):
                return True
            if frame.f_code.co_name not in _FORMATTING_FUNCTIONS:
                return False
        frame = frame.f_back
    return False


def only_shows_or_tests() -> bool:
    """Whether the number that is being made only becomes text or a truth value."""
    frame = sys._getframe().f_back
    return frame is not None and (bool(_uses(frame.f_code, frame.f_lasti)) or only_shows())


@functools.lru_cache(maxsize=256)
def _uses(code: CodeType, offset: int) -> frozenset[str]:
    """Which of "shown" and "tested" happen to the value of the instruction at an offset."""
    spans = _spans(code)
    earlier = [span for span in spans if span.instruction.offset <= offset]
    if not earlier:
        return frozenset()
    running = earlier[-1]
    # An array's own % never asks for its value, so this one is a string's.
    uses = {"tested"} if running.instruction.argrepr == "%" else set()
    for span in spans[len(earlier) - 1 :]:
        name = span.instruction.opname
        if not span.holds(running):
            continue
        if name == "RAISE_VARARGS" and _is_in_exception(running, span, spans):
            uses.add("shown")
        elif name == "COMPARE_OP":
            uses.add("tested")
        elif name in ("CALL", "CALL_KW", "CALL_FUNCTION_EX"):
            uses |= _uses_by_call(span, spans)
    return frozenset(uses)


def _is_kept_for_showing(code: CodeType, offset: int) -> bool:
    """Whether the value is assigned to a local variable that is only ever shown."""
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
    return all("shown" in _uses(code, load.offset) for load in loads)


def _is_in_exception(running: _Span, statement: _Span, spans: list[_Span]) -> bool:
    """An `assert` has its message after the load of its exception, and its test before."""
    loads = ("LOAD_ASSERTION_ERROR", "LOAD_COMMON_CONSTANT")
    return not any(
        span.instruction.opname in loads
        and statement.holds(span)
        and span.instruction.offset > running.instruction.offset
        for span in spans
    )


def _uses_by_call(call: _Span, spans: list[_Span]) -> set[str]:
    callee = [span for span in spans if span.start == call.start and span.end < call.end]
    last = max(callee, key=lambda span: (span.end, span.instruction.offset), default=None)
    names = [
        (span.instruction.opname, span.instruction.argval)
        for span in callee
        if last is not None and span.end == last.end and span.instruction.opname.startswith("LOAD")
    ]
    for opname, name in names:
        is_method = opname in ("LOAD_ATTR", "LOAD_METHOD")
        if name in (_SHOWING_METHODS if is_method else _SHOWING_FUNCTIONS):
            return {"shown"}
        if name in _TESTS:
            return {"tested"}
    is_stream = any(span.instruction.argval in ("stdout", "stderr") for span in callee)
    return {"shown"} if is_stream else set()


@functools.lru_cache(maxsize=32)
def _spans(code: CodeType) -> list[_Span]:
    spans = []
    for instruction in dis.get_instructions(code):
        line, end_line, column, end_column = instruction.positions or (None,) * 4
        if line and end_line and column is not None and end_column is not None:
            spans.append(_Span((line, column), (end_line, end_column), instruction))
    return spans
