#pragma once

#include <cstddef>
#include <cstdint>

#include "base/function_ref.h"
#include "base/strided_view.h"

namespace frit::routines {

/// An array seen as the vectors along one of its axes, numbered in row-major order of the others.
/// Strides count elements.
struct Lines {
  Lines(const StridedView& array, int axis);

  const StridedView& array;
  int axis;
  std::int64_t count = 1;
  std::int64_t length;
  std::int64_t stride;
  /// The stride along the axis in a row-major array of the same shape.
  std::int64_t result_stride = 1;

  DType dtype() const { return array.type.dtype; }
  const std::byte* start(std::int64_t line) const;
  /// Where the line starts in that row-major array.
  std::int64_t result_start(std::int64_t line) const {
    if (result_stride == 1) return line * length;
    return (line / result_stride * result_stride * length) + (line % result_stride);
  }
};

/// One member of a batch that has the first `batch_rank` axes, numbered in row-major order.
StridedView member_of(const StridedView& array, int batch_rank, std::int64_t member);

/// Cuts [0, count) into pieces of about `piece`, and runs `task(begin, end, worker)` on each. As in
/// `parallel_for`, tasks must not throw.
void for_each_piece(std::int64_t count, std::int64_t piece, int workers,
                    FunctionRef<void(std::int64_t, std::int64_t, int)> task);

}  // namespace frit::routines
