"""NumPy's ways of applying a Python function to the elements of arrays."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from frit import _core
from frit._core import Array, asarray
from frit._dispatch import on_host
from frit._vmap import vmap

__all__ = ["piecewise", "vectorize"]


def _is_traced(value: Any) -> bool:
    return isinstance(value, Array) and (value._is_abstract or value._is_followed)


def _rewritten(function: Any) -> Any:
    # Programs that trace nothing should not pay for the import.
    from frit._control.calls import rewritten_function

    return rewritten_function(function)


class vectorize(np.vectorize):
    """A function of numbers, or of the core axes in a `signature`, applied across arrays.

    Traced arguments are mapped with `vmap`. Otherwise Python calls the function for each element.
    """

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.pyfunc is getattr(np, "_NoValue", None):
            return super().__call__(*args, **kwargs)
        given: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}
        if not any(map(_is_traced, given.values())):
            return on_host(super().__call__, args, kwargs)
        names = [name for name in given if name not in (self.excluded or ())]
        arrays = [asarray(given[name]) for name in names]
        cores = [
            x.shape[x.ndim - rank :] for x, rank in zip(arrays, self._ranks(arrays), strict=True)
        ]
        outer = [x.shape[: x.ndim - len(core)] for x, core in zip(arrays, cores, strict=True)]
        batch = np.broadcast_shapes(*outer)

        def for_member(*members: Array) -> Any:
            own = given | dict(zip(names, members, strict=True))
            return _rewritten(self.pyfunc)(
                *(own[i] for i in range(len(args))), **{k: own[k] for k in kwargs}
            )

        rows = (
            _core.broadcast_to(x, batch + core).reshape(math.prod(batch), *core)
            for x, core in zip(arrays, cores, strict=True)
        )
        found = vmap(for_member)(*rows)
        results = [x.reshape(batch + x.shape[1:]) for x in _core.tree_leaves(found)]
        if self.otypes is not None:
            results = [x.astype(dtype) for x, dtype in zip(results, self.otypes, strict=True)]
        return tuple(results) if isinstance(found, tuple) else results[0]

    def _ranks(self, arrays: list[Array]) -> list[int]:
        if self.signature is None:
            return [0] * len(arrays)
        groups = re.findall(r"\((.*?)\)", self.signature.partition("->")[0])
        axes = [re.findall(r"\w+", group) for group in groups]
        lengths: dict[str, int] = {}
        if len(axes) != len(arrays) or not all(
            len(names) <= x.ndim
            and all(
                lengths.setdefault(k, n) == n
                for k, n in zip(names[::-1], x.shape[::-1], strict=False)
            )
            for names, x in zip(axes, arrays, strict=True)
        ):
            shapes = [x.shape for x in arrays]
            raise ValueError(
                f"vectorize: shapes {shapes} do not fit the signature {self.signature}"
            )
        return list(map(len, axes))


def piecewise(
    x: ArrayLike, condlist: Any, funclist: Sequence[Callable[..., Any] | Any], *args: Any, **kw: Any
) -> Array:
    """Each function, or number, where its condition holds. One more is for all the other places."""
    values = asarray(x)
    masks = asarray(condlist, bool)
    if masks.ndim <= values.ndim and not isinstance(condlist, list | tuple):
        masks = masks[None]
    conditions = list(masks[None] if masks.ndim == 1 and values.ndim else masks)
    if len(funclist) == len(conditions) + 1:
        conditions.append(~_core.any(_core.stack(conditions), 0))
    if len(funclist) != len(conditions):
        count = len(conditions)
        raise ValueError(
            f"with {count} condition(s), either {count} or {count + 1} functions are expected"
        )
    result = _core.zeros_like(values)
    for condition, piece in zip(conditions, funclist, strict=True):
        if not callable(piece):
            result[condition] = piece
        elif condition._is_abstract:
            result[condition] = _rewritten(piece)(values[condition], *args, **kw)
        elif condition.any():
            result[condition] = piece(values[condition], *args, **kw)
    return result
