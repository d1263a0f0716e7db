"""Smooth one-to-one maps for `TransformedDistribution`, under NumPyro's names."""

from frit._core._distributions import AffineTransform, PowerTransform, Transform, biject_to
from frit.distributions import constraints

__all__ = [
    "AffineTransform",
    "ExpTransform",
    "OrderedTransform",
    "PowerTransform",
    "SigmoidTransform",
    "Transform",
    "biject_to",
]


def ExpTransform() -> Transform:
    """The exponential."""
    return biject_to(constraints.positive)


def SigmoidTransform() -> Transform:
    """The logistic function."""
    return biject_to(constraints.unit_interval)


def OrderedTransform() -> Transform:
    """From a first element and the logarithms of gaps to an ascending vector."""
    return biject_to(constraints.ordered_vector)
