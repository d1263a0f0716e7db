"""The sets on which distributions live, under NumPyro's names."""

from frit._core import _distributions
from frit._core._distributions import (
    Constraint as Constraint,
    greater_than as greater_than,
    integer_interval as integer_interval,
    interval as interval,
    less_than as less_than,
    zero_sum as zero_sum,
)
from frit._devices import default_device

# Their bounds are arrays, and an import must not look for the device that FRIT_DEVICE names.
with default_device("cpu"):
    real = _distributions.real()
    real_vector = _distributions.real_vector()
    positive = _distributions.positive()
    nonnegative = _distributions.nonnegative()
    unit_interval = _distributions.unit_interval()
    simplex = _distributions.simplex()
    ordered_vector = _distributions.ordered_vector()
    positive_ordered_vector = _distributions.positive_ordered_vector()
    corr_cholesky = _distributions.corr_cholesky()
    boolean = _distributions.boolean()
    nonnegative_integer = _distributions.nonnegative_integer()
