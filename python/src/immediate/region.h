#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <cstddef>
#include <cstdint>

#include "frit/shape.h"

namespace frit::python {

/// A shape with strides and an offset in bytes. It holds no memory, so it costs nothing to make.
struct Region {
  static constexpr int kMostAxes = 8;
  using PerAxis = std::array<std::int64_t, kMostAxes>;

  int rank = 0;
  std::int64_t size = 1;
  std::int64_t offset = 0;
  PerAxis shape;
  PerAxis strides;

  void append(std::int64_t length, std::int64_t stride) {
    shape[rank] = length;
    strides[rank++] = stride;
    size *= length;
  }
  /// Gives it the strides of a new array whose elements are this wide.
  void make_dense(int width) {
    for (std::int64_t stride = width, axis = rank; axis-- > 0; stride *= shape[axis])
      strides[axis] = stride;
  }
  bool is_dense(int width) const;
  bool has_shape_of(const Region& other) const;
  Dims lengths() const { return {shape.begin(), shape.begin() + rank}; }

  /// Takes the shape that it and `other` broadcast to, if there is one. Its strides become invalid.
  [[nodiscard]] bool widen_to(const Region& other);
  /// What `key` selects, if it is a valid subscript of known integers, slices, None and `...`.
  /// `is_element` says whether NumPy would give a scalar.
  [[nodiscard]] bool select(nanobind::handle key, Region& part, bool& is_element) const;
};

/// Copies the elements at `source`, broadcast to the shape of `to`. The offsets are not added.
void copy_region(const std::byte* source, const Region& from, std::byte* target, const Region& to,
                 int width);

}  // namespace frit::python
