"""What the solvers share: unknowns that are trees, and SciPy's results."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar

import numpy as np

from frit import _core, _parameters
from frit._core import Array, _solvers, asarray, tree_leaves, tree_map
from frit._wrapping import inside_trace

__all__ = ["custom_root"]


def _is_one_array(value: Any) -> bool:
    """A list of numbers is a vector, as in SciPy. One that holds an array with axes is a tree."""
    if isinstance(value, list | tuple):
        return not hasattr(value, "_fields") and all(
            _is_one_array(each) and not getattr(each, "ndim", 0) for each in value
        )
    return _parameters.is_array(value)


class Unknown:
    """A solver's unknown: an array as it is, or a tree as one vector."""

    def __init__(self, tree: Any, least_rank: int = 0) -> None:
        self._model = None if _is_one_array(tree) else tree_map(asarray, tree)
        start = self.pack(tree)
        self.start = start.reshape(1) if start.ndim < least_rank else start

    def pack(self, tree: Any) -> Array:
        if self._model is None:
            return asarray(tree)

        def as_vector(model: Array, leaf: Any) -> Array:
            return _core.broadcast_to(leaf, model.shape).reshape(-1)

        return _core.concatenate(tree_leaves(tree_map(as_vector, self._model, tree)))

    def pack_each(self, value: Any) -> Any:
        """For a setting that is one number, or has one for each element."""
        return (
            value
            if value is None or (np.ndim(value) == 0 and _is_one_array(value))
            else self.pack(value)
        )

    def unpack(self, vector: Array, axis: int = 0) -> Any:
        """The tree, whose leaves' axes take the place of `axis`."""
        if self._model is None:
            return vector
        end = 0

        def take(model: Array) -> Array:
            nonlocal end
            end += model.size
            part = vector[(slice(None),) * axis + (slice(end - model.size, end),)]
            part = part if model.dtype.kind == "c" else part.real
            return part.reshape(vector.shape[:axis] + model.shape + vector.shape[axis + 1 :])

        return tree_map(take, self._model)

    def function(
        self,
        f: Callable[..., Any],
        args: Any = (),
        finish: Callable[[Any], Any] = asarray,
        /,
        **kwargs: Any,
    ) -> Callable[..., Any]:
        """`f` with its last traced argument packed, and `finish` applied to its result."""
        if not callable(f):
            raise TypeError(f"needs a function, not a {type(f).__name__}")
        rest = () if args is None else args if isinstance(args, tuple | list) else (args,)
        return lambda *own: finish(
            inside_trace(f)(*own[:-1], self.unpack(own[-1]), *rest, **kwargs)
        )


def joined(tree: Any) -> Array:
    """All the elements of a tree, as a vector."""
    return Unknown(tree).start.reshape(-1)


def require_known(operation: str, options: Mapping[str, Any], known: Iterable[str]) -> None:
    if unknown := sorted(options.keys() - set(known)):
        raise TypeError(f"{operation}: has no option {unknown[0]!r}. It has {', '.join(known)}")


class OptimizeResult(dict[str, Any]):
    """A solver's result: a dict whose entries are also attributes, and a tree."""

    _messages: ClassVar[dict[int, str]] = {}
    _code: ClassVar[str] = "status"

    @classmethod
    def _of(cls, fields: dict[str, Any]) -> Any:
        """Outside a trace, counts and flags are Python's, as in SciPy."""
        result = cls(fields)
        if not _solvers.is_tracing():
            _core.eval(result)
            for name, value in fields.items():
                if isinstance(value, Array) and value.ndim == 0 and value.dtype.kind in "bi":
                    result[name] = value.item()
        return result

    def __missing__(self, name: str) -> Any:
        if name != "message" or self._code not in self:
            raise KeyError(name)
        return np.vectorize(self._messages.get, [object])(np.asarray(self[self._code])).tolist()

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"{type(self).__name__} has no field {name!r}") from None

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __dir__(self) -> list[str]:
        return [*self, "message"]

    def __repr__(self) -> str:
        width = max(map(len, self), default=0)
        indent = "\n" + " " * (width + 2)
        return "\n".join(
            f"{name:>{width}}: " + str(value).replace("\n", indent) for name, value in self.items()
        )

    def __reduce__(self) -> tuple[Any, ...]:
        from frit._pickle import stored

        return stored("fields", type(self).__module__, type(self).__name__, dict(self))


def custom_root(f: Callable[[Any], Any], x0: Any, solve: Callable[[Any, Any], Any]) -> Any:
    """solve(f, x0), which finds an x with f(x) = 0 in any way, differentiated by that equation.

    x may be a tree. The derivatives are in whatever f closes over, and do not pass through solve.
    """
    unknown = Unknown(x0)

    def find(start: Any) -> Any:
        return inside_trace(solve)(inside_trace(f), start)

    residual = unknown.function(f, (), joined)
    return unknown.unpack(
        _solvers.custom_root(
            residual, unknown.start, lambda x: unknown.pack(find(unknown.unpack(x)))
        )
    )
