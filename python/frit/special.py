"""Special functions, under SciPy's names."""

import math
from typing import Any

import numpy as np

from frit._core import asarray
from frit._core.special import (
    _comb,
    _factorial,
    beta,
    betainc,
    betaln,
    digamma,
    entr,
    erf,
    erfc,
    erfcx,
    erfinv,
    expit,
    gamma,
    gammainc,
    gammaincc,
    gammaln,
    i0,
    i0e,
    i1,
    i1e,
    log_expit,
    log_ndtr,
    log_softmax,
    logit,
    logsumexp,
    ndtr,
    ndtri,
    polygamma,
    psi,
    rel_entr,
    softmax,
    softplus,
    xlog1py,
    xlogy,
    zeta,
)

__all__ = [
    "beta",
    "betainc",
    "betaln",
    "comb",
    "digamma",
    "entr",
    "erf",
    "erfc",
    "erfcx",
    "erfinv",
    "expit",
    "factorial",
    "gamma",
    "gammainc",
    "gammaincc",
    "gammaln",
    "i0",
    "i0e",
    "i1",
    "i1e",
    "log_expit",
    "log_ndtr",
    "log_softmax",
    "logit",
    "logsumexp",
    "ndtr",
    "ndtri",
    "polygamma",
    "psi",
    "rel_entr",
    "softmax",
    "softplus",
    "xlog1py",
    "xlogy",
    "zeta",
]


def factorial(n: Any, exact: bool = False) -> Any:
    """gamma(n + 1), and 0 for a negative n. With `exact`, it gives Python ints."""
    if exact and np.ndim(n):
        return np.array(
            np.vectorize(lambda each: factorial(each, True), [object])(np.asarray(n)).tolist()
        )
    if exact:
        return math.factorial(n) if n >= 0 else 0
    return _factorial(n)


def comb(N: Any, k: Any, *, exact: bool = False, repetition: bool = False) -> Any:
    """The ways to choose k of N. With `exact`, it takes and gives Python ints."""
    if repetition:
        N, k = (asarray(each) if isinstance(each, list | tuple) else each for each in (N, k))
        N = N + k - 1 + ((N == 0) & (k == 0))
    if exact:
        return math.comb(N, k) if 0 <= k <= N else 0
    return _comb(N, k)
