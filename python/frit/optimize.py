"""Minimisers, fits and roots, as in scipy.optimize. Derivatives of the function come from frit.

The unknown may be an array or a tree. A solution is differentiable in `args`, in whatever the
function closes over, and in the bounds.
"""

import dataclasses
import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from frit import _core, linalg
from frit._core import Array, _solvers, asarray, tree_map
from frit._pickle import give_public_module
from frit._solving import OptimizeResult, Unknown, joined, require_known
from frit._wrapping import inside_trace

__all__ = [
    "Bounds",
    "LeastSquaresResult",
    "MinimizeResult",
    "OptimizeResult",
    "Optimizer",
    "RootResult",
    "RootResults",
    "adam",
    "apply_updates",
    "brentq",
    "curve_fit",
    "least_squares",
    "minimize",
    "root",
    "sgd",
]

Function = Callable[..., Any]

give_public_module(__name__, OptimizeResult)


@dataclasses.dataclass
class Bounds:
    """The lower and the upper bounds: numbers, or one for each element of the unknown."""

    lb: Any = -np.inf
    ub: Any = np.inf


class MinimizeResult(OptimizeResult):
    """Has x, fun, jac, status, success, message, nit, nfev, njev and, for BFGS, hess_inv."""

    _messages: ClassVar = {
        0: "Optimization terminated successfully.",
        1: "The iterations ran out.",
        2: "No step went downhill, although the gradient is above gtol. Rounding, or a kink, "
        "may be the cause.",
        3: "The function or its gradient is not finite.",
    }


class LeastSquaresResult(OptimizeResult):
    """Has x, cost, fun, jac, grad, optimality, active_mask, status, success, message and nfev."""

    _messages: ClassVar = {
        -1: "The residuals or their derivatives are not finite.",
        0: "The evaluations ran out.",
        1: "The gradient is below gtol.",
        2: "The cost fell by less than ftol.",
        3: "The step is below xtol.",
    }


class RootResult(OptimizeResult):
    """Has x, fun, status, success, message and nfev."""

    _messages: ClassVar = {
        1: "The solution converged.",
        2: "The evaluations ran out.",
        4: "The iteration stalled at a point that is no root. Try another start.",
    }


class RootResults(OptimizeResult):
    """What brentq gives with full_output: root, converged, iterations, function_calls, and
    message or flag."""

    _messages: ClassVar = {
        0: "converged",
        -1: "f(a) and f(b) must have different signs",
        -2: "failed to converge within maxiter iterations",
        -3: "the function gave NaN",
    }

    def __missing__(self, name: str) -> Any:
        return super().__missing__("message" if name == "flag" else name)


def _method(operation: str, given: str, known: tuple[str, ...]) -> str:
    for name in known:
        if str(given).lower() == name.lower():
            return name
    raise ValueError(f"{operation}: the method must be {' or '.join(known)}, not {given!r}")


def _report(result: OptimizeResult, value: str) -> None:
    """SciPy's summary. A traced result has no values to print."""
    if not _solvers.is_tracing():
        print(f"{result.message} After {result.nfev} evaluations, {value} is {result[value]:.6g}.")


def _derivative(
    operation: str,
    unknown: Unknown,
    fun: Function,
    jac: Any,
    args: Any,
    finish: Function,
    kwargs: Mapping[str, Any],
) -> tuple[Function, Function | None]:
    """The function, and the derivative that the user gives for it. frit's replaces differences."""
    if jac is True:
        return (lambda *own, **named: inside_trace(fun)(*own, **named)[0]), unknown.function(
            fun, args, lambda pair: finish(pair[1]), **kwargs
        )
    if callable(jac):
        return fun, unknown.function(jac, args, finish, **kwargs)
    if jac not in (None, False, "2-point", "3-point", "cs"):
        raise ValueError(f"{operation}: jac must be a function, True or None, not {jac!r}")
    return fun, None


def _sides(unknown: Unknown, bounds: Any) -> tuple[Any, Any] | None:
    if bounds is None:
        return None
    lower, upper = (bounds.lb, bounds.ub) if hasattr(bounds, "lb") else bounds
    if all(type(side) is float for side in (lower, upper)) and (lower, upper) == (-np.inf, np.inf):
        return None
    return unknown.pack_each(lower), unknown.pack_each(upper)


