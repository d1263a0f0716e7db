"""Which variables a statement assigns, and which of them are read afterwards."""

import ast
from collections.abc import Iterable

from frit._control.rewriting.exits import SCOPES, Block, Loop, walk_scope

Names = frozenset[str]
_COMPREHENSIONS = ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp


def assigned(nodes: Iterable[ast.AST]) -> Names:
    found: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found.add(node.id)
        elif isinstance(node, ast.alias):
            found.add((node.asname or node.name).partition(".")[0])
        elif isinstance(name := getattr(node, "name", None) or getattr(node, "rest", None), str):
            found.add(name)
        if isinstance(node, ast.comprehension):
            found |= assigned([node.iter, *node.ifs])
        elif not isinstance(node, SCOPES):
            found |= assigned(ast.iter_child_nodes(node))
    return frozenset(found)


def read(node: ast.AST) -> Names:
    """For a nested function, the variables that it shares."""
    if isinstance(node, ast.Name):
        return frozenset(() if isinstance(node.ctx, ast.Store) else (node.id,))
    if isinstance(node, ast.Nonlocal):
        return frozenset(node.names)
    found = frozenset[str]().union(*map(read, ast.iter_child_nodes(node)))
    if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        return found | {node.target.id}
    if isinstance(node, _COMPREHENSIONS):
        targets = assigned(each.target for each in node.generators)
        return (found - targets) | read(node.generators[0].iter)
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        body = node.body if isinstance(node.body, list) else [node.body]
        own = assigned(body) | parameters(node.args)
        outside = [node.args, *getattr(node, "decorator_list", ())]
        return (found - (own - declared(body, ast.Nonlocal))).union(*map(read, outside))
    return found


def parameters(arguments: ast.arguments) -> Names:
    return frozenset(x.arg for x in ast.iter_child_nodes(arguments) if isinstance(x, ast.arg))


def declared(body: Iterable[ast.AST], kind: type[ast.Global] | type[ast.Nonlocal]) -> Names:
    nodes = (node for statement in body for node in walk_scope(statement))
    return frozenset(name for node in nodes if isinstance(node, kind) for name in node.names)


def shared_with_functions(body: Block) -> Names:
    """A generator expression counts too, unless it goes straight into a call."""
    nodes = [node for statement in body for node in walk_scope(statement)]
    used = {each for node in nodes if isinstance(node, ast.Call) for each in node.args}
    lazy = (
        x for x in nodes if isinstance(x, SCOPES) or (type(x) is ast.GeneratorExp and x not in used)
    )
    return frozenset[str]().union(*map(read, lazy))


def updated_in_place(body: Block) -> tuple[Names, Names]:
    """The variables in `x[i] = y` and `x += y`, and those that any other statement assigns."""
    updated, rebound, augmented = set(), set(), set()
    for node in (node for statement in body for node in walk_scope(statement)):
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            augmented.add(node.target)
            updated.add(node.target.id)
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            base = node.value
            while isinstance(base, ast.Subscript):
                base = base.value
            updated |= {base.id} if isinstance(base, ast.Name) else set()
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            rebound |= set() if node in augmented else {node.id}
    return frozenset(updated), frozenset(rebound)


class Liveness:
    """For a function without jumps. A variable is live where its value may yet be read."""

    def __init__(self, body: Block, stops: dict[ast.AST, list[str]]) -> None:
        self._stops = stops
        # After each `if`, and between the steps of each loop.
        self.at: dict[ast.AST, Names] = {}
        self.on_entry = self._block(body, frozenset(), frozenset())

    def _block(self, block: Block, live: Names, in_handlers: Names) -> Names:
        for statement in reversed(block):
            live = self._statement(statement, live | in_handlers, in_handlers)
        return live

    def _statement(self, node: ast.stmt, after: Names, in_handlers: Names) -> Names:
        def before(block: Block, live: Names) -> Names:
            return self._block(block, live, in_handlers)

        if isinstance(node, ast.If):
            self.at[node] = after
            both = before(node.body, after) | before(node.orelse, after)
            return read(node.test) | (both - _surely_assigned(node.test))
        if isinstance(node, Loop):
            is_for = isinstance(node, ast.For)
            head = node.target if isinstance(node, ast.For) else node.test
            in_step = before(node.body, frozenset())
            self.at[node] = live = (
                after | read(head) | (in_step - (assigned([head]) if is_for else frozenset()))
            )
            before(node.body, live | frozenset(self._stops[node]))
            return live | read(node.iter) if isinstance(node, ast.For) else live
        if isinstance(node, ast.Try | ast.TryStar | ast.With | ast.Match):
            # An exception or a pattern may lead from anywhere in it to any of its blocks.
            live = after | read(node)
            for part in node, *getattr(node, "handlers", ()), *getattr(node, "cases", ()):
                for field in "body", "orelse", "finalbody":
                    self._block(getattr(part, field, []), live, live)
            return live
        if isinstance(node, ast.Raise | ast.Return):
            return read(node) | in_handlers
        return (after - _surely_assigned(node)) | read(node)


def _surely_assigned(node: ast.AST) -> Names:
    if isinstance(node, ast.Assign):
        return assigned(node.targets)
    if isinstance(node, ast.NamedExpr) or (isinstance(node, ast.AnnAssign) and node.value):
        return assigned([node.target])
    is_definition = isinstance(node, (*SCOPES, ast.Import, ast.ImportFrom))
    return assigned([node]) if is_definition else frozenset()
