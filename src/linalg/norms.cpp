#include <cmath>

#include "base/fail.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/linalg.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "graph/routine_calls.h"
#include "linalg/matrices.h"
#include "ops/complex/operations.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"

namespace frit::linalg {
namespace {

using ops::constant;

// The greatest of no magnitudes is 0.
Array extreme(const Array& magnitudes, bool greatest, const Axes& axes, bool keepdims) {
  if (!greatest) return min(magnitudes, axes, keepdims);
  return magnitudes.size() == 0 ? sum(magnitudes, axes, keepdims) : max(magnitudes, axes, keepdims);
}

Array power_norm(const Array& x, double order, const Dims& axes, bool keepdims) {
  if (std::isinf(order)) return extreme(abs(x), order > 0, axes, keepdims);
  if (order == 0) return count_nonzero(x, axes, keepdims).astype(real_dtype(x.dtype()));
  if (order == 2) {
    // Derivative rules know that a distance has gradient 0 at 0, so this is one from the origin.
    const Array offsets = x.node()->trace == 0 ? x : x - constant(0);
    return sqrt(sum(ops::squared_magnitude(offsets), axes, keepdims));
  }
  const Array total = sum(power(abs(x), order), axes, keepdims);
  const Array root = power(total, 1 / order);
  // The root is infinitely steep at 0, and the branch that is not taken has no gradient.
  return order > 1 ? where(total == constant(0), constant(0), root) : root;
}

// As `abs` is, each is flat at 0.
Array singular_values(const Array& matrices) { return abs(svdvals(matrices)); }

// The two axes vanish.
Array matrix_norm(const Array& x, Order order, const Dims& axes) {
  if (order.kind == Order::Kind::Frobenius) return power_norm(x, 2, axes, false);
  const Array matrices = moveaxis(x, axes, {-2, -1});
  if (order.kind == Order::Kind::Nuclear) return sum(singular_values(matrices), -1);
  const double magnitude = std::abs(order.power);
  if (magnitude != 1 && magnitude != 2 && !std::isinf(magnitude)) {
    fail(ErrorKind::Value,
         "norm: the order of a matrix norm is 1, 2, infinity, their negatives, Frobenius or "
         "nuclear, not ",
         order.power);
  }
  const Array candidates =
      magnitude == 2 ? singular_values(matrices) : sum(abs(matrices), magnitude == 1 ? -2 : -1);
  return extreme(candidates, order.power > 0, -1, false);
}

}  // namespace

Array vector_norm(const Array& x, double order, const Axes& axes, bool keepdims) {
  const ops::Composition composition;
  return composition.finish(
      power_norm(as_float(x), order, ops::normalize_axes("norm", axes, x.ndim()), keepdims));
}

Array norm(const Array& x, std::optional<Order> order, const Axes& axes, bool keepdims) {
  if (!order) return vector_norm(x, 2, axes, keepdims);
  const Dims reduced = ops::normalize_axes("norm", axes, x.ndim());
  if (reduced.size() == 1 && order->kind == Order::Kind::Power)
    return vector_norm(x, order->power, axes, keepdims);
  if (reduced.size() != 2) {
    fail(ErrorKind::Value, "norm: this order needs ",
         order->kind == Order::Kind::Power ? "one axis or two" : "two axes", ", and got axes ",
         reduced, " of shape ", x.shape());
  }
  const ops::Composition composition;
  const Array result = matrix_norm(as_float(x), *order, reduced);
  return composition.finish(keepdims ? expand_dims(result, reduced) : result);
}

Array cond(const Array& a, Order order) {
  const ops::Composition composition;
  const Array matrices = as_matrices("cond", a);
  if (order.kind != Order::Kind::Power || std::abs(order.power) != 2) {
    const Array identity = broadcast_to(
        eye(as_square_matrices("cond", a).shape().back(), {}, 0, matrices.dtype()), a.shape());
    const Array solved(graph::solve(matrices.node(), identity.node())[0]);
    const Array has_inverse = all(isfinite(solved), {-2, -1});
    const Array inverse = where(expand_dims(has_inverse, {-2, -1}), solved, identity);
    const Array size = matrix_norm(matrices, order, {-2, -1});
    const Array product = size * matrix_norm(inverse, order, {-2, -1});
    return composition.finish(
        where((has_inverse & ~isnan(product)) | isnan(size), product, constant(INFINITY)));
  }
  const Array values = svdvals(matrices);
  const Array ratio =
      where(min(values, -1) == constant(0), constant(INFINITY), max(values, -1) / min(values, -1));
  if (order.power > 0) return composition.finish(ratio);
  return composition.finish(where(max(values, -1) == constant(0), ratio, reciprocal(ratio)));
}

}  // namespace frit::linalg
