"""Probability distributions, with NumPyro's names and parameters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from frit._core import _distributions
from frit._core._distributions import (
    Bernoulli,
    Beta,
    BetaBinomial,
    Binomial,
    Categorical,
    Cauchy,
    Censored,
    Dirichlet,
    Distribution,
    Exponential,
    Gamma,
    GaussianRandomWalk,
    Gumbel,
    HalfCauchy,
    HalfNormal,
    ImproperUniform,
    InverseGamma,
    Laplace,
    LKJCholesky,
    Logistic,
    LogNormal,
    MixtureGeneral,
    MixtureSameFamily,
    Multinomial,
    MultivariateNormal,
    MultivariateStudentT,
    NegativeBinomial,
    NegativeBinomial2,
    Normal,
    OrderedLogistic,
    OrderStatistics,
    Pareto,
    Poisson,
    StudentT,
    Transform,
    TruncatedDistribution,
    Uniform,
    VonMises,
    Weibull,
    ZeroInflatedDistribution,
    ZeroSumNormal,
    biject_to,
)
from frit.distributions import constraints, transforms

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

__all__ = [
    "Bernoulli",
    "Beta",
    "BetaBinomial",
    "Binomial",
    "Categorical",
    "Cauchy",
    "Censored",
    "Dirichlet",
    "Distribution",
    "Exponential",
    "Gamma",
    "GaussianRandomWalk",
    "Gumbel",
    "HalfCauchy",
    "HalfNormal",
    "HiddenMarkov",
    "ImproperUniform",
    "InverseGamma",
    "LKJCholesky",
    "Laplace",
    "LogNormal",
    "Logistic",
    "Mixture",
    "MixtureGeneral",
    "MixtureSameFamily",
    "Multinomial",
    "MultivariateNormal",
    "MultivariateStudentT",
    "NegativeBinomial",
    "NegativeBinomial2",
    "Normal",
    "OrderStatistics",
    "OrderedLogistic",
    "Pareto",
    "Poisson",
    "StudentT",
    "Transform",
    "TransformedDistribution",
    "TruncatedCauchy",
    "TruncatedDistribution",
    "TruncatedNormal",
    "Uniform",
    "VonMises",
    "Weibull",
    "ZeroInflatedDistribution",
    "ZeroSumNormal",
    "biject_to",
    "constraints",
    "transforms",
]


def TruncatedNormal(
    loc: ArrayLike = 0.0,
    scale: ArrayLike = 1.0,
    *,
    low: ArrayLike | None = None,
    high: ArrayLike | None = None,
) -> Distribution:
    """Normal(loc, scale), given that it is within [low, high]."""
    return TruncatedDistribution(Normal(loc, scale), low, high)


def TruncatedCauchy(
    loc: ArrayLike = 0.0,
    scale: ArrayLike = 1.0,
    *,
    low: ArrayLike | None = None,
    high: ArrayLike | None = None,
) -> Distribution:
    """Cauchy(loc, scale), given that it is within [low, high]."""
    return TruncatedDistribution(Cauchy(loc, scale), low, high)


def Mixture(
    mixing_distribution: Distribution,
    component_distributions: Distribution | Sequence[Distribution],
) -> Distribution:
    """A Categorical picks from a list of distributions, or along the last axis of a batch."""
    if isinstance(component_distributions, Distribution):
        return MixtureSameFamily(mixing_distribution, component_distributions)
    return MixtureGeneral(mixing_distribution, component_distributions)


def TransformedDistribution(
    base_distribution: Distribution, transforms: Transform | Sequence[Transform]
) -> Distribution:
    """A draw from `base_distribution`, after each of `transforms` in turn."""
    each = [transforms] if isinstance(transforms, Transform) else transforms
    return _distributions.TransformedDistribution(base_distribution, each)


def HiddenMarkov(
    initial: Distribution | ArrayLike,
    transition: Distribution | ArrayLike,
    emission: Distribution,
    num_steps: int,
) -> Distribution:
    """A sequence of `num_steps` observations, with the hidden states summed out.

    The first two are Categoricals or their probabilities, with a row of `transition` for each
    state. The batch of `emission` ends with the states, and may have the steps before them.
    """
    first, later = (
        x if isinstance(x, Distribution) else Categorical(x) for x in (initial, transition)
    )
    return _distributions.HiddenMarkov(first, later, emission, num_steps)
