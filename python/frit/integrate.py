"""Differential equations and integrals, as in scipy.integrate. A state may be an array or a
tree."""

import dataclasses
import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from frit import _core
from frit._core import Array, TracerError, _solvers, asarray, tree_leaves, tree_map
from frit._solving import OptimizeResult, Unknown, require_known
from frit._wrapping import inside_trace
from frit.sparse import issparse

__all__ = [
    "Ends",
    "IntegrationWarning",
    "OdeResult",
    "OdeSolution",
    "SdeResult",
    "quad",
    "solve_ivp",
    "solve_sde",
]

Function = Callable[..., Any]

_OPTIONS = (
    "first_step",
    "max_step",
    "jac",
    "max_steps",
    "max_events",
    "vectorized",
    "dense_output",
)
_TOO_MANY_EVENTS, _TERMINATED = 3, 4
# Outside a trace, the room for events grows by this factor until they all fit.
_EVENT_GROWTH = 8
# Chebyshev's points in a step, from -1 to 1. They fix DOP853's interpolant, which has degree 7.
_NODES = -np.cos(np.pi * (np.arange(8) + 0.5) / 8)


class IntegrationWarning(UserWarning):
    """quad could not meet its tolerance."""


class OdeResult(OptimizeResult):
    """Has t, y, sol, t_events, y_events, status, success, message, nfev, njev and nlu."""

    _code: ClassVar = "reason"
    _messages: ClassVar = {
        0: "The solver reached the end of the span.",
        1: "The step became too small to change the time. The solution may have a "
        "singularity, or a NaN.",
        2: "The solver took max_steps steps. If the system is stiff, try the method Radau.",
        _TOO_MANY_EVENTS: "An event happened more than max_events times.",
        _TERMINATED: "A terminal event happened.",
    }


class SdeResult(OptimizeResult):
    """Has t, y, status, success, message and nfev."""

    _messages: ClassVar = {
        0: "The solver reached the end of the span.",
        -1: "The path is not finite.",
    }


@dataclasses.dataclass(frozen=True, eq=False)
class Ends:
    """A traced solution without t_eval. Its number of steps is not known, so time takes only the
    indices 0 and -1, as in `solution.y[:, -1]`."""

    values: Array

    def __getitem__(self, key: Any) -> Any:
        keys = key if isinstance(key, tuple) else (key,)
        is_whole = (
            any(each is ... for each in keys)
            or sum(each is not None for each in keys) >= self.values.ndim
        )
        if not is_whole or keys[-1] is ...:
            return Ends(self.values[key])
        if type(keys[-1]) is not int or keys[-1] not in (0, -1):
            self._refuse()
        return self.values[key]

    def __iter__(self) -> Iterator["Ends"]:
        return map(Ends, self.values) if self.values.ndim > 1 else self._refuse()

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TracerError(
            "a traced solution has a number of steps that is not known, so only its first and last "
            "times can be read, as in y[..., -1]. Pass t_eval for the times that you need"
        )

    __array__ = __len__ = __add__ = __sub__ = __mul__ = __pow__ = _refuse

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("dtype", "values") or not hasattr(Array, name):
            raise AttributeError(name)
        self._refuse()


@dataclasses.dataclass(frozen=True, eq=False)
class OdeSolution:
    """A solution as a function of time: one polynomial between each two times of `ts`."""

    ts: Array
    _samples: Any

    @property
    def t_min(self) -> Array:
        """The earliest time."""
        return self.ts.min()

    @property
    def t_max(self) -> Array:
        """The latest time."""
        return self.ts.max()

    def __call__(self, t: ArrayLike) -> Any:
        """The state at the times t, whose axes come last. The end pieces go on beyond the span."""
        times = asarray(t, self.ts.dtype)
        way = _core.where(self.ts[-1] < self.ts[0], -1, 1)
        step = _core.searchsorted(way * self.ts[1:-1], way * times)
        start, length = self.ts[step], self.ts[step + 1] - self.ts[step]
        place = _core.where(length == 0, 0, 2 * (times - start) / length - 1)
        weights = _core.stack(
            [
                math.prod((place - other) / (own - other) for other in _NODES if other != own)
                for own in _NODES
            ],
            -1,
        ).astype(times.dtype)
        return tree_map(lambda y: (y[..., step, :] * weights).sum(-1), self._samples)


