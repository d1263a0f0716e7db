"""Running Python from inside a traced function."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from frit import _core, _parameters
from frit._core import Array, asarray, tree_leaves, tree_map

__all__ = ["ShapeDtypeStruct", "debug_print", "pure_callback"]


class ShapeDtypeStruct:
    """Stands for an array of which only the shape and the dtype matter, as in pure_callback."""

    def __init__(self, shape: Any, dtype: Any) -> None:
        self.shape, self.dtype = tuple(shape), np.dtype(dtype)

    def __repr__(self) -> str:
        return f"ShapeDtypeStruct({self.shape}, {self.dtype})"


@dataclasses.dataclass
class _Arguments:
    """A tree, without its arrays. It must not keep the traced graph alive."""

    skeleton: Any

    @classmethod
    def of(cls, tree: Any) -> tuple["_Arguments", list[Any]]:
        def is_array(leaf: Any) -> bool:
            return not isinstance(leaf, type | range) and _parameters.is_array(leaf)

        skeleton = tree_map(lambda leaf: cls if is_array(leaf) else leaf, tree)
        return cls(skeleton), list(filter(is_array, tree_leaves(tree)))

    def around(self, arrays: tuple[Array, ...], convert: Callable[[Array], Any]) -> Any:
        rest = iter(arrays)
        return tree_map(lambda x: convert(next(rest)) if x is _Arguments else x, self.skeleton)


def pure_callback(
    f: Callable[..., Any], like: Any, *args: Any, vmap_method: str | None = None, **kwargs: Any
) -> Any:
    """f(*args, **kwargs) on NumPy arrays, when the compiled code gets there.

    `like` is a tree of arrays, or of anything with a shape and a dtype, that matches the result.
    `f` must have no effect: it runs only if its result is needed, and may run again. Under vmap it
    runs for each member, whatever the `vmap_method`. It has no derivative but one that custom_vjp
    or custom_jvp gives it.
    """
    types = tree_map(_type_of, like)
    arguments, arrays = _Arguments.of((args, kwargs))

    def call(*values: Array) -> list[Any]:
        own, named = arguments.around(values, np.array)
        return _results(types, f(*own, **named))

    listed = [(each.dtype, each.shape) for each in tree_leaves(types)]
    results = iter(_core._pure_callback(call, listed, arrays))
    return tree_map(lambda _: next(results), types)


def _type_of(model: Any) -> ShapeDtypeStruct:
    model = model if hasattr(model, "dtype") and hasattr(model, "shape") else asarray(model)
    return ShapeDtypeStruct(model.shape, model.dtype)


def _results(types: Any, result: Any) -> list[Array]:
    """Any sequence serves for another, since NumPy and SciPy return named tuples."""
    if isinstance(types, ShapeDtypeStruct):
        return [_converted(types, result)]
    if all(isinstance(each, list | tuple) for each in (types, result)) and len(types) == len(
        result
    ):
        return [leaf for pair in zip(types, result, strict=True) for leaf in _results(*pair)]
    return tree_leaves(tree_map(_converted, types, result))


def _converted(wanted: ShapeDtypeStruct, result: Any) -> Array:
    if result is None:
        raise TypeError(f"pure_callback: the function returns None, but `like` has {wanted}")
    array = asarray(result)
    fits = np.can_cast(array.dtype, wanted.dtype, "same_kind")
    return array.astype(wanted.dtype) if fits else array


def debug_print(text: str, /, *args: Any, **kwargs: Any) -> None:
    """Prints text.format(*args, **kwargs) whenever the compiled code passes this place.

    Under vmap it prints for each member. A gradient may pass the place twice.
    """
    arguments, arrays = _Arguments.of((args, kwargs))

    def show(*values: Array) -> tuple[()]:
        own, named = arguments.around(values, lambda x: np.array(x) if x.ndim else np.array(x)[()])
        print(text.format(*own, **named), flush=True)
        return ()

    _core._debug_callback(show, arrays)
