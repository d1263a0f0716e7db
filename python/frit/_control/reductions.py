"""The built-in `sum`, `min`, `max`, `any` and `all`, which go over their items as a `for` does."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

from frit._control import numbers
from frit._control.attempts import RunTimeLength, is_traced
from frit._control.branches import pick
from frit._control.loops import For
from frit._control.rewriting import Site
from frit._control.steps import Steps, steps_of

Function = Callable[..., Any]
_FUNCTIONS: tuple[Function, ...] = all, any, max, min, sum
_OVER_AN_ARRAY = Site("for", "a built-in function", 0)


def reduce(
    site: Site, function: Function, iterable: Any, term: Function, keeps: Function | None = None
) -> Any:
    """`function(term(item) for item in iterable if keeps(item))`."""
    steps, is_extreme = steps_of(iterable), function is max or function is min
    if not any(function is each for each in _FUNCTIONS):
        return function(term(item) for item in iterable if keeps is None or keeps(item))
    if is_extreme and (steps is None or keeps is not None):
        return numbers.fold(function, (term(x) for x in iterable if keeps is None or keeps(x)))
    is_test = function is any or function is all
    total: Any = function is all if is_test else 0
    is_decided: Any = False
    if is_extreme and steps is not None:
        numbers.require_items(function.__name__, steps.count)
        total = term(steps.item(steps.lower))
        steps = Steps(steps.lower + 1, steps.upper, steps.item)

    neutral = total

    def step(item: Any) -> None:
        nonlocal total, is_decided

        def own() -> Any:
            return numbers.truth(term(item)) if is_test else term(item)

        value = own() if keeps is None else pick(site, keeps(item), own, lambda: neutral)
        if is_test:
            total = value
            is_decided = total if function is any else numbers.none_of(total)
        elif function is sum:
            total = total + value
        else:
            total = numbers.fold(function, (total, value))

    statement = For(_with_total(site, is_test), step, term, *filter(None, [keeps]))
    statement.unroll(iterable) if steps is None else statement.run(steps)
    return total


@functools.lru_cache(maxsize=256)
def _with_total(site: Site, is_test: bool) -> Site:
    live, stops = frozenset(["total"]), ("is_decided",) if is_test else ()
    names = live | {"is_decided"}
    return dataclasses.replace(site, assigned=names, rebound=names, live=live, stops=stops)


def _call(function: Function, /, *arguments: Any, **options: Any) -> Any:
    has_several = len(arguments) > 1 and (function is max or function is min)
    if options or not (has_several or len(arguments) == 1):
        return function(*arguments, **options)
    items: Any = arguments if has_several else arguments[0]
    if (is_traced(items) or isinstance(items, RunTimeLength)) and items.shape:
        return reduce(_OVER_AN_ARRAY, function, items, lambda item: item)
    return numbers.fold(function, items)


def replacements() -> Iterator[tuple[Function, Function]]:
    return ((function, functools.partial(_call, function)) for function in _FUNCTIONS)
