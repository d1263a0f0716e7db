"""NumPy's Generator interface over the keyed samplers. Each draw takes the next key."""

import operator
import os
from collections.abc import Callable, MutableSequence, Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from frit import _core, _labels, _pickle
from frit._core import Array, random as keyed
from frit._core.random import Key

Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Size: TypeAlias = Shape | None


def _shape(size: Size, *parameters: ArrayLike) -> tuple[SupportsIndex, ...]:
    if size is None:
        arrays = [each for each in parameters if not isinstance(each, int | float)]
        return (
            np.broadcast_shapes(*(_core.asarray(each).shape for each in arrays)) if arrays else ()
        )
    return tuple(size) if np.iterable(size) else (size,)


class Generator:
    """A stream of random numbers, with the methods of `numpy.random.Generator`.

    The numbers are frit's own, not NumPy's. Make one with `default_rng`.
    """

    def __init__(self, key: Key, position: int = 0) -> None:
        self._key = keyed._one_key(key)
        self._position = _core.full((), operator.index(position), np.int64)

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickle.stored("generator", self._key, int(self._position))

    def __repr__(self) -> str:
        return f"Generator({self._key!r}, position={self._position})"

    def next_key(self) -> Key:
        """A fresh key, to pass into a jitted function or a loop."""
        return keyed._next_key(self._key, self._position)

    def spawn(self, n_children: int) -> list["Generator"]:
        """Generators that are independent of this one and of each other."""
        return [Generator(key) for key in keyed.split(self.next_key(), n_children)]

    def _standard(
        self, sampler: Callable[..., Array], size: Size, dtype: DTypeLike, out: Array | None
    ) -> Array:
        if out is None:
            return sampler(self.next_key(), _shape(size), dtype)
        if (size is not None and _shape(size) != out.shape) or np.dtype(dtype) != out.dtype:
            raise ValueError(
                f"out has shape {out.shape} and dtype {out.dtype}, but the draw has size {size} "
                f"and dtype {np.dtype(dtype)}. Make them agree"
            )
        out[...] = sampler(self.next_key(), out.shape, dtype)
        return out

    def _scaled(
        self, sampler: Callable[..., Array], loc: ArrayLike, scale: ArrayLike, size: Size
    ) -> Array:
        standard = sampler(self.next_key(), _shape(size, loc, scale))
        return keyed.shift_and_scale(sampler.__name__, standard, loc, scale)

    def random(
        self, size: Size = None, dtype: DTypeLike = np.float64, out: Array | None = None
    ) -> Array:
        """Uniform numbers on [0, 1)."""
        return self._standard(keyed.uniform, size, dtype, out)

    def standard_normal(
        self, size: Size = None, dtype: DTypeLike = np.float64, out: Array | None = None
    ) -> Array:
        """Normal numbers with mean 0 and deviation 1."""
        return self._standard(keyed.normal, size, dtype, out)

    def standard_exponential(
        self, size: Size = None, dtype: DTypeLike = np.float64, *, out: Array | None = None
    ) -> Array:
        """Exponential numbers with mean 1."""
        return self._standard(keyed.exponential, size, dtype, out)

    def standard_cauchy(self, size: Size = None) -> Array:
        """Cauchy numbers with median 0 and scale 1."""
        return keyed.cauchy(self.next_key(), _shape(size))

    def standard_gamma(
        self, shape: ArrayLike, size: Size = None, dtype: DTypeLike = np.float64
    ) -> Array:
        """Gamma numbers with scale 1."""
        return keyed.gamma(self.next_key(), shape, size, dtype)

    def standard_t(self, df: ArrayLike, size: Size = None) -> Array:
        """Student's t numbers with `df` degrees of freedom."""
        return keyed.t(self.next_key(), df, size)

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Size = None) -> Array:
        """Uniform numbers on [low, high)."""
        return keyed.uniform(self.next_key(), _shape(size, low, high), np.float64, low, high)

    def normal(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """Normal numbers with mean `loc` and deviation `scale`."""
        return self._scaled(keyed.normal, loc, scale, size)

    def laplace(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """Laplace numbers around `loc`."""
        return self._scaled(keyed.laplace, loc, scale, size)

    def logistic(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """Logistic numbers around `loc`."""
        return self._scaled(keyed.logistic, loc, scale, size)

    def gumbel(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """Gumbel numbers with mode `loc`."""
        return self._scaled(keyed.gumbel, loc, scale, size)

    def exponential(self, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """Exponential numbers with mean `scale`."""
        return self._scaled(keyed.exponential, 0.0, scale, size)

    def lognormal(self, mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0, size: Size = None) -> Array:
        """exp of normal numbers with this mean and deviation."""
        return _core.exp(self.normal(mean, sigma, size))

    def gamma(self, shape: ArrayLike, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """Gamma numbers with mean `shape * scale`."""
        _labels.require_same_labels("gamma", (shape, scale))
        standard = self.standard_gamma(shape, _shape(size, shape, scale))
        return keyed.shift_and_scale("gamma", standard, 0.0, scale)

    def beta(self, a: ArrayLike, b: ArrayLike, size: Size = None) -> Array:
        """Beta numbers with mean `a / (a + b)`."""
        return keyed.beta(self.next_key(), a, b, size)

    def chisquare(self, df: ArrayLike, size: Size = None) -> Array:
        """Chi-squared numbers with `df` degrees of freedom."""
        return keyed.chisquare(self.next_key(), df, size)

    def dirichlet(self, alpha: ArrayLike, size: Size = None) -> Array:
        """Shares that total 1 on the last axis."""
        return keyed.dirichlet(self.next_key(), alpha, size)

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Size = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
    ) -> Array:
        """Uniform integers from `low` up to `high`, or from 0 up to `low`."""
        if high is None:
            low, high = 0, low
        if np.dtype(dtype) == np.bool_:
            if np.max(high) > (1 if endpoint else 2):
                raise ValueError(f"integers: high is {high}, which is out of range for bool")
            return self.integers(low, high, size, np.uint8, endpoint).astype(np.bool_)
        if isinstance(high, int) and high == 2**64 and not endpoint:  # It fits no dtype.
            high, endpoint = high - 1, True
        shape = _shape(size, low, high)
        return keyed.randint(self.next_key(), shape, low, high, dtype, endpoint=endpoint)

    def binomial(self, n: ArrayLike, p: ArrayLike, size: Size = None) -> Array:
        """Successes in `n` trials."""
        return keyed.binomial(self.next_key(), n, p, size)

    def poisson(self, lam: ArrayLike = 1.0, size: Size = None) -> Array:
        """Poisson counts with mean `lam`."""
        return keyed.poisson(self.next_key(), lam, size)

    def geometric(self, p: ArrayLike, size: Size = None) -> Array:
        """Trials up to and including the first success."""
        return keyed.geometric(self.next_key(), p, size)

    def multinomial(self, n: ArrayLike, pvals: ArrayLike, size: Size = None) -> Array:
        """Counts of `n` trials. As in NumPy, the last category gets what the others leave of 1.

        Numbers that cannot be probabilities are taken as weights, and normalised.
        """
        shape = None if size is None else _shape(size) + _core.asarray(pvals).shape[-1:]
        return keyed.multinomial(self.next_key(), n, keyed.with_remainder(pvals), shape)

    def choice(
        self,
        a: ArrayLike,
        size: Size = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Array:
        """The result is in a random order, whatever `shuffle` says."""
        return keyed.choice(self.next_key(), a, _shape(size), replace, p, axis)

    def permutation(self, x: ArrayLike, axis: int = 0) -> Array:
        """`x`, or `arange(x)`, in a random order along an axis."""
        return keyed.permutation(self.next_key(), x, axis)

    def permuted(self, x: ArrayLike, *, axis: int | None = None) -> Array:
        """Each line along `axis` in an order of its own, or without one all the elements."""
        array = _core.asarray(x)
        if axis is None:
            return self.permutation(_core.ravel(array)).reshape(array.shape)
        return keyed.permutation(self.next_key(), array, axis, independent=True)

    def shuffle(
        self, x: Array | np.ndarray[Any, Any] | MutableSequence[Any], axis: int = 0
    ) -> None:
        """Reorders an array or a list in place."""
        if isinstance(x, MutableSequence):
            items = list(x)
            for place, source in enumerate(self.permutation(len(items), axis).tolist()):
                x[place] = items[source]
        elif not isinstance(x, Array | np.ndarray):
            raise TypeError(
                f"shuffle: cannot reorder a {type(x).__name__} in place. Index it with "
                "permutation(len(x))"
            )
        elif x.ndim == 0:
            raise TypeError("shuffle: the array has no axes")
        elif isinstance(x, Array):
            x[...] = self.permutation(x, axis)
        else:  # Its dtype may be one that frit lacks.
            x[...] = x.take(np.asarray(self.permutation(x.shape[axis])), axis)


def default_rng(
    seed: "SupportsIndex | Sequence[int] | np.random.SeedSequence | Key | Generator | None" = None,
) -> Generator:
    """A generator from a key, or any seed of NumPy's. Without one, it comes from the system."""
    if isinstance(seed, Generator):
        return seed
    if isinstance(seed, Key):
        return Generator(seed)
    if isinstance(seed, Array):  # It may be traced.
        return Generator(keyed.key(seed))
    entropy: Any = int.from_bytes(os.urandom(8)) if seed is None else seed
    if not isinstance(entropy, np.random.SeedSequence):
        if not np.iterable(entropy) and operator.index(entropy) < 2**64:
            return Generator(keyed.key(entropy))
        entropy = np.random.SeedSequence(entropy)
    return Generator(keyed.wrap_key_data(entropy.generate_state(2)))
