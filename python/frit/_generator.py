"""NumPy's Generator interface over the keyed samplers. Each draw takes the next key."""

import builtins
import math
import operator
import os
import warnings
from collections.abc import Callable, MutableSequence, Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from frit import _core, _derived_draws, _labels, _pickle, linalg
from frit._core import Array, random as keyed
from frit._core.random import Key
from frit._derived_draws import require

Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Size: TypeAlias = Shape | None


def _shape(size: Size, *parameters: ArrayLike) -> tuple[SupportsIndex, ...]:
    if size is None:
        arrays = [each for each in parameters if not isinstance(each, int | float)]
        return (
            np.broadcast_shapes(*(_core.asarray(each).shape for each in arrays)) if arrays else ()
        )
    return tuple(size) if np.iterable(size) else (size,)


def _gamma(key: Key, a: ArrayLike, size: Size, dtype: DTypeLike) -> Array:
    """As in NumPy, a shape of 0 gives 0."""
    if type(a) in (int, float) and a != 0:
        return keyed.gamma(key, a, size, dtype)
    is_zero = _core.asarray(a) == 0
    return _core.where(is_zero, 0, keyed.gamma(key, _core.where(is_zero, 1, a), size, dtype))[()]


def _floats(name: str, size: Size, *parameters: ArrayLike) -> tuple[Any, ...]:
    """The shape of a draw, and then its parameters."""
    _labels.require_same_labels(name, parameters)
    arrays = [_core.asarray(each, float) for each in parameters]
    shape = _core.empty(_shape(size, *arrays)).shape
    if np.broadcast_shapes(shape, *(each.shape for each in arrays)) != shape:
        raise ValueError(f"{name}: the parameters do not broadcast to the size {size}")
    return shape, *arrays


