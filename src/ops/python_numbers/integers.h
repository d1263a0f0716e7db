#pragma once

#include "ops/python_numbers/exact.h"

/// The operators on traced Python ints that can fail, or that leave the integers.
namespace frit::ops {

Integer shift(graph::ScalarOp op, const Integer& x, const Integer& count);
Integer floor_quotient(const Integer& x, const Integer& y);
Integer floor_remainder(const Integer& x, const Integer& y);
Integer absolute_value(const Integer& x);
/// A negative exponent is an error.
Integer whole_power(const Integer& x, const Integer& exponent);
Integer whole_power(const Integer& x, const Integer& exponent, const Integer& modulus);

/// Float64 scalars whose sum is an integer. `high` is the nearest float.
struct SplitInteger {
  Array high;
  Array low;
};
SplitInteger split(const Integer& x);
/// Whether every value is a float.
bool fits_in_float(const Integer& x);

/// The quotient, rounded once.
Array true_quotient(const Integer& x, const Integer& y);

}  // namespace frit::ops
