#include "frit/products.h"

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "graph/contraction.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"
#include "ops/linear_algebra/products.h"

namespace frit {
namespace {

Shape batch_shape(const Array& x) {
  return {x.shape().begin(), x.shape().end() - std::min(x.ndim(), 2)};
}

Array product(std::string_view operation, const Array& x, const Array& y) {
  const std::int64_t inner = x.shape().back();
  if (inner != y.shape()[std::max(y.ndim() - 2, 0)]) {
    fail(ErrorKind::Value, operation, ": shapes ", x.shape(), " and ", y.shape(),
         " are not aligned. The last axis of the first must be as long as the ",
         y.ndim() == 1 ? "second" : "second's next to last");
  }
  const Shape batch = ops::broadcast_shapes(operation, batch_shape(x), batch_shape(y));
  const ops::Composition composition;
  const DType dtype = promote_types(x.dtype(), y.dtype());
  // A real operand stays real, which halves the work of a complex product.
  const Array left = x.astype(is_complex(x.dtype()) ? dtype : real_dtype(dtype));
  const Array right = y.astype(is_complex(y.dtype()) ? dtype : real_dtype(dtype));
  // The terms have the axes of the batch, then the rows, the inner axis and the columns.
  const int columns = y.ndim() > 1 ? 1 : 0;
  const int rank = static_cast<int>(batch.size()) + std::min(x.ndim(), 2) + columns;
  const auto with_axes = [&](const Array& operand, const Shape& last) {
    return reshape(operand, concatenated(Shape(rank - last.size(), 1), last));
  };
  Shape spread = y.shape();
  if (x.ndim() > 1 && y.ndim() > 1) spread.insert(spread.end() - 2, 1);
  return composition.finish(
      ops::sum_products(with_axes(left, concatenated(x.shape(), Shape(columns, 1))),
                        with_axes(right, spread), {rank - 1 - columns}));
}

Array as_matrix(const Array& x, const Dims& row_axes, const Dims& column_axes) {
  return reshape(transpose(x, concatenated(row_axes, column_axes)),
                 {element_count(select_axes(x.shape(), row_axes)),
                  element_count(select_axes(x.shape(), column_axes))});
}

Array contract(std::string_view operation, const Array& x, const Array& y, const Dims& x_axes,
               const Dims& y_axes) {
  const Dims x_summed = ops::normalize_axes(operation, x_axes, x.ndim());
  const Dims y_summed = ops::normalize_axes(operation, y_axes, y.ndim());
  if (select_axes(x.shape(), x_summed) != select_axes(y.shape(), y_summed)) {
    fail(ErrorKind::Value, operation, ": shapes ", x.shape(), " and ", y.shape(),
         " are not aligned on axes ", x_summed, " and ", y_summed);
  }
  const Dims x_kept = other_axes(x.ndim(), x_summed);
  const Dims y_kept = other_axes(y.ndim(), y_summed);
  const ops::Composition composition;
  return composition.finish(
      reshape(product(operation, as_matrix(x, x_kept, x_summed), as_matrix(y, y_summed, y_kept)),
              concatenated(select_axes(x.shape(), x_kept), select_axes(y.shape(), y_kept))));
}

}  // namespace

Array ops::sum_products(const Array& x, const Array& y, const Dims& axes) {
  const DType dtype = promote_types(x.dtype(), y.dtype());
  // Inner and outer products reuse nothing, and the rules of derivatives know a sum of squares.
  if (!is_inexact(dtype) || x.shape() == y.shape() ||
      element_count(select_axes(x.shape(), axes)) <= 1) {
    return axes.empty() ? x * y : sum(x * y, axes, false, dtype);
  }
  Shape shape = frit::broadcast_shapes(x.shape(), y.shape());
  for (const std::int64_t axis : axes) shape[axis] = 1;
  return reshape(Array(graph::contraction(x.node(), y.node(), shape)),
                 select_axes(shape, other_axes(x.ndim(), axes)));
}

Array matmul(const Array& x, const Array& y) {
  if (x.ndim() == 0 || y.ndim() == 0) {
    fail(ErrorKind::Value, "matmul: shapes ", x.shape(), " and ", y.shape(),
         " include a scalar. Use * instead");
  }
  return product("matmul", x, y);
}

Array dot(const Array& x, const Array& y) {
  if (x.ndim() == 0 || y.ndim() == 0) return multiply(x.with_weak(false), y.with_weak(false));
  if (y.ndim() <= 2) return product("dot", x, y);
  return contract("dot", x, y, {-1}, {-2});
}

Array tensordot(const Array& x, const Array& y, const Dims& x_axes, const Dims& y_axes) {
  return contract("tensordot", x, y, x_axes, y_axes);
}

Array outer(const Array& x, const Array& y) {
  return multiply(reshape(x, {x.size(), 1}), ravel(y));
}

Array trace(const Array& x, std::int64_t offset, int axis1, int axis2) {
  return sum(diagonal(x, offset, axis1, axis2), -1);
}

}  // namespace frit
