#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "frit/indexing.h"

namespace frit::ops {

/// When an index that is out of range is reported, unless it is a constant.
enum class Reporting : std::uint8_t { OnRead, AtCall };

/// `indices` as int64. Unsigned ones beyond its range stay out of any axis's range.
Array as_positions(const Array& indices);

/// `indices` as int64 positions from the front of an axis, checked against its length.
Array checked_positions(std::string_view operation, const Array& indices, int axis,
                        std::int64_t length, Reporting reporting);

/// What a list of indices picks out of an array.
struct Selection {
  /// The array's shape, with an axis of length 1 for each new axis.
  Shape source;
  /// A window into `source`. It spans the axes that arrays index.
  Dims starts;
  Dims steps;
  Shape lengths;
  /// The axes of the window that stay, in order. The others have one position or an index array.
  Dims kept;
  /// The axes that arrays index, and their checked positions.
  Dims indexed;
  std::vector<Array> positions;
  /// The shape that those broadcast to, and how many kept axes come before it in the result.
  Shape picked;
  int picked_at = 0;

  Shape result_shape() const;
};

Selection select(const Shape& shape, const Indices& indices, Reporting reporting);

/// The number of axes that the indices name, and so leave none of to an ellipsis.
int consumed_axes(const Indices& indices);

/// The entry's array if it is a bool mask, or null.
const Array* as_mask(const Index& index);

/// If the subscript is one mask of several axes, the shape with those merged. One flat position for
/// each element then serves, where a position for each axis would take divisions.
std::optional<Shape> merged_by_mask(const Shape& shape, const Indices& indices);

}  // namespace frit::ops
