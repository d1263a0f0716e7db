"""The distributions of `Generator` that follow from others, or from a few rounds of rejection."""

import math
from collections.abc import Callable
from typing import Any

from frit import _core, linalg
from frit._core import Array, asarray, random as keyed, where
from frit._core.random import Key

Shape = tuple[Any, ...]

# Beyond these, a von Mises distribution is uniform, or normal, to the last bits that matter.
_FLAT_KAPPA, _SHARP_KAPPA = 1e-8, 1e6


def require(is_valid: Array, message: str) -> None:
    """Raises now or, for a traced parameter, when the function runs."""
    if is_valid._is_abstract:
        from frit._control.raises import raise_if

        raise_if(~is_valid.all(), ValueError(message))
    elif not is_valid.all():
        raise ValueError(message)


def _by_rejection(key: Key, propose: Callable[[Key], tuple[Array, Array]]) -> Array:
    """`propose` gives candidates, and which of them are accepted."""

    def again(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        count, values, is_done = state
        candidates, is_accepted = propose(keyed.fold_in(key, count))
        return count + 1, where(is_done, values, candidates), is_done | is_accepted

    first = (asarray(1), *propose(keyed.fold_in(key, 0)))
    values: Array = _core.while_loop(lambda state: ~state[2].all(), again, first)[1]
    return values


def multivariate_normal(
    key: Key, mean: Any, cov: Any, shape: Any = None, dtype: Any = None, method: str = "cholesky"
) -> Array:
    """Normal vectors on the last axis. "eigh" and "svd" also take a singular covariance."""
    centre, spread = asarray(mean, dtype or float), asarray(cov, dtype or float)
    if centre.ndim == 0 or spread.shape[-2:] != centre.shape[-1:] * 2:
        raise ValueError(
            f"multivariate_normal: a mean of shape {centre.shape} does not fit a covariance of "
            f"shape {spread.shape}"
        )
    if method not in ("cholesky", "eigh", "svd"):
        raise ValueError(f"multivariate_normal: {method!r} is not 'cholesky', 'eigh' or 'svd'")
    if method == "cholesky":
        factor = linalg.cholesky(spread)
    else:
        variances, directions = linalg.eigh(spread)
        factor = directions * _core.sqrt(_core.maximum(variances, 0))[..., None, :]
    batch = _core.broadcast_arrays(centre[..., 0], spread[..., 0, 0])[0].shape
    batch = batch if shape is None else _core.empty(shape).shape
    noise = keyed.normal(key, (*batch, centre.shape[-1]), centre.dtype)
    return centre + (factor @ noise[..., None])[..., 0]


def hypergeometric(key: Key, good: Array, bad: Array, wanted: Array, shape: Shape) -> Array:
    """Each round tosses a coin for every item, and the sample is the items that come first."""

    def halve(state: tuple[Array, ...]) -> tuple[Array, ...]:
        count, found, good, bad, wanted = state
        heads = keyed.binomial(keyed.fold_in(key, count), _core.stack([good, bad]), 0.5)
        takes_all = heads.sum(0) <= wanted
        return (
            count + 1,
            found + where(takes_all, heads[0], 0),
            where(takes_all, good - heads[0], heads[0]),
            where(takes_all, bad - heads[1], heads[1]),
            wanted - where(takes_all, heads.sum(0), 0),
        )

    counts = (_core.full(shape, x, int) for x in (0, good, bad, wanted))
    found: Array = _core.while_loop(lambda x: (x[-1] > 0).any(), halve, (asarray(0), *counts))[1]
    return found


def von_mises(key: Key, kappa: Array, shape: Shape) -> Array:
    """Angles around 0, by the wrapped Cauchy envelope of Best and Fisher."""
    k = _core.clip(_core.nan_to_num(kappa), _FLAT_KAPPA, _SHARP_KAPPA)
    tau = 1 + _core.sqrt(1 + 4 * k * k)
    rho = 2 * k / (tau + _core.sqrt(2 * tau))
    r = (1 + rho * rho) / (2 * rho)

    def propose(key: Key) -> tuple[Array, Array]:
        turn, height = keyed.uniform(key, (2, *shape))
        z = _core.cos(2 * math.pi * turn)
        w = _core.clip((1 + r * z) / (r + z), -1, 1)
        c = k * (r - w)
        return _core.copysign(_core.arccos(w), turn - 0.5), height <= c * _core.exp(1 - c)

    wide, narrow = keyed.split(key)
    nearly_normal = keyed.normal(narrow, shape) / _core.sqrt(kappa)
    return where(kappa <= _SHARP_KAPPA, _by_rejection(wide, propose), nearly_normal)


def zipf(key: Key, a: Array, shape: Shape) -> Array:
    """Devroye's rejection from a Pareto envelope, which is cut off where int64 ends."""
    power = _core.minimum(where(a > 1, a, 2) - 1, 1000)
    reach, b = -_core.expm1(-power * math.log(2.0**62)), _core.exp2(power)

    def propose(key: Key) -> tuple[Array, Array]:
        u, v = keyed.uniform(key, (2, *shape))
        x = _core.floor(_core.exp(-_core.log1p(-u * reach) / power))
        growth = _core.expm1(power * _core.log1p(1 / x))
        return x.astype(int), v * x * growth / (b - 1) <= (growth + 1) / b

    return _by_rejection(key, propose)
