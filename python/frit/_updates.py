"""`x.at[key].set(values)`, which is JAX's spelling of an update that gives a new array."""

import dataclasses
from typing import Any

from numpy.typing import ArrayLike

from frit import _core
from frit._core import Array


@dataclasses.dataclass(frozen=True)
class Places:
    """Some elements of an array. A place that is named twice is combined twice."""

    array: Array
    key: Any

    def _copy(self) -> Array:
        return _core.array(self.array)

    def _combined(self, operation: str, values: ArrayLike) -> Array:
        result = self._copy()
        _core._update_at(result, self.key, values, operation)
        return result

    def get(self) -> Array:
        """A copy of the elements."""
        return _core.copy(self.array[self.key])

    def set(self, values: ArrayLike) -> Array:
        """The array, with `values` in these places."""
        result = self._copy()
        result[self.key] = values
        return result

    def add(self, values: ArrayLike) -> Array:
        """The array, with `values` added in these places."""
        return self._combined("add", values)

    def subtract(self, values: ArrayLike) -> Array:
        """The array, with `values` taken from these places."""
        return self.add(-_core.asarray(values, self.array.dtype))

    def multiply(self, values: ArrayLike) -> Array:
        """The array, with these places multiplied by `values`."""
        return self._combined("multiply", values)

    def divide(self, values: ArrayLike) -> Array:
        """The array, with these places divided by `values`."""
        return self.array / Places(_core.ones_like(self.array), self.key).multiply(values)

    def min(self, values: ArrayLike) -> Array:
        """The array, with these places lowered to `values`."""
        return self._combined("minimum", values)

    def max(self, values: ArrayLike) -> Array:
        """The array, with these places raised to `values`."""
        return self._combined("maximum", values)


@dataclasses.dataclass(frozen=True)
class At:
    array: Array

    def __getitem__(self, key: Any) -> Places:
        return Places(self.array, key)