def _dense(solve: Function, steps: Array, state: Unknown) -> OdeSolution:
    """Samples each step's polynomial in a second solve, which takes the same steps."""
    ts = steps if len(steps) > 1 else _core.repeat(steps, 2)
    shares = asarray((_NODES + 1) / 2, ts.dtype)
    times = (ts[:-1, None] + _core.diff(ts)[:, None] * shares).reshape(-1)
    count = len(times)
    # Few lengths make few programs.
    samples = solve(_core.pad(times, (0, 2 ** count.bit_length() - count), "edge"))["y"]
    return OdeSolution(
        ts, state.unpack(samples[..., :count].reshape(*samples.shape[:-1], -1, len(_NODES)))
    )


def _span(operation: str, t_span: Any) -> tuple[Any, Any]:
    if len(t_span) != 2:
        raise ValueError(f"{operation}: t_span must have two times, not {len(t_span)}")
    return t_span[0], t_span[1]


def _with_trees(fields: dict[str, Any], state: Unknown, has_times: bool) -> dict[str, Any]:
    found = {"t": fields["t"], "y": state.unpack(fields["y"])}
    return fields | (found if has_times else tree_map(Ends, found))


def _on_one_column(fun: Function) -> Function:
    return lambda t, y, *args: asarray(inside_trace(fun)(t, y[:, None], *args)).reshape(-1)


def _as_matrix(jacobian: Any) -> Array:
    return asarray(jacobian.toarray() if issparse(jacobian) else jacobian)


def solve_ivp(
    fun: Function,
    t_span: Any,
    y0: Any,
    method: str = "RK45",
    t_eval: ArrayLike | None = None,
    events: Any = None,
    args: Any = (),
    rtol: Any = 1e-3,
    atol: Any = 1e-6,
    **options: Any,
) -> OdeResult:
    """Solve dy/dt = fun(t, y, *args) over t_span, by "RK45", "DOP853" or, if it is stiff, "Radau".

    Time is the last axis of the result's y. An event is a function of (t, y, *args) that crosses
    zero, with the attributes `terminal` and `direction` as in SciPy. The options are first_step,
    max_step, jac, max_steps, max_events, vectorized and dense_output. In a traced function the
    shapes are fixed: NaN stands for the times and events that did not come, and without t_eval the
    result has only its two Ends.
    """
    require_known("solve_ivp", options, _OPTIONS)
    is_traced, is_dense = _solvers.is_tracing(), options.pop("dense_output", False)
    if is_dense and is_traced:
        raise TracerError(
            "solve_ivp: a traced solution has no dense_output. Pass the times that you need "
            "as t_eval"
        )
    if options.pop("vectorized", False):
        fun = _on_one_column(fun)
    state = Unknown(y0)
    listed = [] if events is None else [events] if callable(events) else list(events)
    watched = [
        (
            state.function(each, args),
            int(getattr(each, "terminal", 0) or 0),
            int(np.sign(getattr(each, "direction", 0))),
        )
        for each in listed
    ]
    if (jac := options.get("jac")) is not None:
        options["jac"] = state.function(jac if callable(jac) else lambda *_: jac, args, _as_matrix)

    def solve(times: ArrayLike | None) -> dict[str, Any]:
        return _solvers.solve_ivp(
            state.function(fun, args, state.pack),
            *_span("solve_ivp", t_span),
            state.start,
            getattr(method, "__name__", method),
            watched,
            not is_traced and times is None,
            t_eval=times,
            rtol=state.pack_each(rtol),
            atol=state.pack_each(atol),
            **options,
        )

    grows = not is_traced and "max_events" not in options
    fields = solve(t_eval)
    while grows and fields["failure"] == _TOO_MANY_EVENTS:
        options["max_events"] = _EVENT_GROWTH * max(map(len, fields["t_events"]))
        fields = solve(t_eval)
    fields["sol"] = (
        _dense(solve, (fields if t_eval is None else solve(None))["t"], state) if is_dense else None
    )
    fields["reason"] = _core.where(fields["status"] == 1, _TERMINATED, fields.pop("failure"))
    last = fields.pop("last_t")
    if not is_traced:
        _trim(fields, last, t_span[1] < t_span[0])
    fields["t_events"] = None if events is None else list(fields["t_events"])
    fields["y_events"] = (
        None if events is None else [state.unpack(y, 1) for y in fields["y_events"]]
    )
    result: OdeResult = OdeResult._of(
        _with_trees(fields, state, t_eval is not None or not is_traced)
    )
    return result


