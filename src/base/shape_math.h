#pragma once

#include <cstdint>

#include "frit/shape.h"

namespace frit {

/// Raises a value error for a negative length, too many axes, or bytes beyond 63 bits.
void check_representable(const Type& type);

/// Row-major strides, in elements.
Dims row_major_strides(const Shape& shape);

/// The entries of `dims` at `axes`, in that order.
Dims select_axes(const Dims& dims, const Dims& axes);

/// The axes below `rank` that are not in `axes`, ascending.
Dims other_axes(int rank, const Dims& axes);

/// Whether the shapes are equal but for axes of length 1.
bool only_moves_unit_axes(const Shape& from, const Shape& to);

Dims concatenated(Dims first, const Dims& second);

/// `dims` without its first `count` entries.
inline Dims drop_leading(const Dims& dims, std::size_t count) {
  return {dims.begin() + count, dims.end()};
}

constexpr std::int64_t divide_rounding_up(std::int64_t count, std::int64_t divisor) {
  return (count / divisor) + (count % divisor > 0 ? 1 : 0);
}

constexpr std::int64_t round_up(std::int64_t count, std::int64_t multiple) {
  return divide_rounding_up(count, multiple) * multiple;
}

}  // namespace frit
