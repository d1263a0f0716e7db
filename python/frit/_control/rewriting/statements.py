"""Makes each branch and each loop's body a function, which a call of `runtime` is given.

The new functions share the user's variables as `nonlocal` ones, and keep the user's line numbers.
"""

import ast
import dataclasses
from collections.abc import Iterable
from types import CodeType
from typing import Any, TypeVar

from frit._control.rewriting import names
from frit._control.rewriting.exits import Block, CannotRewrite, Exits, Loop, assignment, walk_scope

# Constants that stand for objects until the code is compiled.
RUNTIME = "\0frit"
GENERATED = "_frit_"

_COUNTING = {"count", "enumerate", "ndenumerate", "ndindex", "prange", "range", "reversed", "zip"}
_REDUCING = {"all", "any", "max", "min", "sum"}
_QUERIES = {ast.In: "contains", ast.NotIn: "contains", ast.Is: "identical", ast.IsNot: "identical"}
Node = TypeVar("Node", bound=ast.AST)


@dataclasses.dataclass(eq=False, frozen=True)
class Site:
    """A statement or an expression of the user's."""

    kind: str
    file: str
    line: int
    assigned: names.Names = frozenset()
    # Those of the assigned variables that are read afterwards, or in the next step.
    live: names.Names = frozenset()
    # Those that a nested function may read at any time.
    shared: names.Names = frozenset()
    # For a loop: see `names.updated_in_place`, and the flags that end it.
    updated: names.Names = frozenset()
    rebound: names.Names = frozenset()
    stops: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"the `{self.kind}` at {self.file}:{self.line}"


def _runtime(name: str) -> ast.expr:
    return ast.Attribute(ast.Constant(RUNTIME), name, ast.Load())


def _call(name: str, place: ast.AST, *arguments: ast.expr) -> ast.expr:
    call = ast.Call(_runtime(name), list(arguments), [])
    # Only the user's own operations have the user's spans, by which `codes.locate` finds them.
    call.lineno = call.end_lineno = place.lineno  # type: ignore[attr-defined]
    call.col_offset = call.end_col_offset = -1
    return call


def _signature(*parameters: str) -> ast.arguments:
    return ast.arguments([], [ast.arg(each) for each in parameters], None, [], [], None, [])


def _later(value: ast.expr, *parameters: str) -> ast.expr:
    """The mention of the runtime tells this lambda from one of the user's."""
    return ast.copy_location(
        ast.Lambda(_signature(*parameters), _call("same", value, value)), value
    )


