"""What the functions that transformations return have in common."""

import functools
import operator
import sys
import traceback
import types
from collections.abc import Callable, Iterable
from typing import Any

from frit import _pickle

Function = Callable[..., Any]


class Wrapper:
    """Looks like the function that it wraps, binds as a method, and pickles."""

    __wrapped__: Function
    _recipe: tuple[Function, tuple[Any, ...]]

    def _wrap(self, maker: Function, function: Function, *options: Any) -> None:
        """`maker(function, *options)` must make an equal wrapper."""
        if not callable(function):
            raise TypeError(f"{maker.__name__}: expected a function, not {function!r}")
        functools.update_wrapper(self, function, updated=())  # type: ignore[arg-type]
        self._recipe = maker, (function, *options)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)  # type: ignore[arg-type]

    def __repr__(self) -> str:
        name = getattr(self.__wrapped__, "__qualname__", None)
        is_plain = name is not None and not isinstance(self.__wrapped__, Wrapper)
        return f"{self._recipe[0].__name__}({name if is_plain else repr(self.__wrapped__)})"

    def __reduce__(self) -> str | tuple[Any, ...]:
        # A decorated function has taken the name of the one inside it, which pickle cannot find.
        name: str = getattr(self, "__qualname__", "")
        found: object = sys.modules.get(self.__module__)
        for part in name.split("."):
            found = getattr(found, part, None)
        if found is self and not (self.__module__ == "__main__" and _is_cloudpickle_at_work()):
            return name
        return _pickle.stored("function", *self._recipe)


def _is_cloudpickle_at_work() -> bool:
    """Dask, Ray and joblib use it to send a script's functions to processes that lack the script.

    It has no hook by which an object could tell it from `pickle`, which cannot send code.
    """
    modules = (
        frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe())
    )
    return any("cloudpickle" in module.split(".") for module in modules)


class Transformed(Wrapper):
    """A transformed function. Calling it calls `call`."""

    def __init__(self, call: Function, maker: Function, function: Function, *options: Any) -> None:
        self._wrap(maker, function, *options)
        self._call = call

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call(args, kwargs)


def inside_trace(function: Function) -> Function:
    """With its control flow rewritten, unless all the values that it will see can be read."""
    if "frit._control.entry" not in sys.modules:
        return function
    # Another thread may be in the middle of importing it, and this waits for that.
    import frit._control.entry as entry

    return function if entry.local.attempt is None else entry.Entry(function)


def as_positions(name: str, numbers: int | Iterable[int]) -> tuple[int, ...]:
    try:
        if isinstance(numbers, Iterable):
            return tuple(map(operator.index, numbers))
        return (operator.index(numbers),)
    except TypeError:
        raise TypeError(f"{name} must be an int or a sequence of ints, not {numbers!r}") from None