def minimize(
    fun: Function,
    x0: Any,
    args: Any = (),
    method: str | None = "BFGS",
    jac: Any = None,
    *,
    bounds: Any = None,
    constraints: Any = (),
    tol: float | None = None,
    options: Mapping[str, Any] | None = None,
) -> MinimizeResult:
    """A local minimum of the scalar fun(x, *args), by "BFGS" or "L-BFGS-B".

    `bounds` is a Bounds, or a (min, max) for each element, with None for no limit. Bounds always
    take L-BFGS-B. There are no other `constraints`. The options are disp, gtol, maxiter and, for
    L-BFGS-B, ftol and maxcor. `tol` sets both tolerances.
    """
    if constraints:
        raise ValueError("minimize: takes bounds, but no other constraints")
    unknown = Unknown(x0, 1)
    is_limited = (
        _method("minimize", method or "BFGS", ("BFGS", "L-BFGS-B")) != "BFGS" or bounds is not None
    )
    settings = dict(options or {})
    require_known(
        "minimize",
        settings,
        ("disp", "gtol", "maxiter", "ftol", "maxcor")[: 5 if is_limited else 3],
    )
    if bounds is not None and not hasattr(bounds, "lb"):
        pairs = list(bounds)
        if len(pairs) not in (1, unknown.start.size) or any(len(pair) != 2 for pair in pairs):
            raise ValueError(
                f"minimize: needs a (min, max) for each of {unknown.start.size} elements"
            )
        shape = unknown.start.shape if len(pairs) > 1 else ()
        sides: Any = [
            asarray([limit if pair[i] is None else pair[i] for pair in pairs]).reshape(shape)
            for i, limit in enumerate((-np.inf, np.inf))
        ]
    else:
        sides = _sides(unknown, bounds)
    args = args if isinstance(args, tuple) else (args,)
    fun, gradient = _derivative("minimize", unknown, fun, jac, args, unknown.pack, {})
    fields = _solvers.minimize(
        unknown.function(fun, args),
        unknown.start,
        is_limited,
        bounds=sides,
        jac=gradient,
        **{"gtol": tol, "ftol": tol, **settings},
    )
    result: MinimizeResult = MinimizeResult._of(
        fields | {name: unknown.unpack(fields[name]) for name in ("x", "jac")}
    )
    if settings.get("disp"):
        _report(result, "fun")
    return result


def least_squares(
    fun: Function,
    x0: Any,
    jac: Any = None,
    bounds: Any = (-np.inf, np.inf),
    method: str = "trf",
    ftol: float | None = 1e-8,
    xtol: float | None = 1e-8,
    gtol: float | None = 1e-8,
    x_scale: Any = None,
    *,
    loss: str = "linear",
    f_scale: ArrayLike = 1.0,
    max_nfev: int | None = None,
    verbose: int = 0,
    args: Any = (),
    kwargs: Mapping[str, Any] | None = None,
) -> LeastSquaresResult:
    """The x within the bounds (lower, upper) with the least sum of squares of fun(x, *args).

    The methods "trf", "dogbox" and "lm" all name Levenberg and Marquardt's trust region. x_scale is
    the usual change of each element, or "jac", which makes the units of x and of the residuals
    irrelevant and is the default of "lm". The loss "soft_l1", "huber", "cauchy" or "arctan" gives
    less weight to residuals beyond f_scale.
    """
    if isinstance(jac, tuple):
        jac, args = None, jac
    if _method("least_squares", method, ("trf", "dogbox", "lm")) == "lm" and x_scale is None:
        x_scale = "jac"
    if isinstance(x_scale, str) and x_scale != "jac":
        raise ValueError(f"least_squares: x_scale must be 'jac' or numbers, not {x_scale!r}")
    unknown = Unknown(x0, 1)
    fun, jacobian = _derivative("least_squares", unknown, fun, jac, args, asarray, kwargs or {})
    tolerances = {
        name: 0.0 if value is None else value
        for name, value in {"ftol": ftol, "xtol": xtol, "gtol": gtol}.items()
    }
    fields = _solvers.least_squares(
        unknown.function(fun, args, joined, **(kwargs or {})),
        unknown.start,
        loss,
        bounds=_sides(unknown, bounds),
        jac=jacobian,
        x_scale=x_scale if isinstance(x_scale, str) else unknown.pack_each(x_scale),
        f_scale=f_scale,
        max_nfev=max_nfev,
        **tolerances,
    )
    fields["optimality"] = abs(_core.where(fields["active_mask"] == 0, fields["grad"], 0)).max()
    result: LeastSquaresResult = LeastSquaresResult._of(
        fields | {name: unknown.unpack(fields[name]) for name in ("x", "grad", "active_mask")}
    )
    if verbose:
        _report(result, "cost")
    return result


