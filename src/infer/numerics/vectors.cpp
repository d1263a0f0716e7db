#include "infer/numerics/vectors.h"

#include <algorithm>
#include <cstring>

#include "base/shape_math.h"

namespace frit::infer {

Type padded_type(DType dtype, std::int64_t dimension) {
  return {dtype, {round_up(dimension, kBlockBytes / item_size(dtype))}};
}

VectorPool::VectorPool(DType dtype, std::int64_t dimension)
    : dtype_(dtype),
      dimension_(dimension),
      blocks_(padded_type(dtype, dimension).bytes() / kBlockBytes) {}

void VectorPool::grow() {
  // The spare block lets the vector start on a cache line.
  Storage storage = Storage::allocate((blocks_ + 1) * kBlockBytes);
  const auto address = reinterpret_cast<std::intptr_t>(storage.data());
  std::byte* data = storage.data() + (round_up(address, kBlockBytes) - address);
  slots_.push_back({std::move(storage), data, &first_free_});
  first_free_ = &slots_.back();
}

Vector VectorPool::copy_of(const std::byte* elements) {
  Vector vector = take();
  std::memset(vector.data() + ((blocks_ - 1) * kBlockBytes), 0, kBlockBytes);
  std::memcpy(vector.data(), elements, dimension_ * item_size(dtype_));
  return vector;
}

Vector VectorPool::from_doubles(std::span<const double> values) {
  if (dtype_ == DType::Float64) return copy_of(std::as_bytes(values).data());
  const std::vector<float> narrow(values.begin(), values.end());
  return copy_of(std::as_bytes(std::span(narrow)).data());
}

std::vector<double> VectorPool::to_doubles(const std::byte* elements) const {
  const auto widened = [&](const auto* first) {
    return std::vector<double>(first, first + dimension_);
  };
  return dtype_ == DType::Float64 ? widened(reinterpret_cast<const double*>(elements))
                                  : widened(reinterpret_cast<const float*>(elements));
}

}  // namespace frit::infer
