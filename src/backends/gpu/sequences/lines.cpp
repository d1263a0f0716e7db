#include "backends/gpu/sequences/lines.h"

#include <algorithm>

#include "base/shape_math.h"

namespace frit::gpu {

Lines Lines::along(const compiler::LibraryCall::Operand& array, int axis) {
  const auto& [buffer, type, offset, strides] = array;
  Lines lines{buffer, type.dtype, offset, type.shape[axis], strides[axis]};
  for (int other = 0; other < type.rank(); ++other) {
    const std::int64_t extent = type.shape[other];
    if (other == axis || extent == 1) continue;
    if (!lines.strides.empty() && lines.strides.back() == extent * strides[other]) {
      lines.extents.back() *= extent;
      lines.strides.back() = strides[other];
    } else {
      lines.extents.push_back(extent);
      lines.strides.push_back(strides[other]);
    }
  }
  return lines;
}

Lines Lines::dense_in(BufferId other, DType other_dtype) const {
  return along({other, {other_dtype, {count(), length}}, 0, {length, 1}}, 1);
}

std::int64_t Lines::count() const { return element_count(extents); }

std::int64_t Lines::neighbours() const {
  return !strides.empty() && std::abs(strides.back()) < std::abs(stride) ? extents.back() : 1;
}

std::int64_t Lines::reach() const {
  std::int64_t farthest = offset + (length * std::abs(stride));
  for (std::size_t i = 0; i < extents.size(); ++i) farthest += extents[i] * std::abs(strides[i]);
  return std::max(farthest, count() * length);
}

std::string Lines::position(std::string_view line, std::string_view at) const {
  std::string sum = stride == 1 ? std::string(at) : concat(at, " * ", stride);
  if (offset != 0) append(sum, " + ", offset);
  std::int64_t inner = 1;
  for (std::size_t i = extents.size(); i-- > 0; inner *= extents[i]) {
    append(sum, " + ", line, inner > 1 ? concat(" / ", inner) : "",
           i > 0 ? concat(" % ", extents[i]) : "", " * ", strides[i]);
  }
  return sum;
}

}  // namespace frit::gpu
