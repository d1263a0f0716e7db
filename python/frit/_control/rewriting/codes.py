"""Rewritten code objects, and the way back from them to the user's own."""

import ast
import copy
import dis
import functools
import importlib
import inspect
import weakref
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from frit._control.rewriting.exits import CannotRewrite
from frit._control.rewriting.source import Source, codes_in, compile_like, source_of
from frit._control.rewriting.statements import GENERATED, RUNTIME, Rewriter

_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_COMPREHENSIONS = {"<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>"}
# These see the variables of the frame that calls them.
_FRAME_READERS = {"locals", "vars", "dir", "eval", "exec", "query", "breakpoint"}
_REWRITTEN_OPERATIONS = ("CALL", "JUMP", "SUBSCR", "SLICE", "FOR_ITER", "UNARY_NOT", "CONTAINS_OP")

# All by the ids of code objects, since equal ones may come from different files.
_rewritten: dict[int, CodeType | None] = {}
_originals: dict[int, "weakref.ref[CodeType]"] = {}
_bodies: set[int] = set()


def rewritten(code: CodeType, namespace: dict[str, Any]) -> CodeType | None:
    """It has the free variables of `code`, or some of them. None if Python's own must do."""
    key = id(code)
    if key not in _rewritten:
        _rewritten[key] = new = None if key in _originals else _rewrite(code, namespace)
        weakref.finalize(code, _rewritten.pop, key, None)
        if new is not None:
            _register(new, code)
    return _rewritten[key]


def original_of(code: CodeType) -> CodeType:
    """The user's function from which the code was made, or else the code itself."""
    found = _originals.get(id(code))
    return (found and found()) or code


def is_generated(code: CodeType) -> bool:
    """Whether it is only a part of that function, such as the body of a loop."""
    return id(code) in _bodies


def locate(frame: FrameType) -> tuple[CodeType, int]:
    """The user's own code that a frame stands for, and the offset of the running instruction."""
    if id(frame.f_code) not in _originals:
        return frame.f_code, frame.f_lasti
    return _counterpart(frame.f_code, frame.f_lasti, original_of(frame.f_code))


def with_comprehensions(code: CodeType) -> Iterator[CodeType]:
    yield code
    for each in code.co_consts:
        if type(each) is CodeType and each.co_name in _COMPREHENSIONS:
            yield from with_comprehensions(each)


@functools.lru_cache(maxsize=256)
def _counterpart(code: CodeType, offset: int, original: CodeType) -> tuple[CodeType, int]:
    *_, running = (each for each in dis.get_instructions(code) if each.offset <= offset)
    found = [
        (each.opname != running.opname, part, each.offset)
        for part in with_comprehensions(original)
        for each in dis.get_instructions(part)
        if each.positions == running.positions
    ]
    return min(found, key=lambda each: each[0], default=(True, code, offset))[1:]


def _register(new: CodeType, original: CodeType) -> None:
    own = set(map(id, codes_in(original)))
    for part in new, *codes_in(new):
        if id(part) not in own:
            _originals[id(part)] = weakref.ref(original)
            weakref.finalize(part, _originals.pop, id(part), None)
            if part is not new:
                _bodies.add(id(part))
                weakref.finalize(part, _bodies.discard, id(part))


def _rewrite(code: CodeType, namespace: dict[str, Any]) -> CodeType | None:
    if code.co_flags & _SUSPENDS or not _FRAME_READERS.isdisjoint(code.co_names):
        return None
    if not any(map(_needs_rewriting, dis.get_instructions(code))):
        return None
    source = source_of(code, namespace)
    if source is None:
        return None
    rewriter = Rewriter(code)
    try:
        function = rewriter.function(copy.deepcopy(source.function))
        module = compile_like(code, [_in_scope(function, source, code.co_freevars)])
        new = next(each for each in codes_in(module) if each.co_name == function.name)
        constants = {RUNTIME: importlib.import_module("frit._control.runtime"), **rewriter.sites}
        new = _finished(new, code, constants)
    except (CannotRewrite, SyntaxError, RecursionError):
        return None
    return new if set(new.co_freevars) <= set(code.co_freevars) else None


def _needs_rewriting(instruction: dis.Instruction) -> bool:
    name = instruction.opname
    return instruction.argrepr == "[]" or any(each in name for each in _REWRITTEN_OPERATIONS)


def _in_scope(function: ast.FunctionDef, source: Source, free: tuple[str, ...]) -> ast.stmt:
    """Surrounds the function with what gives its names their meaning."""
    scope = ast.parse(f"def scope({', '.join(free)}): pass").body[0]
    assert isinstance(scope, ast.FunctionDef)
    scope.body = [function]
    if source.owner is None:
        return ast.fix_missing_locations(scope)
    owner = ast.parse(f"class {source.owner}: pass").body[0]
    assert isinstance(owner, ast.ClassDef)
    owner.body = [scope]
    return ast.fix_missing_locations(owner)


def _finished(new: CodeType, original: CodeType, constants: dict[str, Any]) -> CodeType:
    """Fills in the constants, and puts back the user's own nested functions and classes."""

    def replace(constant: Any) -> Any:
        if type(constant) is str:
            return constants.get(constant, constant)
        if type(constant) is not CodeType:
            return constant
        if constant.co_name.startswith(GENERATED) or constant.co_name in _COMPREHENSIONS:
            return _finished(constant, original, constants)
        if RUNTIME in constant.co_consts and constant.co_name == "<lambda>":
            return _finished(constant, original, constants)
        for each in codes_in(original):
            if _identity(each) == _identity(constant):
                return each
        raise CannotRewrite

    is_named = new.co_name not in _COMPREHENSIONS
    return new.replace(
        co_consts=tuple(map(replace, new.co_consts)),
        co_name=original.co_name if is_named else new.co_name,
        co_qualname=original.co_qualname,
    )


def _identity(code: CodeType) -> tuple[Any, ...]:
    ends = [(last, stop) for _, last, _, stop in code.co_positions() if last and stop]
    return (
        code.co_name,
        code.co_firstlineno,
        code.co_freevars,
        code.co_varnames,
        max(ends, default=0),
    )
