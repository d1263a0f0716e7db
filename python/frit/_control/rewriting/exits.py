"""Turns `return`, `break` and `continue` into flags, since a traced condition cannot jump."""

import ast
import itertools
from collections.abc import Callable, Iterator

RESULT = "_frit_result"
RETURNED = "_frit_returned"
SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef
Loop = ast.For | ast.While
Block = list[ast.stmt]


class CannotRewrite(Exception):
    """The function keeps Python's own control flow."""


def walk_scope(node: ast.AST) -> Iterator[ast.AST]:
    """The node and all inside it, but for what is inside nested functions and classes."""
    yield node
    if not isinstance(node, SCOPES):
        for child in ast.iter_child_nodes(node):
            yield from walk_scope(child)


def assignment(name: str, value: ast.expr, place: ast.AST) -> ast.stmt:
    statement = ast.Assign([ast.Name(name, ast.Store())], value)
    return ast.fix_missing_locations(ast.copy_location(statement, place))


class Exits:
    def __init__(self, runtime: Callable[[str], ast.expr]) -> None:
        self._runtime = runtime
        self._numbers = itertools.count()
        # For each loop, the flags that end it.
        self.stops: dict[ast.AST, list[str]] = {}

    def function(self, body: Block) -> Block:
        nodes = [node for statement in body for node in walk_scope(statement)]
        branching = (node for node in nodes if isinstance(node, ast.If | Loop))
        if not any(isinstance(each, ast.Return) for node in branching for each in walk_scope(node)):
            return self._block(body, None, keeps_returns=True)[0]
        first, last = body[0], body[-1]
        if not _always_leaves(body):
            body = [*body, ast.copy_location(ast.Return(None), last)]
        return [
            assignment(RESULT, self._runtime("NOTHING"), first),
            assignment(RETURNED, ast.Constant(False), first),
            *self._block(body, None)[0],
            ast.fix_missing_locations(
                ast.copy_location(ast.Return(ast.Name(RESULT, ast.Load())), last)
            ),
        ]

    def _block(
        self, block: Block, loop: int | None, keeps_returns: bool = False
    ) -> tuple[Block, set[str]]:
        """The new statements, and the flags that they may set."""
        done: Block = []
        for position, statement in enumerate(block):
            rest = block[position + 1 :]
            if rest and isinstance(statement, ast.If) and _move_into_branch(statement, rest):
                rest = []
            new, flags = self._statement(statement, loop, keeps_returns)
            done += new
            if flags and rest:
                later, more = self._block(rest, loop)
                return [*done, self._unless(flags, later)], flags | more
            if not rest:
                return done, flags
        return done, set()

    def _unless(self, flags: set[str], block: Block) -> ast.stmt:
        names = sorted(flags)
        test = ast.Call(self._runtime("none_of"), [ast.Name(x, ast.Load()) for x in names], [])
        guard = ast.If(test, [*_cleared(names, block[0]), *block], [])
        return ast.fix_missing_locations(ast.copy_location(guard, block[0]))

    def _statement(
        self, node: ast.stmt, loop: int | None, keeps_returns: bool
    ) -> tuple[Block, set[str]]:
        if isinstance(node, ast.Return) and not keeps_returns:
            result = assignment(RESULT, node.value or ast.Constant(None), node)
            return [result, assignment(RETURNED, ast.Constant(True), node)], {RETURNED}
        if isinstance(node, ast.Break | ast.Continue):
            flag = f"_frit_{type(node).__name__.lower()}_{loop}"
            return [assignment(flag, ast.Constant(True), node)], {flag}
        if isinstance(node, Loop):
            return self._loop(node, loop)
        flags: set[str] = set()
        if isinstance(node, SCOPES):
            return [node], flags
        for part in node, *getattr(node, "handlers", ()), *getattr(node, "cases", ()):
            for field in "body", "orelse", "finalbody":
                if not getattr(part, field, None):
                    continue
                block, own = self._block(getattr(part, field), loop, keeps_returns)
                if own and field == "finalbody":
                    raise CannotRewrite
                is_after_body = flags and field == "orelse" and not isinstance(node, ast.If)
                setattr(part, field, [self._unless(flags, block)] if is_after_body else block)
                flags = flags | own
        return [node], flags

    def _loop(self, node: Loop, outer: int | None) -> tuple[Block, set[str]]:
        number = next(self._numbers)
        body, flags = self._block(node.body, number)
        node.body = [*_cleared(sorted(flags), node), *body]
        stops = flags - {f"_frit_continue_{number}"}
        self.stops[node] = sorted(stops)
        otherwise, later = self._block(node.orelse, outer)
        node.orelse = []
        if otherwise and stops:
            otherwise = [self._unless(stops, otherwise)]
        return [*_cleared(sorted(stops), node), node, *otherwise], later | (stops & {RETURNED})


def _cleared(flags: list[str], place: ast.AST) -> Block:
    return [assignment(flag, ast.Constant(False), place) for flag in flags]


def _move_into_branch(node: ast.If, rest: Block) -> bool:
    """What follows `if c: return` is its `else`, which needs no flag."""
    for leaving, other in (node.body, node.orelse), (node.orelse, node.body):
        if leaving and not isinstance(leaving[-1], ast.Raise) and _always_leaves(leaving):
            other += rest
            return True
    return False


def _always_leaves(block: Block) -> bool:
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return _always_leaves(last.body) and _always_leaves(last.orelse)
    if isinstance(last, Loop) and not _has_break(last.body):
        test = getattr(last, "test", None)
        is_endless = isinstance(test, ast.Constant) and bool(test.value)
        return is_endless or _always_leaves(last.orelse)
    return isinstance(last, ast.Return | ast.Raise | ast.Break | ast.Continue)


def _has_break(nodes: list[ast.stmt]) -> bool:
    def has(node: ast.AST) -> bool:
        if isinstance(node, Loop):
            return _has_break(node.orelse)
        return isinstance(node, ast.Break) or any(map(has, ast.iter_child_nodes(node)))

    return any(map(has, nodes))
