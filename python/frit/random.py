"""Random numbers: pure functions of a key as in JAX, and a stateful generator as in NumPy."""

from typing import TYPE_CHECKING

from frit import _global_random
from frit._core.random import (
    Key,
    bernoulli,
    beta,
    binomial,
    bits,
    categorical,
    cauchy,
    chisquare,
    choice,
    dirichlet,
    exponential,
    fold_in,
    gamma,
    geometric,
    gumbel,
    key,
    key_data,
    laplace,
    logistic,
    lognormal,
    multinomial,
    normal,
    permutation,
    poisson,
    randint,
    split,
    t,
    truncated_normal,
    uniform,
    wrap_key_data,
)
from frit._derived_draws import multivariate_normal
from frit._generator import Generator, default_rng

PRNGKey = key

__all__ = [
    "Generator",
    "Key",
    "PRNGKey",
    "bernoulli",
    "beta",
    "binomial",
    "bits",
    "categorical",
    "cauchy",
    "chisquare",
    "choice",
    "default_rng",
    "dirichlet",
    "exponential",
    "fold_in",
    "gamma",
    "geometric",
    "gumbel",
    "key",
    "key_data",
    "laplace",
    "logistic",
    "lognormal",
    "multinomial",
    "multivariate_normal",
    "normal",
    "permutation",
    "poisson",
    "randint",
    "split",
    "t",
    "truncated_normal",
    "uniform",
    "wrap_key_data",
]

# Hidden from type checkers, which would otherwise accept any name.
if not TYPE_CHECKING:
    __getattr__ = _global_random.borrow_sampler
    for _name in _global_random.SHARED_NAMES:
        globals()[_name] = _global_random.also_without_key(globals()[_name])