def _parameter_count(f: Function) -> int:
    parameters = inspect.signature(f).parameters.values()
    count = sum(each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters) - 1
    if count < 1:
        raise ValueError("curve_fit: the function does not name its parameters, so pass p0")
    return count


def _weighting(y: Array, sigma: ArrayLike | None, is_missing: Any) -> Callable[[Array], Array]:
    """What makes the points' errors independent and of size 1. Its argument has a row for each."""
    spread = asarray(1 if sigma is None else sigma)
    if y.ndim == 1 and spread.shape == y.shape * 2:
        is_alone = is_missing | is_missing[:, None]
        factor = linalg.cholesky(_core.where(is_alone, _core.eye(y.size, dtype=bool), spread))
        return lambda rows: linalg.solve_triangular(factor, rows, lower=True)
    if spread.ndim > y.ndim:
        raise ValueError(
            "curve_fit: sigma must be a number, one for each point, or their covariance"
        )
    return lambda rows: (
        rows if sigma is None else rows / _core.where(is_missing, 1, spread).reshape(-1, 1)
    )


def curve_fit(
    f: Function,
    xdata: Any,
    ydata: ArrayLike,
    p0: ArrayLike | None = None,
    sigma: ArrayLike | None = None,
    absolute_sigma: bool = False,
    check_finite: bool | None = None,
    bounds: Any = (-np.inf, np.inf),
    method: str | None = None,
    jac: Any = None,
    *,
    nan_policy: str | None = None,
    maxfev: int | None = None,
    **options: Any,
) -> tuple[Array, Array]:
    """The parameters with which f(xdata, *parameters) best fits ydata, and their covariance.

    `sigma` has each point's standard deviation, or their covariance. The nan_policy "omit" leaves
    out the points with a NaN, and the other options are those of least_squares. A fit that fails
    raises RuntimeError or, in a traced function, gives NaN.
    """
    y, x = asarray(ydata), xdata if isinstance(xdata, dict) else asarray(xdata)
    if nan_policy not in (None, "raise", "omit"):
        raise ValueError(f"curve_fit: nan_policy must be 'raise' or 'omit', not {nan_policy!r}")
    is_missing = _core.zeros(y.shape, bool)
    if nan_policy == "omit":
        is_missing = _core.isnan(y)
        for leaf in map(_core.isnan, _core.tree_leaves(x)):
            is_missing = is_missing | leaf.any(tuple(range(leaf.ndim - y.ndim)))
    weighted = _weighting(y, sigma, is_missing)
    sides = _sides(Unknown(0.0), bounds)
    if p0 is None:
        p0 = _core.ones(_parameter_count(f), np.result_type(y.dtype, np.float32))
        p0 = p0 if sides is None else _core.clip(p0, *sides)

    def counted(values: Any) -> Array:
        rows = asarray(values).reshape(y.size, -1)
        return weighted(
            rows if nan_policy != "omit" else _core.where(is_missing.reshape(-1, 1), 0, rows)
        )

    def residuals(parameters: Array) -> Array:
        model = asarray(inside_trace(f)(x, *parameters))
        if math.prod(np.broadcast_shapes(model.shape, y.shape)) != y.size:
            raise ValueError(
                f"curve_fit: the function gives shape {model.shape}, but ydata has {y.shape}"
            )
        return counted(model - y)

    fit = least_squares(
        residuals,
        asarray(p0),
        (lambda parameters: counted(inside_trace(jac)(x, *parameters))) if callable(jac) else jac,
        sides,
        method or "lm",
        **{"max_nfev": maxfev, "x_scale": "jac", **options},
    )
    if fit.success is False:
        raise RuntimeError(f"curve_fit: Optimal parameters not found. {fit.message}")
    spare = (y.size - fit.x.size - is_missing.sum()).astype(fit.x.dtype)
    inverse = (
        linalg.inv(linalg.qr(fit.jac, "r"), check=False)
        if y.size >= fit.x.size
        else _core.eye(fit.x.size) * np.nan
    )
    covariance = (
        inverse @ inverse.T * (1 if absolute_sigma else 2 * fit.cost / _core.maximum(spare, 0))
    )
    return _core.where(fit.success, fit.x, np.nan), _core.where(
        _core.isnan(covariance) | ~asarray(fit.success), np.inf, covariance
    )


