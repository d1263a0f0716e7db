"""Derivatives of functions of trees."""

import functools
import inspect
from collections.abc import Sequence
from typing import Any

from frit import _core, storage
from frit._wrapping import Function, Transformed, Wrapper, as_positions, inside_trace

__all__ = [
    "checkpoint",
    "custom_jvp",
    "custom_vjp",
    "grad",
    "hessian",
    "jacfwd",
    "jacobian",
    "jacrev",
    "jvp",
    "value_and_grad",
    "vjp",
]

Argnums = int | Sequence[int]


class _Problem:
    """One call of a function, as a function of the arguments that are differentiated."""

    def __init__(
        self,
        caller: str,
        f: Function,
        argnums: Argnums,
        has_aux: bool,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> None:
        positions = as_positions(f"{caller}: argnums", argnums)
        if any(not -len(args) <= position < len(args) for position in positions):
            raise TypeError(
                f"{caller}: argnums is {argnums}, but the call has {len(args)} positional arguments"
            )
        self.positions = [position % len(args) for position in positions]
        if len(set(self.positions)) < len(positions):
            raise ValueError(f"{caller}: argnums {argnums} names an argument twice")
        self.caller, self.f, self.has_aux = caller, f, has_aux
        self.args, self.kwargs = args, kwargs
        self.is_single = not isinstance(argnums, Sequence)

    def __call__(self, *varied: Any) -> tuple[Any, Any]:
        args = list(self.args)
        for position, value in zip(self.positions, varied, strict=True):
            args[position] = value
        result = inside_trace(self.f)(*args, **self.kwargs)
        if not self.has_aux:
            return result, None
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError(
                f"{self.caller}: with has_aux, the function must return a pair (value, aux), "
                f"not {type(result).__name__}"
            )
        return result[0], result[1]

    @property
    def others(self) -> tuple[Any, ...]:
        """The arguments that the function gets as they are."""
        return *(x for i, x in enumerate(self.args) if i not in self.positions), self.kwargs

    def solve(self, transformation: Function, *options: Any) -> Any:
        primals = tuple(self.args[position] for position in self.positions)
        names = [f"args[{position}]" for position in self.positions]
        return transformation(self.caller, self, primals, names, *options)

    def by_argnums(self, trees: tuple[Any, ...]) -> Any:
        return trees[0] if self.is_single else trees


def value_and_grad(
    f: Function, argnums: Argnums = 0, has_aux: bool = False, allow_int: bool = False
) -> Function:
    """A function that returns `(f(...), gradient)`, or `((value, aux), gradient)`. See `grad`."""

    def call(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        problem = _Problem("value_and_grad", f, argnums, has_aux, args, kwargs)
        value, aux, gradients = problem.solve(_core._value_and_grad, bool(allow_int))
        return ((value, aux) if has_aux else value), problem.by_argnums(gradients)

    return Transformed(call, value_and_grad, f, argnums, has_aux, allow_int)


def grad(
    f: Function, argnums: Argnums = 0, has_aux: bool = False, allow_int: bool = False
) -> Function:
    """A function that returns the gradient of `f`, whose result is a float scalar.

    The gradient is a tree like the positional argument `argnums`, or a tuple of such trees.
    With `has_aux`, `f` returns `(value, aux)`, and the new function `(gradient, aux)`. With
    `allow_int`, that argument may hold integers and bools, whose gradients are zeros.
    """

    def call(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        problem = _Problem("grad", f, argnums, has_aux, args, kwargs)
        _, aux, gradients = problem.solve(_core._value_and_grad, bool(allow_int))
        return (problem.by_argnums(gradients), aux) if has_aux else problem.by_argnums(gradients)

    return Transformed(call, grad, f, argnums, has_aux, allow_int)


def jvp(
    f: Function, primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> tuple[Any, ...]:
    """Forward mode: `f(*primals)` and its derivative in the direction `tangents`, then any aux."""
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise TypeError("jvp: primals and tangents must be tuples, as in jvp(f, (x,), (dx,))")
    if len(primals) != len(tangents):
        raise TypeError(f"jvp: there are {len(primals)} primals and {len(tangents)} tangents")
    problem = _Problem("jvp", f, range(len(primals)), has_aux, tuple(primals), {})
    value, aux, tangent = problem.solve(_core._jvp, tuple(tangents))
    return (value, tangent, aux) if has_aux else (value, tangent)


def vjp(f: Function, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Reverse mode: `f(*primals)` and its pullback, then any aux.

    The pullback takes a cotangent like the result, and returns a tuple with one for each primal.
    """
    problem = _Problem("vjp", f, range(len(primals)), has_aux, primals, {})
    value, aux, pullback = problem.solve(_core._vjp)
    return (value, pullback, aux) if has_aux else (value, pullback)


def _jacobian(
    maker: Function, forward: bool, f: Function, argnums: Argnums, has_aux: bool
) -> Function:
    def call(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        problem = _Problem(maker.__name__, f, argnums, has_aux, args, kwargs)
        blocks, aux = problem.solve(_core._jacobian, forward, problem.by_argnums)
        return (blocks, aux) if has_aux else blocks

    return Transformed(call, maker, f, argnums, has_aux)


def jacobian(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """A function that returns the Jacobian of `f`, by reverse mode.

    That is a tree like the result, with a tree like the argument at each leaf. Each array there has
    the result's axes and then the argument's.
    """
    return _jacobian(jacobian, False, f, argnums, has_aux)


jacrev = jacobian


def jacfwd(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """`jacobian` by forward mode, which is faster when the result is larger than the argument."""
    return _jacobian(jacfwd, True, f, argnums, has_aux)


def hessian(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """A function that returns the second derivatives of `f`: the Jacobian of its Jacobian."""
    return jacfwd(jacobian(f, argnums, has_aux), argnums, has_aux)


def checkpoint(f: Function) -> Function:
    """`f`, with a gradient that takes less memory and more time.

    The loops in `f`, and a loop that has `f` as its body, are reversed from a fixed number of
    checkpoints instead of storing each step. No bit of the gradient changes.
    """

    def call(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return _core._checkpoint(
            lambda args, kwargs: inside_trace(f)(*args, **kwargs), args, kwargs
        )

    return Transformed(call, checkpoint, f)


class _WithRules(Wrapper):
    """A function whose derivative is given by the user's rules."""

    _how_to_define: str

    def __init__(self, f: Function, nondiff_argnums: Argnums = ()) -> None:
        name = type(self).__name__
        self._fixed = sorted(as_positions(f"{name}: nondiff_argnums", nondiff_argnums))
        self._rules: tuple[Function, ...] = ()
        self._wrap(type(self), f, nondiff_argnums)

    def _problem(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Problem:
        f, name = self.__wrapped__, type(self).__name__
        if not self._rules:
            raise TypeError(f"{self!r} has no rules yet. Give them with {self._how_to_define}")
        if inspect.isfunction(f):
            bound = inspect.signature(f).bind(*args, **kwargs)
            bound.apply_defaults()
            args, kwargs = bound.args, bound.kwargs
        if kwargs:
            raise TypeError(f"{name}: the rules take arguments by position, so the function must")
        if not set(self._fixed) <= set(range(len(args))):
            raise TypeError(
                f"{name}: nondiff_argnums is {self._fixed}, but the call has {len(args)} arguments"
            )
        varied = [i for i in range(len(args)) if i not in self._fixed]
        return _Problem(name, f, varied, False, args, {})

    def _after_fixed(self, rule: Function, problem: _Problem) -> Function:
        return functools.partial(inside_trace(rule), *(problem.args[i] for i in self._fixed))

    def __reduce__(self) -> str | tuple[Any, ...]:
        recipe = super().__reduce__()
        if isinstance(recipe, str) or not self._rules:
            return recipe
        first = self._rules[0]
        if isinstance(first, functools.partial) and first.func is _sum_of_terms:
            state = "defjvps", first.args[1]
        else:
            state = "defvjp" if isinstance(self, custom_vjp) else "defjvp", self._rules
        return *recipe, state, None, None, storage.set_rules


class custom_vjp(_WithRules):
    """`f`, with the derivative that `defvjp` gives it.

    The arguments in `nondiff_argnums` may be any objects, and are not differentiated.
    """

    _how_to_define = "defvjp(fwd, bwd)"

    def defvjp(self, fwd: Function, bwd: Function) -> None:
        """Give the rules.

        `fwd(*args)` returns `(f(*args), residuals)`. `bwd(*nondiff_args, residuals, cotangent)`
        returns a tuple with a cotangent, or None for zeros, for each other argument.
        """
        self._rules = fwd, bwd

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        problem = self._problem(args, kwargs)
        fwd, bwd = self._rules
        forward = _Problem(problem.caller, fwd, problem.positions, False, problem.args, {})
        return problem.solve(_core._custom_vjp, forward, self._after_fixed(bwd, problem))


class custom_jvp(_WithRules):
    """`f`, with the derivative that `defjvp` gives it. Reverse mode uses the rule's transpose.

    The arguments in `nondiff_argnums` may be any objects, and are not differentiated.
    """

    _how_to_define = "defjvp(rule)"

    def defjvp(self, rule: Function) -> Function:
        """Give the rule, and return it, so that this can be a decorator.

        `rule(*nondiff_args, primals, tangents)` returns `(f(*primals), tangent)`.
        """
        self._rules = (rule,)
        return rule

    def defjvps(self, *rules: Function | None) -> None:
        """Give each argument None, or a `rule(tangent, result, *primals)` for its term."""
        if self._fixed:
            raise TypeError("custom_jvp: with nondiff_argnums, use defjvp instead of defjvps")
        self.defjvp(functools.partial(_sum_of_terms, self, rules))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        problem = self._problem(args, kwargs)
        return problem.solve(_core._custom_jvp, self._after_fixed(self._rules[0], problem))


def _sum_of_terms(
    f: Function, rules: Sequence[Function | None], primals: Sequence[Any], tangents: Sequence[Any]
) -> tuple[Any, Any]:
    if len(rules) != len(primals):
        raise TypeError(f"defjvps: there are {len(rules)} rules for {len(primals)} arguments")
    result = f(*primals)
    terms = [
        rule(tangent, result, *primals)
        for rule, tangent in zip(rules, tangents, strict=True)
        if rule is not None
    ]
    return result, _core.tree_map(
        lambda value, *parts: sum(parts, _core.zeros_like(value)), result, *terms
    )
