#include "ops/manipulation/strided_copy.h"

#include <cstring>

#include "base/shape_math.h"

namespace frit::ops {
namespace {

template <int kWidth>
void copy_row(std::int64_t count, const std::byte* from, std::int64_t from_stride, std::byte* to,
              std::int64_t to_stride) {
  if (from_stride == kWidth && to_stride == kWidth) {
    std::memcpy(to, from, count * kWidth);
    return;
  }
  for (std::int64_t i = 0; i < count; ++i)
    std::memcpy(to + (i * to_stride), from + (i * from_stride), kWidth);
}

auto row_copier(int width) {
  switch (width) {
    case 1: return copy_row<1>;
    case 2: return copy_row<2>;
    case 4: return copy_row<4>;
    case 8: return copy_row<8>;
    default: return copy_row<16>;
  }
}

}  // namespace

Dims row_major_byte_strides(const Type& type) {
  Dims strides = row_major_strides(type.shape);
  for (std::int64_t& stride : strides) stride *= item_size(type.dtype);
  return strides;
}

void copy_strided(const Type& type, const std::byte* from, const Dims& from_strides, std::byte* to,
                  const Dims& to_strides) {
  const int width = item_size(type.dtype);
  // A row takes in every trailing axis that continues it on both sides.
  int outer = type.rank();
  std::int64_t count = 1;
  const std::int64_t from_stride = outer == 0 ? width : from_strides.back();
  const std::int64_t to_stride = outer == 0 ? width : to_strides.back();
  while (outer > 0 && from_strides[outer - 1] == count * from_stride &&
         to_strides[outer - 1] == count * to_stride) {
    count *= type.shape[--outer];
  }

  const auto copy = row_copier(width);
  Dims position(outer, 0);
  for (std::int64_t left = type.size(); left > 0; left -= count) {
    copy(count, from, from_stride, to, to_stride);
    for (int axis = outer - 1; axis >= 0; --axis) {
      const bool wraps = ++position[axis] == type.shape[axis];
      const std::int64_t steps = wraps ? 1 - type.shape[axis] : 1;
      from += steps * from_strides[axis];
      to += steps * to_strides[axis];
      if (!wraps) break;
      position[axis] = 0;
    }
  }
}

}  // namespace frit::ops
