#pragma once

#include <string>

#include "backends/gpu/kernels/kernel_writer.h"

namespace frit::gpu {

/// An array in a buffer, as lines along one axis. They are numbered in row-major order of the other
/// axes. Distances count elements.
struct Lines {
  BufferId buffer = kNoBuffer;
  DType dtype = DType::Float32;
  std::int64_t offset = 0;
  std::int64_t length = 0;
  std::int64_t stride = 1;
  /// The other axes, with neighbours merged where they can be.
  Dims extents;
  Dims strides;

  static Lines along(const compiler::LibraryCall::Operand& array, int axis);
  /// As many lines of the same length, one after another in another buffer.
  Lines dense_in(BufferId other, DType other_dtype) const;

  std::int64_t count() const;
  std::int64_t bytes() const { return count() * length * item_size(dtype); }
  /// How many lines lie side by side, nearer to each other than the elements of one are.
  std::int64_t neighbours() const;
  /// A bound for its positions, and for the number of its elements.
  std::int64_t reach() const;

  /// The position of element `at` of a line. Both are names of the dtype that `reach` needs.
  std::string position(std::string_view line, std::string_view at) const;
};

}  // namespace frit::gpu
