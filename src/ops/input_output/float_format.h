#pragma once

#include <bit>

#include "frit/elementwise.h"
#include "ops/core/operands.h"

namespace frit::ops {

/// The fields of a float.
struct FloatFormat {
  explicit FloatFormat(DType dtype)
      : dtype(dtype),
        integer(integer_dtype(item_size(dtype), true)),
        fraction_bits(std::countr_zero(highest(dtype))),
        bias(static_cast<int>(highest(dtype) >> (fraction_bits + 1))) {}

  /// Beyond this exponent, any fraction near 1 overflows or vanishes.
  int exponent_limit() const { return bias + fraction_bits + 3; }

  /// The result must be a normal number.
  Array power_of_two(const Array& exponent) const {
    return bitcast((exponent.astype(integer) + constant(bias)) << constant(fraction_bits), dtype);
  }

  /// Half of the exponent at a time, so that both factors are normal numbers.
  Array scale(const Array& x, const Array& exponent) const {
    const Array half = exponent >> constant(1);
    return x * power_of_two(half) * power_of_two(exponent - half);
  }

  DType dtype;
  DType integer;
  int fraction_bits;
  int bias;
};

}  // namespace frit::ops
