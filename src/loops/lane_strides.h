#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "loops/nest.h"

namespace frit::loops {

inline constexpr std::int64_t kUniform = 0;
inline constexpr std::int64_t kVarying = std::numeric_limits<std::int64_t>::min();

/// Strides up to this long are loaded as one span and shuffled.
inline constexpr std::int64_t kMaxShuffledStride = 4;

/// Whether to take the strides that hold away from the ends of arrays.
enum class Clamps : std::uint8_t { Heed, Ignore };

/// For each statement, how its value changes from lane to lane when the lanes take consecutive
/// values of `variable`: not at all, by a fixed stride, or in any way.
std::vector<std::int64_t> lane_strides(const Nest& nest, Id variable, Clamps clamps = Clamps::Heed);

}  // namespace frit::loops
