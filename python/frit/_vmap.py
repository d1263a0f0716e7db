"""Automatic batching."""

from typing import Any

from frit import _core
from frit._wrapping import Function, Transformed, inside_trace

__all__ = ["vmap"]


def vmap(
    f: Function, in_axes: Any = 0, out_axes: Any = 0, axis_size: int | None = None
) -> Function:
    """`f` for a whole batch, with the bits that a Python loop over the batch gives.

    `in_axes` is the batch's axis in the positional arguments: an int, None for what the batch
    shares, or a tuple with one such entry, or a tree of them, for each argument. Keyword arguments
    are mapped over axis 0. `out_axes` says the same of the result. `axis_size` is the number of
    members, and is needed only if no argument is mapped.
    """

    def call(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        axes = tuple(in_axes) if isinstance(in_axes, tuple | list) else (in_axes,) * len(args)
        if len(axes) != len(args):
            raise ValueError(
                f"vmap: in_axes has {len(axes)} entries for {len(args)} positional arguments"
            )

        def member(*trees: Any) -> Any:
            named = dict(zip(kwargs, trees[len(args) :], strict=True))
            return inside_trace(f)(*trees[: len(args)], **named)

        names = [*(f"args[{i}]" for i in range(len(args))), *kwargs]
        trees = (*args, *kwargs.values())
        return _core._vmap(member, trees, names, axes + (0,) * len(kwargs), out_axes, axis_size)

    return Transformed(call, vmap, f, in_axes, out_axes, axis_size)