class Generator:
    """A stream of random numbers, with the methods of `numpy.random.Generator`.

    The numbers are frit's own, not NumPy's. Make one with `default_rng`.
    """

    def __init__(self, key: "Key | np.random.BitGenerator", position: int = 0) -> None:
        if hasattr(key, "random_raw"):  # One of NumPy's bit generators gives the seed.
            key = keyed.key(int(key.random_raw()))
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
        self,
        size: Size = None,
        dtype: DTypeLike = np.float64,
        method: str = "zig",
        out: Array | None = None,
    ) -> Array:
        """Exponential numbers with mean 1. Both of NumPy's methods give the same ones."""
        return self._standard(keyed.exponential, size, dtype, out)

    def standard_cauchy(self, size: Size = None) -> Array:
        """Cauchy numbers with median 0 and scale 1."""
        return keyed.cauchy(self.next_key(), _shape(size))

    def standard_gamma(
        self,
        shape: ArrayLike,
        size: Size = None,
        dtype: DTypeLike = np.float64,
        out: Array | None = None,
    ) -> Array:
        """Gamma numbers with scale 1."""
        if out is not None:
            return self._standard(lambda key, *rest: _gamma(key, shape, *rest), size, dtype, out)
        return _gamma(self.next_key(), shape, size, dtype)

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

    def f(self, dfnum: ArrayLike, dfden: ArrayLike, size: Size = None) -> Array:
        """Ratios of two chi-squared numbers, each over its degrees of freedom."""
        shape, above, below = _floats("f", size, dfnum, dfden)
        return self.chisquare(above, shape) / (self.chisquare(below, shape) * (above / below))

    def noncentral_chisquare(self, df: ArrayLike, nonc: ArrayLike, size: Size = None) -> Array:
        """Chi-squared numbers with mean `df + nonc`."""
        shape, freedom, shift = _floats("noncentral_chisquare", size, df, nonc)
        require(~(freedom <= 0), "noncentral_chisquare: df must be above 0")
        return self.chisquare(freedom + 2 * self.poisson(shift / 2, shape), shape)

    def noncentral_f(
        self, dfnum: ArrayLike, dfden: ArrayLike, nonc: ArrayLike, size: Size = None
    ) -> Array:
        """As `f`, with a noncentral numerator."""
        shape, above, below, shift = _floats("noncentral_f", size, dfnum, dfden, nonc)
        numerator = self.noncentral_chisquare(above, shift, shape)
        return numerator / (self.chisquare(below, shape) * (above / below))

    def pareto(self, a: ArrayLike, size: Size = None) -> Array:
        """Pareto numbers less 1, which start at 0."""
        shape, power = _floats("pareto", size, a)
        require(~(power <= 0), "pareto: a must be above 0")
        return _core.expm1(self.standard_exponential(shape) / power)

    def power(self, a: ArrayLike, size: Size = None) -> Array:
        """Numbers on [0, 1] with a density in proportion to x ** (a - 1)."""
        shape, power = _floats("power", size, a)
        require(~(power <= 0), "power: a must be above 0")
        return _core.exp(-self.standard_exponential(shape) / power)

    def weibull(self, a: ArrayLike, size: Size = None) -> Array:
        """Weibull numbers with scale 1."""
        shape, power = _floats("weibull", size, a)
        require(~(power < 0), "weibull: a must not be negative")
        return _core.where(power == 0, 0, self.standard_exponential(shape) ** (1 / power))[()]

    def rayleigh(self, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """Lengths of two normal numbers with this deviation."""
        lengths = _core.sqrt(2 * self.standard_exponential(_shape(size, scale)))
        return keyed.shift_and_scale("rayleigh", lengths, 0.0, scale)

    def triangular(
        self, left: ArrayLike, mode: ArrayLike, right: ArrayLike, size: Size = None
    ) -> Array:
        """Numbers whose density rises in a line from `left` to `mode`, and falls to `right`."""
        shape, low, peak, high = _floats("triangular", size, left, mode, right)
        is_valid = (low <= peak) & (peak <= high) & (low < high)
        require(is_valid, "triangular: needs left <= mode <= right, and left < right")
        area = self.random(shape) * (high - low)
        rising = low + _core.sqrt(area * (peak - low))
        falling = high - _core.sqrt((high - low - area) * (high - peak))
        return _core.where(area <= peak - low, rising, falling)[()]

    def wald(self, mean: ArrayLike, scale: ArrayLike, size: Size = None) -> Array:
        """Inverse Gaussian numbers."""
        shape, centre, spread = _floats("wald", size, mean, scale)
        require(~((centre <= 0) | (spread <= 0)), "wald: the mean and the scale must be above 0")
        w = centre * self.standard_normal(shape) ** 2 / (2 * spread)
        ratio = 1 + w + _core.sqrt(w * (2 + w))
        return centre * _core.where(self.random(shape) * (1 + ratio) <= ratio, 1 / ratio, ratio)

    def vonmises(self, mu: ArrayLike, kappa: ArrayLike, size: Size = None) -> Array:
        """Angles on [-pi, pi] with mode `mu` and concentration `kappa`."""
        shape, mode, concentration = _floats("vonmises", size, mu, kappa)
        require(~(concentration < 0), "vonmises: kappa must not be negative")
        angles = mode + _derived_draws.von_mises(self.next_key(), concentration, shape)
        return angles - 2 * math.pi * _core.rint(angles / (2 * math.pi))

    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
    ) -> Array:
        """Normal vectors on the last axis. A traced covariance that is not valid always raises."""
        if check_valid not in ("warn", "raise", "ignore"):
            raise ValueError("multivariate_normal: check_valid is 'warn', 'raise' or 'ignore'")
        draws = _derived_draws.multivariate_normal(self.next_key(), mean, cov, size, None, method)
        if check_valid != "ignore" and method != "cholesky":
            spread = _core.stop_gradient(_core.asarray(cov, float))
            slack = tol * (1 + abs(spread).max(initial=0))
            is_valid = (linalg.eigvalsh(spread) >= -slack).all()
            is_valid &= (abs(spread - spread.mT) <= slack).all()
            message = "multivariate_normal: covariance is not symmetric positive-semidefinite"
            if check_valid == "raise" or is_valid._is_abstract:
                require(is_valid, message)
            elif not is_valid:
                warnings.warn(message, RuntimeWarning, 2)
        return draws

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

    def negative_binomial(self, n: ArrayLike, p: ArrayLike, size: Size = None) -> Array:
        """Failures before the nth success."""
        shape, successes, chance = _floats("negative_binomial", size, n, p)
        is_valid = (successes > 0) & (chance > 0) & (chance <= 1)
        require(is_valid, "negative_binomial: n must be above 0, and p in (0, 1]")
        return self.poisson(self.standard_gamma(successes, shape) * ((1 - chance) / chance), shape)

    def logseries(self, p: ArrayLike, size: Size = None) -> Array:
        """Counts k >= 1 with probabilities in proportion to p ** k / k."""
        shape, chance = _floats("logseries", size, p)
        require((chance >= 0) & (chance < 1), "logseries: p must be in [0, 1)")
        return self.geometric(_core.exp(self.random(shape) * _core.log1p(-chance)), shape)

    def zipf(self, a: ArrayLike, size: Size = None) -> Array:
        """Counts k >= 1 with probabilities in proportion to k ** -a."""
        shape, power = _floats("zipf", size, a)
        require(power > 1, "zipf: a must be above 1")
        return _derived_draws.zipf(self.next_key(), power, shape)[()]

    def hypergeometric(
        self, ngood: ArrayLike, nbad: ArrayLike, nsample: ArrayLike, size: Size = None
    ) -> Array:
        """Good items among `nsample` that are drawn without replacement."""
        shape, good, bad, wanted = _floats("hypergeometric", size, ngood, nbad, nsample)
        is_valid = (good >= 0) & (bad >= 0) & (wanted >= 0) & (wanted <= good // 1 + bad // 1)
        require(is_valid, "hypergeometric: needs counts of at least 0, and nsample <= ngood + nbad")
        good, bad, wanted = (_core.where(is_valid, x, 0).astype(int) for x in (good, bad, wanted))
        return _derived_draws.hypergeometric(self.next_key(), good, bad, wanted, shape)[()]

    def multivariate_hypergeometric(
        self, colors: ArrayLike, nsample: int, size: Size = None, method: str = "marginals"
    ) -> Array:
        """Items of each colour, on the last axis, among `nsample` drawn without replacement."""
        counts, left = _core.asarray(colors), _core.full(_shape(size), operator.index(nsample))
        if method not in ("marginals", "count"):
            raise ValueError("multivariate_hypergeometric: method is 'marginals' or 'count'")
        if counts.ndim != 1 or (counts.size and counts.dtype.kind not in "iu"):
            raise ValueError("multivariate_hypergeometric: colors must be a vector of integers")
        require(left <= counts.sum(), "multivariate_hypergeometric: nsample exceeds the items")
        drawn = _core.zeros((*left.shape, len(counts)), int)
        for i, later in enumerate(counts.sum() - _core.cumsum(counts)):
            drawn[..., i] = self.hypergeometric(counts[i], later, left)
            left = left - drawn[..., i]
        return drawn

    def bytes(self, length: int) -> builtins.bytes:
        """Random bytes."""
        return keyed.bits(self.next_key(), (length,), np.uint8).tobytes()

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

    def permuted(self, x: ArrayLike, *, axis: int | None = None, out: Any = None) -> Any:
        """Each line along `axis` in an order of its own, or without one all the elements."""
        array = _core.asarray(x)
        if out is not None:
            if not hasattr(out, "shape"):
                raise TypeError(f"permuted: out must be an array, not a {type(out).__name__}")
            if out.shape != array.shape:
                raise ValueError(f"permuted: out has shape {out.shape}, and x has {array.shape}")
            np.copyto(out, self.permuted(array, axis=axis), "safe")
            return out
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
    seed: Any = None,
) -> Generator:
    """A generator from a key, or any seed of NumPy's. Without one, it comes from the system."""
    if isinstance(seed, Generator):
        return seed
    if isinstance(seed, Key) or hasattr(seed, "random_raw"):
        return Generator(seed)
    if isinstance(seed, Array):  # It may be traced.
        return Generator(keyed.key(seed))
    entropy: Any = int.from_bytes(os.urandom(8)) if seed is None else seed
    if not isinstance(entropy, np.random.SeedSequence):
        if not np.iterable(entropy) and operator.index(entropy) < 2**64:
            return Generator(keyed.key(entropy))
        entropy = np.random.SeedSequence(entropy)
    return Generator(keyed.wrap_key_data(entropy.generate_state(2)))
