"""The syntax tree of a function, if its file still compiles to the function's own bytecode."""

import __future__

import ast
import functools
import linecache
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

Function = ast.FunctionDef | ast.Lambda
_FUTURE_FLAGS = __future__.annotations.compiler_flag


class Source(NamedTuple):
    function: Function
    # The innermost class around it, whose name is part of its private names.
    owner: str | None


def source_of(code: CodeType, namespace: dict[str, Any]) -> Source | None:
    for is_stale in False, True:
        if is_stale:
            linecache.checkcache(code.co_filename)
        module = _parsed("".join(linecache.getlines(code.co_filename, namespace)))
        if module is not None and (source := _find(code, module)):
            return source
    return None


def compile_like(code: CodeType, statements: list[ast.stmt]) -> CodeType:
    # The user saw any warning when the file was imported.
    with warnings.catch_warnings(action="ignore"):
        flags = (code.co_flags & _FUTURE_FLAGS) | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        module: CodeType = compile(
            ast.Module(statements, []), code.co_filename, "exec", flags, True
        )
    return module


def codes_in(code: CodeType) -> Iterator[CodeType]:
    for each in code.co_consts:
        if type(each) is CodeType:
            yield each
            yield from codes_in(each)


@functools.lru_cache(maxsize=8)
def _parsed(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError):
        return None


def _find(code: CodeType, module: ast.Module) -> Source | None:
    for top in module.body:
        if not _first_line(top) <= code.co_firstlineno <= (top.end_lineno or 0):
            continue
        # A call of `np.f` compiles differently if the same unit imports `np`. A notebook compiles
        # each statement of a cell as a unit.
        for unit in [*_imports(module), top], [top]:
            try:
                if code not in codes_in(compile_like(code, unit)):
                    continue
            except SyntaxError:
                continue
            found = [each for each in _functions(top, None) if _may_be(each.function, code)]
            return min(found, key=lambda each: _extent(each.function), default=None)
    return None


def _imports(node: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import | ast.ImportFrom):
            if getattr(child, "module", None) != "__future__":
                yield child
        elif not isinstance(
            child, ast.expr | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
        ):
            yield from _imports(child)


def _functions(node: ast.AST, owner: str | None) -> Iterator[Source]:
    if isinstance(node, Function):
        yield Source(node, owner)
    for child in ast.iter_child_nodes(node):
        yield from _functions(child, node.name if isinstance(node, ast.ClassDef) else owner)


def _first_line(node: ast.stmt | ast.expr) -> int:
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])


def _extent(node: Function) -> tuple[int, int]:
    return (node.end_lineno or 0) - node.lineno, (node.end_col_offset or 0) - node.col_offset


def _may_be(node: Function, code: CodeType) -> bool:
    if _first_line(node) != code.co_firstlineno:
        return False
    if isinstance(node, ast.FunctionDef):
        return node.name == code.co_name
    # A line may have several lambdas.
    body = node.body
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    spans = [
        ((line, column), (last, stop))
        for line, last, column, stop in code.co_positions()
        if line and last and column is not None and stop
    ]
    is_inside = [start <= first and last <= end for first, last in spans]
    # The instruction that returns has the span of the whole lambda, or that of its body.
    whole = (node.lineno, node.col_offset)
    return (
        code.co_name == "<lambda>"
        and any(is_inside)
        and all(
            inside or first == whole for inside, (first, _) in zip(is_inside, spans, strict=True)
        )
    )
