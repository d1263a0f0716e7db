#pragma once

#include <cstddef>
#include <cstdint>

#include "frit/dtype.h"

namespace frit::infer {

/// The momenta of a stretch of trajectory, in the order in which it was built.
struct StretchMomenta {
  const std::byte* first;
  const std::byte* last;
  const std::byte* sum;
};

/// The sampler's passes over vectors of `blocks` blocks. Each gives the same bits on any processor.
struct VectorKernels {
  using In = const std::byte*;
  using Out = std::byte*;

  /// out = x + factor * y
  void (*add_scaled)(std::int64_t blocks, In x, double factor, In y, Out out);
  /// out = x * y
  void (*multiply)(std::int64_t blocks, In x, In y, Out out);
  double (*inner)(std::int64_t blocks, In x, In y);

  /// A leapfrog step up to the gradient: new_momentum = momentum + step / 2 * force, and
  /// new_position = position + step * scales * new_momentum.
  void (*kick_and_drift)(std::int64_t blocks, double step, In scales, In force, In momentum,
                         In position, Out new_momentum, Out new_position);
  /// The rest of it: force = scales * gradient, and momentum += step / 2 * force. Returns the
  /// momentum's sum of squares.
  double (*kick)(std::int64_t blocks, double step, In scales, In gradient, Out force, Out momentum);

  /// Adds the sums of two stretches that follow each other, and returns whether they make a U-turn:
  /// the whole, or either of them with the nearest state of the other.
  bool (*join)(std::int64_t blocks, StretchMomenta earlier, StretchMomenta later, Out sum);

  /// out = matrix @ x for a triangular matrix of the padded size. It is stored as panels of one
  /// block of rows, each panel column after column.
  void (*triangular_product)(std::int64_t blocks, In matrix, bool is_lower, In x, Out out);
};

/// The kernels for the widest instructions that the processor has and `vector_bytes` allows.
const VectorKernels& vector_kernels(DType dtype);

}  // namespace frit::infer
