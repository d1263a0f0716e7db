"""Calls of frit's functions on arrays with labels, masks or units.

Where NumPy's namesake keeps that meaning, it gets the call. Otherwise frit takes the elements by
position, so labels must agree, and masks and units are refused.
"""

import functools
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import numpy as np

from frit import _core, _foreign, _labels, _parameters
from frit._core import Array, asarray, ufunc
from frit._dispatch import on_host

# Besides ufuncs, NumPy passes these to a method of their first argument.
_METHODS = {
    *("all", "any", "argmax", "argmin", "clip", "cumprod", "cumsum", "max", "mean", "min"),
    *("prod", "round", "std", "sum", "var"),
}
# These keep labels and masks too, and the next ones only masks.
_REARRANGING = {"flip", "imag", "real", "repeat", "squeeze", "swapaxes", "take", "transpose"}
_KEEPING_MASKS = {
    *("argsort", "diagonal", "diff", "empty_like", "full_like", "ones_like", "ravel", "reshape"),
    *("sort", "zeros_like"),
}
# The methods of pandas and xarray refuse these.
_REFUSED_BY_METHODS = {"correction", "dtype", "initial", "keepdims", "mean", "mode", "out", "where"}
# These pair no element of one argument with the one at the same position in another.
_UNPAIRED = {
    *("convolve", "correlate", "digitize", "insert", "intersect1d", "isin", "ix_", "kron"),
    *("meshgrid", "outer", "polyval", "savez", "savez_compressed", "searchsorted", "setdiff1d"),
    *("block", "setxor1d", "take", "union1d"),
}
# They are asked for the elements alone, or for none.
_NOT_WRAPPED = {"array", "asarray", "asanyarray", "finfo", "from_dlpack", "iinfo", "isscalar"}
_COPIED = [name for name in functools.WRAPPER_ASSIGNMENTS if name not in ("__doc__", "__module__")]


def wrap_namesakes(module: ModuleType) -> None:
    """Makes the module's namesakes of NumPy's functions consult `hand_over`, as ufuncs do."""
    source = _numpys(module.__name__)
    namesakes = {name: vars(source).get(name) for name in source.__all__}
    wrapped: dict[Any, Any] = {}
    for name, own in list(vars(module).items()):
        namesake = namesakes.get(name)
        if not callable(namesake) or own is namesake or name in _NOT_WRAPPED:
            continue
        if not isinstance(own, type | ufunc) and getattr(own, "__wrapped__", None) is not namesake:
            if own not in wrapped:
                wrapped[own] = wrap(own, module)
            setattr(module, name, wrapped[own])


def wrap(own: Any, module: ModuleType) -> Any:
    function = functools.update_wrapper(vars(_core)["_function"](own), own, _COPIED, updated=())
    function.__module__ = module.__name__
    return function


def _numpys(module: str) -> ModuleType:
    return np.linalg if module == "frit.linalg" else np


def _operands(arguments: tuple[Any, ...], options: dict[str, Any]) -> Iterator[Any]:
    for value in (*arguments, *options.values()):
        yield from value if isinstance(value, list | tuple) else (value,)


def hand_over(own: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """The result that keeps the arguments' meaning, or NotImplemented if frit is to go on."""
    operands = list(_operands(arguments, options))
    if varying := [x for x in operands if hasattr(type(x), "_frit_function")]:
        return varying[0]._frit_function(own.__name__, arguments, options)
    is_traced = any(x._is_abstract or x._is_followed for x in operands if isinstance(x, Array))
    namesake = getattr(_numpys(own.__module__), own.__name__, None)
    if namesake is np.clip and len(arguments) == 2 and not options:
        arguments = (*arguments, None)
    if not is_traced and namesake is not None and _keeps_meaning(namesake, arguments, options):
        result = on_host(namesake, arguments, options)
        is_number = isinstance(result, np.generic) and _parameters.is_array(result)
        return asarray(result)[()] if is_number else result
    labelled = next(filter(_labels.is_labelled, arguments), None)
    if (
        not is_traced
        and isinstance(own, ufunc)
        and namesake is None
        and labelled is not None
        and not options
    ):
        on_labelled = functools.partial(labelled.__array_ufunc__, _as_numpys(own), "__call__")
        if (result := on_host(on_labelled, arguments, {})) is not NotImplemented:
            return result
    _labels.require_same_labels(own.__name__, _paired(own.__name__, arguments, options))
    return NotImplemented


def check_borrowed_call(
    name: str, arguments: tuple[Any, ...], options: dict[str, Any], result: Any
) -> None:
    """Most of NumPy's functions drop masks and labels in silence."""
    results = result if isinstance(result, tuple) else (result,)
    if any(isinstance(each, Array | np.inexact) for each in results):
        for operand in filter(_foreign.has_hidden_elements, _operands(arguments, options)):
            _foreign.require_only_elements(operand)
        _labels.require_same_labels(name, _paired(name, arguments, options))


def _keeps_meaning(namesake: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> bool:
    if not isinstance(namesake, np.ufunc) and not _parameters.fits(namesake, arguments, options):
        return False
    operands = _operands(arguments, options)
    if any(isinstance(x, np.matrix) or _foreign.unit_of(x) is not None for x in operands):
        return True
    if isinstance(namesake, np.ufunc):
        out = options.get("out")
        subjects = [*arguments, *(out if isinstance(out, tuple) else (out,))]
        is_labelled = out is None and any(map(_labels.is_labelled, arguments))
        has_mask = any(map(_foreign.has_hidden_elements, subjects))
        return namesake.signature is None and (is_labelled or has_mask)
    name, subject = namesake.__name__, arguments[0] if arguments else options.get("a")
    is_kept = name in _METHODS or name in _REARRANGING
    if _foreign.has_hidden_elements(subject):
        return is_kept or name in _KEEPING_MASKS
    is_simple = len(arguments) <= (3 if name in ("clip", "swapaxes") else 2)
    is_simple = is_simple and options.keys().isdisjoint(_REFUSED_BY_METHODS)
    return is_kept and is_simple and _labels.is_labelled(subject)


def _as_numpys(own: Any) -> Callable[..., Any]:
    """One of frit's ufuncs that NumPy lacks, as pandas and xarray expect a ufunc to be."""

    def call(*operands: Any) -> Any:
        return np.array(own(*(x if np.isscalar(x) else np.asarray(x) for x in operands)))

    vars(call).update(nin=own.nin, nout=1, signature=None)
    call.__name__ = own.__name__
    return call


def _paired(name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> list[Any]:
    """The labelled arguments, reduced to the axes along which their elements are paired."""
    if name in _UNPAIRED:
        return []
    if name == "interp":
        arguments = arguments[1:]
    labelled = list(filter(_labels.is_labelled, _operands(arguments, options)))
    if name in ("concatenate", "append"):
        place, default = (1, 0) if name == "concatenate" else (2, None)
        axis = arguments[place] if len(arguments) > place else options.get("axis", default)
        return [] if axis is None else [_labels.without_positions(x, axis) for x in labelled]
    if name == "hstack":
        return [_labels.without_positions(x, min(x.ndim - 1, 1)) for x in labelled if x.ndim]
    if name == "vstack":
        return [_labels.without_positions(x, 0) if x.ndim > 1 else x for x in labelled]
    return labelled