def _definition(
    name: str, arguments: ast.arguments, body: Block, place: ast.AST
) -> ast.FunctionDef:
    function = ast.parse(f"def {name}(): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    function.args, function.body = arguments, body
    return ast.copy_location(function, place)


def _binds(node: ast.AST) -> bool:
    return any(isinstance(each, ast.NamedExpr) for each in walk_scope(node))


def _name_of(node: object) -> str | None:
    return getattr(node, "id", None) or getattr(node, "attr", None)


def _trying(place: ast.stmt, caught: list[ast.expr], body: Block) -> Block:
    found = (_name_of(node) for each in caught for node in ast.walk(each))
    item = ast.withitem(_call("Trying", place, *(ast.Constant(name) for name in found if name)))
    return [ast.copy_location(ast.With([item], body), place)]


class Rewriter(ast.NodeTransformer):
    def __init__(self, code: CodeType) -> None:
        self.sites: dict[str, Site] = {}
        self._code = code

    def function(self, node: ast.FunctionDef | ast.Lambda) -> ast.FunctionDef:
        body: Block = (
            node.body
            if isinstance(node, ast.FunctionDef)
            else [ast.copy_location(ast.Return(node.body), node.body)]
        )
        self._globals = names.declared(body, ast.Global)
        outer = names.declared(body, ast.Nonlocal)
        exits = Exits(_runtime)
        body = exits.function(body)
        given = names.parameters(node.args)
        self._locals = (names.assigned(body) | given) - self._globals - outer
        if any(name.startswith("__") for name in self._locals):
            raise CannotRewrite
        self._stops, self._liveness = exits.stops, names.Liveness(body, exits.stops)
        self._shared = names.shared_with_functions(body)
        self._maybe_unbound = (self._liveness.on_entry & self._locals) - given - self._shared
        self._maybe_unbound -= _deleted(body)
        start = [*self._declarations(outer, node)]
        for name in sorted(self._locals - given):
            target = ast.Name(name, ast.Store())
            start.append(
                assignment(name, _runtime("UNBOUND"), node)
                if name in self._maybe_unbound
                else ast.AnnAssign(target, ast.Constant(None), None, 1)
            )
        arguments = node.args
        arguments.defaults, arguments.kw_defaults = [], [None] * len(arguments.kwonlyargs)
        for each in ast.walk(arguments):
            if isinstance(each, ast.arg):
                each.annotation = None
        return _definition(f"{GENERATED}function", arguments, [*start, *self._block(body)], node)

    def _declarations(self, shared: Iterable[str], place: ast.AST) -> Block:
        found = [ast.Global(sorted(self._globals)), ast.Nonlocal(sorted(shared))]
        return [ast.copy_location(each, place) for each in found if each.names]  # type: ignore[attr-defined]

    def _block(self, block: Block) -> Block:
        visited = (self.visit(statement) for statement in block)
        return [each for new in visited for each in (new if isinstance(new, list) else [new])]

    def _site(self, kind: str, node: Any, parts: Iterable[ast.AST] = (), **more: Any) -> ast.expr:
        assigned = names.assigned(parts) & self._locals
        live = assigned & self._liveness.at.get(node, frozenset())
        key = f"{RUNTIME} {len(self.sites)}"
        file, shared = self._code.co_filename, assigned & self._shared
        self.sites[key] = Site(kind, file, node.lineno, assigned, live, shared, **more)
        return ast.Constant(key)

    def _region(self, name: str, block: Block, place: ast.AST, *parameters: str) -> ast.FunctionDef:
        start = self._declarations(names.assigned(block) - self._globals, place)
        body = [*start, *self._block(block), ast.Pass()]
        return _definition(GENERATED + name, _signature(*parameters), body, place)

    def _statement(self, name: str, node: ast.stmt, *parts: Any) -> Block:
        functions = [each for each in parts if isinstance(each, ast.FunctionDef)]
        arguments = (ast.Name(x.name, ast.Load()) if x in functions else x for x in parts)
        call = _call(name, node, *arguments)
        if name == "branch":
            call = ast.copy_location(ast.Call(call, [], []), call)
        return [*functions, ast.copy_location(ast.Expr(call), call)]

    # Statements.

    def visit_If(self, node: ast.If) -> Block:
        site = self._site("if", node, [*node.body, *node.orelse])
        branches = self._region("then", node.body, node), self._region("else", node.orelse, node)
        return self._statement("branch", node, site, self._test(node.test), *branches)

    def visit_Assert(self, node: ast.Assert) -> Block:
        error = ast.Call(_runtime("AssertionError"), [node.msg] if node.msg else [], [])
        failure = ast.copy_location(ast.Raise(ast.copy_location(error, node)), node)
        check = ast.copy_location(ast.If(node.test, [], [failure]), node)
        return self.visit_If(check) if __debug__ else [ast.copy_location(ast.Pass(), node)]

    def visit_Raise(self, node: ast.Raise) -> ast.stmt:
        self.generic_visit(node)
        if node.exc is not None and not _binds(node):
            node.exc = _call("exception", node, _later(node.exc))
        return node

    def _loop_site(self, kind: str, node: Loop, head: ast.expr) -> ast.expr:
        updated, rebound = names.updated_in_place([ast.Expr(head), *node.body])
        stops = tuple(self._stops[node])
        parts = [head, *node.body]
        return self._site(kind, node, parts, updated=updated, rebound=rebound, stops=stops)

    def visit_For(self, node: ast.For) -> Block:
        site, item = self._loop_site("for", node, node.target), f"{GENERATED}item"
        take = ast.copy_location(ast.Assign([node.target], ast.Name(item, ast.Load())), node.target)
        step = self._region("step", [take, *node.body], node, item)
        return self._statement("loop", node, site, self._iterable(node.iter), step)

    def visit_While(self, node: ast.While) -> Block:
        site = self._loop_site("while", node, node.test)
        start = self._declarations(names.assigned([node.test]) - self._globals, node)
        answer = ast.copy_location(ast.Return(self._test(node.test)), node.test)
        test = _definition(f"{GENERATED}test", _signature(), [*start, answer], node)
        return self._statement("repeat", node, site, test, self._region("step", node.body, node))

    def visit_Try(self, node: ast.Try) -> ast.stmt:
        self.generic_visit(node)
        if node.handlers:
            node.body = _trying(node, [each.type for each in node.handlers if each.type], node.body)
        return node

    def visit_With(self, node: ast.With) -> ast.stmt:
        calls = (
            each.context_expr for each in node.items if isinstance(each.context_expr, ast.Call)
        )
        caught = [kind for call in calls if _name_of(call.func) == "suppress" for kind in call.args]
        self.generic_visit(node)
        node.body = _trying(node, caught, node.body) if caught else node.body
        return node

    def visit_Match(self, node: ast.Match) -> ast.stmt:
        self.generic_visit(node)
        node.subject = _call("subject", node, node.subject)
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        self.generic_visit(node)
        values = node.value.elts if isinstance(node.value, ast.Tuple) else [node.value]
        for position, value in enumerate(values):
            if isinstance(value, ast.BinOp | ast.UnaryOp | ast.Compare | ast.Subscript):
                values[position] = self._made(value)
        node.value = node.value if isinstance(node.value, ast.Tuple) else values[0]
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        if node.value is None:
            return ast.copy_location(ast.Pass(), node)
        return self.visit_Assign(ast.copy_location(ast.Assign([node.target], node.value), node))

    def visit_AugAssign(self, node: ast.AugAssign) -> Block:
        self.generic_visit(node)
        name = getattr(node.target, "id", None)
        if name not in self._maybe_unbound:
            return [node]
        load = ast.copy_location(ast.Name(name, ast.Load()), node)
        return [assignment(name, self.visit_Name(load), node), node]

    def _drop(self, node: ast.stmt) -> ast.stmt:
        return ast.copy_location(ast.Pass(), node)

    def _keep(self, node: Node) -> Node:
        """A nested function is rewritten when it is called."""
        return node

    visit_Global = visit_Nonlocal = _drop
    visit_FunctionDef = visit_AsyncFunctionDef = visit_ClassDef = visit_Lambda = _keep
    visit_MatchValue = visit_MatchClass = visit_MatchMapping = _keep

    # Expressions.

    def _test(self, node: ast.expr) -> ast.expr:
        """Only the truth of each operand matters."""
        if isinstance(node, ast.BoolOp) and not any(map(_binds, node.values[1:])):
            return self._chain(node, [self._test(each) for each in node.values])
        return _call("truth", node, self.visit(node))

    def _chain(self, node: ast.BoolOp, operands: list[ast.expr]) -> ast.expr:
        word, name = ("and", "both") if isinstance(node.op, ast.And) else ("or", "either")
        *others, result = operands
        for operand in reversed(others):
            result = _call(name, node, self._site(word, node), operand, _later(result))
        return result

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        binds = any(map(_binds, node.values[1:]))
        self.generic_visit(node)
        return node if binds else self._chain(node, node.values)

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        if _binds(node.body) or _binds(node.orelse):
            return self.generic_visit(node)
        values = (_later(self.visit(each)) for each in (node.body, node.orelse))
        return _call("pick", node, self._site("if", node), self._test(node.test), *values)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not):
            return _call("none_of", node, self._test(node.operand))
        if isinstance(node.op, ast.Invert):
            return _call("invert", node, self.visit(node.operand))
        return self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        binds = _binds(node)
        self.generic_visit(node)
        operation, right = node.ops[0], node.comparators[0]
        is_about_none = isinstance(right, ast.Constant) and right.value is None
        if len(node.ops) == 1 and type(operation) in _QUERIES and not is_about_none:
            found = _call(_QUERIES[type(operation)], node, node.left, right)
            return (
                found if isinstance(operation, ast.In | ast.Is) else _call("none_of", node, found)
            )
        return node if binds else self._links(node, node.left, node.ops, node.comparators)

    def _links(
        self, node: ast.Compare, left: ast.expr, ops: list[ast.cmpop], rights: list[ast.expr]
    ) -> ast.expr:
        """`a < b < c` is `a < b and b < c`, with `b` computed once."""
        if len(ops) == 1:
            return ast.copy_location(ast.Compare(left, ops, rights), node)
        x, y = f"{GENERATED}left", f"{GENERATED}right"
        first = self._links(node, ast.Name(x, ast.Load()), ops[:1], [ast.Name(y, ast.Load())])
        rest = self._links(node, ast.Name(y, ast.Load()), ops[1:], rights[1:])
        whole = _call("both", node, self._site("and", node), first, _later(rest))
        return ast.copy_location(ast.Call(_later(whole, x, y), [left, rights[0]], []), whole)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self._maybe_unbound and isinstance(node.ctx, ast.Load):
            return _call("bound", node, node, ast.Constant(node.id))
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Store) or not isinstance(node.slice, ast.Constant):
            node.value = _call("indexed", node, node.value)
        return node

    def _made(self, node: ast.expr) -> ast.expr:
        return _call("made", node, self._site("array", node), node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        function = node.func
        name = function.id if isinstance(function, ast.Name) else None
        if name == "super" and not node.args and self._code.co_argcount:
            node.args = [ast.Name(x, ast.Load()) for x in ("__class__", self._code.co_varnames[0])]
            return node
        is_reduction = name in _REDUCING and len(node.args) == 1 and not node.keywords
        if is_reduction and (loop := self._reduction(node, node.args[0])) is not None:
            return loop
        is_query = name == "type" and len(node.args) == 1 and not node.keywords
        self.generic_visit(node)
        if is_query and not isinstance(node.args[0], ast.Starred):
            return _call("type_of", node, node.func, *node.args)
        node.func = _call("callee", node, node.func)
        return self._made(node)

    def _reduction(self, node: ast.Call, items: ast.expr) -> ast.expr | None:
        """`sum(x[i] for i in range(n))` is a loop."""
        if not isinstance(items, ast.GeneratorExp) or len(items.generators) > 1 or _binds(items):
            return None
        (source,) = items.generators
        parts = getattr(source.target, "elts", [source.target])
        targets = [each.id for each in parts if isinstance(each, ast.Name)]
        if len(set(targets)) < len(parts):
            return None

        def of_item(value: ast.expr) -> ast.expr:
            function, item = _later(value, *targets), ast.Name(f"{GENERATED}item", ast.Load())
            unpacked = ast.copy_location(
                ast.Call(function, [ast.Starred(item, ast.Load())], []), value
            )
            return function if isinstance(source.target, ast.Name) else _later(unpacked, item.id)

        functions = [of_item(self.visit(items.elt))]
        if source.ifs:
            test = ast.copy_location(ast.BoolOp(ast.And(), source.ifs), source.ifs[0])
            functions.append(of_item(self._test(test)))
        site = self._site("for", node)
        return _call("reduce", node, site, node.func, self._iterable(source.iter), *functions)

    def _iterable(self, node: ast.expr) -> ast.expr:
        if not isinstance(node, ast.Call) or _name_of(node.func) not in _COUNTING:
            return self.visit(node)  # type: ignore[no-any-return]
        node.func = _call("counting", node, self.visit(node.func))
        node.args = [self._iterable(each) for each in node.args]
        node.keywords = [self.visit(each) for each in node.keywords]
        return node


def _deleted(body: Block) -> names.Names:
    nodes = (node for statement in body for node in walk_scope(statement))
    return frozenset(x.id for x in nodes if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Del))
