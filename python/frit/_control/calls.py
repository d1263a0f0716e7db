"""What a rewritten function calls in the place of each function that it names."""

import builtins
import functools
from collections.abc import Callable
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

import frit
from frit._control import numbers, numpy_calls, queries, reductions, steps
from frit._control.attempts import is_traced, local
from frit._control.rewriting import original_of, rewritten
from frit._core import asarray
from frit._core._guards import Author
from frit._outside.authors import author_of
from frit._outside.bytecode import mentions_of, nested_in

_BOUND_METHOD: Any = type(asarray(0).item)


def _like(function: FunctionType, code: CodeType, namespace: dict[str, Any], closure: Any) -> Any:
    new = FunctionType(code, namespace, None, function.__defaults__, closure)
    new.__kwdefaults__, new.__dict__ = function.__kwdefaults__, function.__dict__
    return new


class _Globals(dict[str, Any]):
    """Reads through to a module's own, and rewrites the functions that it finds."""

    def __init__(self, real: dict[str, Any]) -> None:
        super().__init__((name, value) for name, value in real.items() if name.startswith("__"))
        self.real = real

    def __missing__(self, name: str) -> Any:
        value = self.real[name]
        return rewritten_function(value) if type(value) is FunctionType and local.attempt else value


def _with_rewritten_helpers(function: FunctionType) -> Any:
    """For a function without source. It must only call them, and must assign to no global."""
    code, namespace = function.__code__, function.__globals__
    if type(namespace) is not dict or original_of(code) is not code or "globals" in code.co_names:
        return function
    if not any(type(namespace.get(name)) is FunctionType for name in code.co_names):
        return function
    mentions = mentions_of(code)
    has_stores = any(each.is_store and not each.path for each in mentions.globals)
    if has_stores or mentions.compares_identities or nested_in(code):
        return function
    return _like(function, code, _Globals(namespace), function.__closure__)


def rewritten_function(function: Any) -> Any:
    """The same callable, with the user's code in it rewritten."""
    kind = type(function)
    if kind is FunctionType:
        is_users = author_of(function.__globals__) is Author.USER
        code = rewritten(function.__code__, function.__globals__) if is_users else None
        if code is None:
            return _with_rewritten_helpers(function) if is_users else function
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        closure = tuple(cells[name] for name in code.co_freevars)
        return _like(function, code, function.__globals__, closure)
    if kind is MethodType:
        return MethodType(rewritten_function(function.__func__), function.__self__)
    if kind is functools.partial:
        inner = rewritten_function(function.func)
        return functools.partial(inner, *function.args, **function.keywords)
    method = next(
        (vars(each)["__call__"] for each in kind.__mro__ if "__call__" in vars(each)), None
    )
    if type(method) is FunctionType and (new := rewritten_function(method)) is not method:
        return MethodType(new, function)
    return function


def callee(function: Any) -> Any:
    if local.attempt is None:
        return function
    if function is builtins.print:
        return queries.printing()
    if (own := _replacements().get(id(function))) is not None:
        return own
    if type(function) is BuiltinFunctionType:
        is_method = type(function.__self__) is np.ndarray
        return functools.partial(numpy_calls.call_method, function) if is_method else function
    if type(function) is _BOUND_METHOD and is_traced(function.__self__):
        if function.__name__ == "item":
            return functools.partial(numbers.item_of, function.__self__)
        if function.__name__ == "nonzero":
            return functools.partial(callee(frit.nonzero), function.__self__)
    return rewritten_function(function)


def counting(function: Any) -> Any:
    """The callee in the head of a `for`."""
    return steps.maker_for(function) or callee(function)


@functools.cache
def _replacements() -> dict[int, Callable[..., Any]]:
    """By the ids of functions that live as long as their modules."""
    both = [*numpy_calls.replacements(), *numbers.replacements(), *reductions.replacements()]
    both += queries.replacements()
    return {id(function): own for function, own in both}
