#pragma once

#include <cstdint>

#include "frit/array.h"

namespace frit::ops {

/// Up to here, a chain of multiplications is quicker than taking the factors apart. Changing it, or
/// the next one, changes bits.
inline constexpr std::int64_t kChainLength = 32;
/// The product of this many fractions leaves most of float32's range to its derivatives.
inline constexpr std::int64_t kGroupLength = 64;

/// The product of real or complex floats over the ascending `axes`, which vanish. A few factors are
/// multiplied from left to right, as in NumPy. Of more, the exponents are added apart, so that no
/// partial product overflows or underflows.
Array float_product(const Array& x, const Dims& axes);

}  // namespace frit::ops
