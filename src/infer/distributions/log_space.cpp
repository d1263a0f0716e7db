#include "infer/distributions/log_space.h"

#include "frit/elementwise.h"
#include "frit/reductions.h"
#include "ops/core/operands.h"

namespace frit::distributions {

Array scalar_like(const Array& model, double value) {
  return Array(graph::constant(model.dtype(), value));
}

Array weighted(const Array& weight, const Array& x) {
  return ops::record("log_prob", graph::ScalarOp::Scale, x.dtype(), weight, x);
}

Array sum_last(const Array& x, int rank) {
  Dims axes;
  for (int axis = -rank; axis < 0; ++axis) axes.push_back(axis);
  return rank == 0 ? x : sum(x, axes);
}

// Beyond kHuge, log(1 + x^2) rounds to 2 log(1 + |x|), so one logarithm serves both cases.
Array log_one_plus_square(const Array& x) {
  constexpr double kHuge = 1e18;
  const Array is_huge = abs(x) > kHuge;
  const Array one = scalar_like(x, 1);
  return log1p(x * where(is_huge, copysign(one, x), x)) * where(is_huge, 2 * one, one);
}

}  // namespace frit::distributions
