#pragma once

#include "ops/python_numbers/exact.h"

/// Remainders of integers that may not fit in a word. The modulus is narrow and not zero, and
/// gives the result its sign.
namespace frit::ops {

Integer exact_remainder(const Integer& x, const Integer& modulus);
/// The exponent is narrow and not negative.
Integer modular_power(const Integer& x, const Integer& exponent, const Integer& modulus);

}  // namespace frit::ops