def _trim(fields: dict[str, Any], last: Array, goes_back: bool) -> None:
    """Drops the times and the events that did not come."""
    _core.eval(fields, last)
    reached = int((fields["t"] >= last if goes_back else fields["t"] <= last).sum())
    fields["t"], fields["y"] = fields["t"][:reached], fields["y"][..., :reached]
    counts = [int((times == times).sum()) for times in fields["t_events"]]
    for name in "t_events", "y_events":
        fields[name] = [each[:count] for each, count in zip(fields[name], counts, strict=True)]


def solve_sde(
    drift: Function,
    diffusion: Function,
    t_span: Any,
    y0: Any,
    *,
    key: Any,
    dt: Any,
    t_eval: ArrayLike | None = None,
    args: Any = (),
) -> SdeResult:
    """One path of Itô's dy = drift(t, y, *args) dt + diffusion(t, y, *args) dW, by Euler and
    Maruyama.

    The diffusion is a number or is like y, for an independent noise on each element, or has one
    more axis for the noises that it mixes. Steps end at the multiples of dt and at the times of
    t_eval. For many paths, use vmap over keys. In a traced function without t_eval, the result has
    only its two Ends.
    """
    state = Unknown(y0)
    t0, t1 = _span("solve_sde", t_span)
    has_times = t_eval is not None or not _solvers.is_tracing()
    if t_eval is None and has_times and dt > 0 and t0 < t1 < math.inf:
        count = math.ceil(float((t1 - t0) / dt) * (1 - 1e-12))
        dtype = np.result_type(state.start.dtype, np.float32)
        t_eval = _core.append(
            asarray(t0, dtype) + _core.arange(count, dtype=dtype) * asarray(dt, dtype),
            asarray(t1, dtype),
        )

    def pack(value: Any) -> Any:
        return (
            value
            if len(tree_leaves(value)) == 1 and not isinstance(value, dict | list | tuple)
            else state.pack(value)
        )

    fields = _solvers.solve_sde(
        state.function(drift, args, pack),
        state.function(diffusion, args, pack),
        t0,
        t1,
        state.start,
        key,
        dt,
        t_eval=t_eval,
    )
    fields["status"] = _core.where(fields["success"], 0, -1)
    result: SdeResult = SdeResult._of(_with_trees(fields, state, has_times))
    return result


def quad(
    f: Function,
    a: ArrayLike,
    b: ArrayLike,
    args: Any = (),
    *,
    epsabs: float = 1.49e-8,
    epsrel: float = 1.49e-8,
    limit: int = 200,
    points: Any = None,
    complex_func: bool = False,
) -> tuple[Array, Array]:
    """The integral of f(x, *args) from a to b, which may be infinite, and an estimate of its error.

    f takes a number, and may give an array, real or complex. `points` are the places of its jumps,
    peaks and singularities. If `limit` intervals do not meet the tolerance, the integral is NaN.
    """
    function = Unknown(a).function(f, args if isinstance(args, tuple) else (args,))
    inner: Any = (
        []
        if points is None
        else _core.sort(_core.clip(points, _core.minimum(a, b), _core.maximum(a, b)))
    )
    edges = [
        a,
        *(inner if points is None else _core.where(_core.less(b, a), inner[::-1], inner)),
        b,
    ]
    parts = [
        _solvers.quad(function, edges[i], edges[i + 1], epsabs / len(edges[1:]), epsrel, limit)
        for i in range(len(edges) - 1)
    ]
    value, error = (sum(each[1:], each[0]) for each in zip(*parts, strict=True))
    if not _solvers.is_tracing() and _core.isnan(_core.eval(value, error)[0]).any():
        warnings.warn(
            f"quad: the integral is NaN, since {limit} intervals left an error of "
            f"{float(error):.2g}. It may "
            "diverge. Otherwise raise limit, or name its singularities in points",
            IntegrationWarning,
            stacklevel=2,
        )
    return value, error
