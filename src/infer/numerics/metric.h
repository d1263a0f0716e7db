#pragma once

#include "infer/numerics/matrices.h"

namespace frit::infer {

/// A covariance, or an inverse mass matrix, as a diagonal with a low-rank correction. Once
/// positions are divided by `scales`, it has `variances` along the orthonormal `directions`, and 1
/// along all others. It equals L @ L.T, where L stretches along the directions and then scales.
struct Metric {
  Numbers scales;
  Rows directions;
  Numbers variances;

  /// L @ x
  Numbers from_standard(Numbers x) const;
  /// L.T @ gradient
  Numbers to_standard_gradient(Numbers gradient) const;
  /// log(det(L))
  double log_volume() const;
  /// A lower triangular factor of the same matrix.
  Rows triangular_factor() const;
  /// Whether it is finite and positive definite.
  bool is_valid() const;
};

/// The multiply-adds that a leapfrog step spends on a correction of this rank. It is applied as a
/// triangular matrix where that takes fewer.
double correction_work(std::size_t dimension, std::size_t rank);
bool is_cheaper_dense(std::size_t dimension, std::size_t rank);

}  // namespace frit::infer
