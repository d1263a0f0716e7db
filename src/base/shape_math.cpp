#include "base/shape_math.h"

#include <algorithm>
#include <ranges>

#include "base/fail.h"

namespace frit {

std::string to_string(const Dims& dims) {
  return concat('(', join(dims, ", "), dims.size() == 1 ? ",)" : ")");
}

std::string to_string(const Type& type) {
  return concat(type.dtype, '[', join(type.shape, ","), ']');
}

void check_representable(const Type& type) {
  if (type.rank() > kMaxRank) {
    fail(ErrorKind::Value, "an array has at most ", kMaxRank, " axes, not ", type.rank());
  }
  std::int64_t bytes = item_size(type.dtype);
  for (const std::int64_t length : type.shape) {
    if (length < 0) fail(ErrorKind::Value, "negative dimensions are not allowed: ", type.shape);
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(length, 1), &bytes)) {
      fail(ErrorKind::Value, "array is too big: the bytes of ", type, " do not fit in 63 bits");
    }
  }
}

Dims row_major_strides(const Shape& shape) {
  Dims strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

Dims select_axes(const Dims& dims, const Dims& axes) {
  Dims selected;
  for (const std::int64_t axis : axes) selected.push_back(dims[axis]);
  return selected;
}

Dims other_axes(int rank, const Dims& axes) {
  Dims others;
  for (int axis = 0; axis < rank; ++axis) {
    if (std::ranges::find(axes, axis) == axes.end()) others.push_back(axis);
  }
  return others;
}

bool only_moves_unit_axes(const Shape& from, const Shape& to) {
  const auto without_units = std::views::filter([](std::int64_t length) { return length != 1; });
  return std::ranges::equal(from | without_units, to | without_units);
}

Dims concatenated(Dims first, const Dims& second) {
  first.append(second.begin(), second.end());
  return first;
}

}  // namespace frit