def root(
    fun: Function,
    x0: Any,
    args: Any = (),
    method: str = "hybr",
    jac: Any = None,
    tol: float | None = None,
    *,
    options: Mapping[str, Any] | None = None,
) -> RootResult:
    """An x with fun(x, *args) = 0, which has as many equations as x has elements.

    The methods "hybr" and "lm" both name Newton's method in a trust region. The options are xtol,
    which `tol` also sets, and maxfev.
    """
    _method("root", method, ("hybr", "lm"))
    require_known("root", options or {}, ("xtol", "maxfev"))
    settings = {"xtol": tol, "maxfev": None, **(options or {})}
    unknown = Unknown(x0, 1)
    args = args if isinstance(args, tuple) else (args,)
    fun, jacobian = _derivative("root", unknown, fun, jac, args, asarray, {})
    fields = _solvers.root(
        unknown.function(fun, args, joined),
        unknown.start,
        jac=jacobian,
        xtol=settings["xtol"],
        max_nfev=settings["maxfev"],
    )
    result: RootResult = RootResult._of(fields | {"x": unknown.unpack(fields["x"])})
    return result


def brentq(
    f: Function,
    a: ArrayLike,
    b: ArrayLike,
    args: Any = (),
    xtol: float = 2e-12,
    rtol: float = 0.0,
    maxiter: int = 100,
    full_output: bool = False,
    disp: bool = True,
) -> Any:
    """The x between a and b at which f(x, *args) changes its sign, by Brent's method.

    A failure raises as in SciPy. In a traced function, or without `disp`, it gives NaN instead.
    """
    function = Unknown(a).function(f, args if isinstance(args, tuple) else (args,))
    x, status, steps = _solvers.brentq(function, a, b, xtol, rtol, maxiter)
    details = RootResults._of(
        {
            "root": x,
            "status": status,
            "converged": status == 0,
            "iterations": steps,
            "function_calls": steps + 2,
        }
    )
    if details.converged is False and disp:
        raise (RuntimeError if details.status == -2 else ValueError)(f"brentq: {details.message}")
    return (x, details) if full_output else x


class Optimizer(NamedTuple):
    """A gradient method on trees, as in Optax.

    `state = init(parameters)` starts it, and `changes, state = update(gradients, state)` takes a
    step. apply_updates adds the changes to the parameters.
    """

    init: Callable[[Any], Any]
    update: Callable[..., tuple[Any, Any]]


def _optimizer(learning_rate: Any, moment_count: int, step: Function) -> Optimizer:
    def init(parameters: Any) -> Any:
        def zeros(leaf: Any) -> Array:
            dtype = asarray(leaf).dtype
            return _core.zeros_like(
                leaf, np.float32 if moment_count > 1 and dtype.itemsize == 2 else dtype
            )

        return _core.zeros((), np.int64), *(
            tree_map(zeros, parameters) for _ in range(moment_count)
        )

    def update(gradients: Any, state: Any, params: Any = None) -> tuple[Any, Any]:
        count, *moments = state
        rate = inside_trace(learning_rate)(count) if callable(learning_rate) else learning_rate
        found: list[Any] = []
        tree_map(lambda *leaves: found.append(step(leaves, count + 1, rate)), gradients, *moments)

        def part(position: int) -> Any:
            rest = iter(found)
            return tree_map(lambda _: next(rest)[position], gradients)

        return part(0), (count + 1, *(part(i + 1) for i in range(moment_count)))

    return Optimizer(init, update)


def sgd(learning_rate: Any, momentum: float | None = 0, nesterov: bool = False) -> Optimizer:
    """Gradient descent. The learning rate may be a function of the number of steps taken."""
    return _optimizer(
        learning_rate,
        1,
        lambda leaves, _, rate: _solvers.sgd(
            (*leaves, rate, 0 if momentum is None else momentum), nesterov
        ),
    )


def adam(learning_rate: Any, b1: float = 0.9, b2: float = 0.999, eps: float = 1e-8) -> Optimizer:
    """Kingma and Ba's method. The learning rate may be a function of the number of steps taken."""
    return _optimizer(
        learning_rate,
        2,
        lambda leaves, count, rate: _solvers.adam((*leaves, count, rate, b1, b2, eps)),
    )


def apply_updates(params: Any, updates: Any) -> Any:
    """The tree of parameters, with an optimizer's changes added."""
    return tree_map(_core.add, params, updates)
