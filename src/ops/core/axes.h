#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "frit/array.h"

/// Checking the axes that users name, and working along one of them.
namespace frit::ops {

/// `axis` counted from the front. Raises an axis error if it is out of range.
int normalize_axis(std::string_view operation, std::int64_t axis, int rank);

/// The same for a list, in its order. An axis may be named only once.
Dims normalize_axes(std::string_view operation, const Axes& axes, int rank);

struct AlongAxis {
  Array array;
  int axis;

  std::int64_t length() const { return array.shape()[axis]; }
};

/// `x` and its checked axis, or the flat array and 0 if there is no axis.
AlongAxis along_axis(std::string_view operation, const Array& x, std::optional<int> axis);

/// `count` positions of one axis, from `start` on.
Array slice_axis(const Array& x, int axis, std::int64_t start, std::int64_t count,
                 std::int64_t step = 1);

/// 0, 1, ... `length` - 1, followed by `trailing` axes of length 1.
Array positions(std::int64_t length, int trailing = 0);

}  // namespace frit::ops
