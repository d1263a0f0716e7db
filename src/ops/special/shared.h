#pragma once

#include <limits>
#include <string_view>
#include <utility>

#include "frit/array.h"

namespace frit::special {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kLogRootTwoPi = 0.91893853320467274178;

/// `x` as floats. A complex `x` is a type error.
Array as_real(std::string_view operation, const Array& x);
/// The same for two operands that broadcast, in one dtype.
std::pair<Array, Array> as_real(std::string_view operation, const Array& x, const Array& y);

/// sin(pi x), which is exact at the integers.
Array sin_pi(const Array& x);

/// From here on, seven terms of Stirling's series are exact in float64.
inline constexpr double kStirlingFrom = 10;
/// gammaln(x) - ((x - 1/2) log(x) - x + log(2 pi) / 2), for floats from there on.
Array stirling_remainder(const Array& x);

/// Whether `a` and `b` are integers of which one and their sum are poles of gamma. Then B(a, b) is
/// (-1)^b B(1 - a - b, b), where `b` is the positive one.
Array poles_cancel(const Array& a, const Array& b);

/// log |gamma(a + b) / gamma(a)| for floats, without the cancellation at a large `a`.
Array log_gamma_ratio(const Array& a, const Array& b);

}  // namespace frit::special
