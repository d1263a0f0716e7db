#pragma once

#include <limits>

namespace frit::math {

/// A pivot counts as 0 if it is less than this share of the magnitudes that elimination subtracted
/// from it, since it is then only their rounding. Scaling a row or a column does not change that.
template <class Float>
inline constexpr double kPivotNoise = 2.0 * std::numeric_limits<Float>::epsilon();

}  // namespace frit::math
