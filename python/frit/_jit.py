"""jit, and the tools that look at a function."""

import functools
import inspect
import types
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, overload

from frit import _core
from frit._outside import RetraceWarning
from frit._wrapping import Function, Wrapper, as_positions

if TYPE_CHECKING:
    from frit._lengths.arguments import AnyLength

__all__ = ["Jitted", "RetraceWarning", "explain", "jit", "timeit"]


class Jitted(_core._Dispatcher, Wrapper):
    """A function that runs as one compiled program. `jit` makes one."""

    if TYPE_CHECKING:

        def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...

    def _for_any_length(self) -> "AnyLength":
        from frit._lengths import arguments

        function, positions, names, device, fast_math = self._recipe[1]
        positions, names = _static_arguments(function, positions, names)

        def make() -> Any:
            statics = positions, names | {arguments.LAYOUT}
            return _core._Dispatcher(arguments.padded(function), *statics, "", False)

        return arguments.AnyLength(make, is_refused=device is not None or bool(fast_math))


def _static_arguments(
    function: Function, positions: tuple[int, ...], names: tuple[str, ...]
) -> tuple[tuple[int, ...], frozenset[str]]:
    """A static parameter is static whether it is passed by position or by name."""
    if not positions and not names:
        return (), frozenset()
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        return positions, frozenset(names)
    kinds = {parameter.kind for parameter in parameters.values()}
    ordered = [p.name for p in parameters.values() if p.kind <= p.POSITIONAL_OR_KEYWORD]
    if inspect.Parameter.VAR_KEYWORD not in kinds:
        for name in set(names) - set(parameters):
            raise ValueError(f"jit: static_argnames has {name!r}, which is not a parameter")
    if inspect.Parameter.VAR_POSITIONAL not in kinds:
        if any(not -len(ordered) <= position < len(ordered) for position in positions):
            raise ValueError(
                f"jit: static_argnums is {positions}, but the function has "
                f"{len(ordered)} positional parameters"
            )
        positions = tuple(position % len(ordered) for position in positions)
    both = {i: name for i, name in enumerate(ordered) if i in positions or name in names}
    return (*positions, *both), frozenset((*names, *both.values()))


@overload
def jit(
    f: Function,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    device: Any = None,
    fast_math: bool = False,
) -> Jitted: ...
@overload
def jit(
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    device: Any = None,
    fast_math: bool = False,
) -> Callable[[Function], Jitted]: ...
def jit(
    f: Function | None = None,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    device: Any = None,
    fast_math: bool = False,
) -> Any:
    """Compile `f`, which is traced for the structure, shapes and dtypes of its arguments.

    Arrays, floats and ints are traced. The static arguments, bools, strings and other hashable
    objects are not: each new value traces `f` again, as does a number that Python needs, such as a
    size. What `f` reads from outside is checked at each call, and its updates of the arguments
    reach the caller. It runs where its arguments are, or on `device`, or with "auto" wherever it is
    measured to be fastest. `fast_math` allows reassociation and fused multiply-adds. Without `f`,
    this returns a decorator.
    """
    positions = as_positions("jit: static_argnums", static_argnums)
    names = (static_argnames,) if isinstance(static_argnames, str) else tuple(static_argnames)
    if device is not None and device != "auto":
        device = str(_core.device(device))
    if f is None:
        return lambda function: jit(function, positions, names, device, fast_math)
    statics = _static_arguments(f, positions, names) if callable(f) else ((), frozenset[str]())
    jitted = Jitted(f, *statics, device or "", bool(fast_math))
    jitted._wrap(jit, f, positions, names, device, fast_math)
    return jitted


def explain(f: Function, /, *args: Any, **kwargs: Any) -> _core.Report:
    """What the compiler makes of `f` on such arguments: kernels, loop forms and code.

    `f` is traced, and nothing runs, unless `device="auto"` has yet to measure it.
    """
    if isinstance(f, types.MethodType) and isinstance(f.__func__, Jitted):
        return f.__func__._explain((f.__self__, *args), kwargs)
    return (f if isinstance(f, Jitted) else jit(f))._explain(args, kwargs)


def timeit(f: Function, /, *args: Any, **kwargs: Any) -> _core.Timing:
    """Time `f(*args, **kwargs)`, with its results and its updates of the arguments computed."""
    _core.eval(args, kwargs)
    call = functools.partial(f, *args, **kwargs)
    return _core._timeit(lambda: _core.eval(call(), args, kwargs))
