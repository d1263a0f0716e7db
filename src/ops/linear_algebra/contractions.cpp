#include "frit/contractions.h"

#include <algorithm>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/products.h"
#include "frit/reductions.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"

namespace frit {
namespace {

Array axis_last(std::string_view operation, const Array& x, int axis) {
  return moveaxis(x, ops::normalize_axis(operation, axis, x.ndim()), -1);
}

}  // namespace

Array inner(const Array& x, const Array& y) {
  if (x.ndim() == 0 || y.ndim() == 0) return multiply(asarray(x), asarray(y));
  return tensordot(x, y, {-1}, {-1});
}

Array vdot(const Array& x, const Array& y) { return dot(conj(ravel(x)), ravel(y)); }

Array vecdot(const Array& x, const Array& y, int axis) {
  const ops::Composition composition;
  const Array left = axis_last("vecdot", x, axis);
  const Array right = axis_last("vecdot", y, axis);
  if (left.shape().back() != right.shape().back()) {
    fail(ErrorKind::Value, "vecdot: shapes ", x.shape(), " and ", y.shape(), " differ on axis ",
         axis);
  }
  return composition.finish(sum(conj(left) * right, -1, false, ops::promote(x, y)));
}

Array cross(const Array& x, const Array& y, int axis) {
  const ops::Composition composition;
  const Array left = axis_last("cross", x, axis);
  const Array right = axis_last("cross", y, axis);
  if (left.shape().back() != 3 || right.shape().back() != 3) {
    fail(ErrorKind::Value, "cross: axis ", axis, " must have length 3, and the shapes are ",
         x.shape(), " and ", y.shape());
  }
  const std::vector<Array> a = unstack(left, -1);
  const std::vector<Array> b = unstack(right, -1);
  const auto component = [&](int i, int j) { return (a[i] * b[j]) - (a[j] * b[i]); };
  return composition.finish(stack({component(1, 2), component(2, 0), component(0, 1)}, axis));
}

Array kron(const Array& x, const Array& y) {
  const ops::Composition composition;
  const int rank = std::max(x.ndim(), y.ndim());
  const Shape outer_lengths = concatenated(Shape(rank - x.ndim(), 1), x.shape());
  const Shape inner_lengths = concatenated(Shape(rank - y.ndim(), 1), y.shape());
  Shape spread_x;
  Shape spread_y;
  for (int axis = 0; axis < rank; ++axis) {
    spread_x = concatenated(spread_x, {outer_lengths[axis], 1});
    spread_y = concatenated(spread_y, {1, inner_lengths[axis]});
  }
  const Array blocks = reshape(asarray(x), spread_x) * reshape(asarray(y), spread_y);
  Shape shape = outer_lengths;
  for (int axis = 0; axis < rank; ++axis) shape[axis] *= inner_lengths[axis];
  return composition.finish(reshape(blocks, shape));
}

}  // namespace frit
