#pragma once

#include "frit/padding.h"

/// The windows of filters on arrays of any rank.
namespace frit::signal {

/// Up to here, a window is one fused pass, and so is its gradient.
inline constexpr std::int64_t kUnrolledWindow = 81;

/// The places at which a window fits into an array.
Shape valid_shape(const Shape& array, const Shape& window);

/// At each of those places, the sum of the products with `weights`, which has the rank and dtype of
/// x. With `skips_zeros`, a weight of 0 hides an infinity or a NaN.
Array correlate_valid(const Array& x, const Array& weights, bool skips_zeros = false);

}  // namespace frit::signal
