#include "frit/products.h"

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "graph/routine_calls.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"
#include "ops/linear_algebra/products.h"

namespace frit {
namespace {

// Up to these numbers of multiplications, fusing saves more than BLAS gains. With a vector, each
// element of the matrix is used once, so BLAS has no reuse to exploit and the limit is higher.
constexpr double kInlineMatrixWork = 4096;
constexpr double kInlineVectorWork = 32768;

Array sum_products(const Array& x, const Array& y, int axis) {
  return sum(x * y, axis, false, promote_types(x.dtype(), y.dtype()));
}

// Both operands have one precision and at least two axes, and their lengths agree.
Array multiply_matrices(const Array& x, const Array& y, const Shape& batch) {
  const std::int64_t rows = x.shape()[x.ndim() - 2];
  const std::int64_t inner = x.shape().back();
  const std::int64_t columns = y.shape().back();
  if (ops::is_inlined_product(x.dtype(), rows, inner, columns))
    return sum_products(expand_dims(x, -1), expand_dims(y, -3), -2);
  return Array(
      graph::matrix_product(graph::broadcast(x.node(), concatenated(batch, {rows, inner})),
                            graph::broadcast(y.node(), concatenated(batch, {inner, columns}))));
}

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
  if (y.ndim() == 1) {
    if (x.ndim() == 1 || ops::is_inlined_product(dtype, x.shape()[x.ndim() - 2], inner, 1))
      return composition.finish(sum_products(left, right, -1));
    return composition.finish(squeeze(multiply_matrices(left, expand_dims(right, 1), batch), -1));
  }
  if (x.ndim() == 1)
    return composition.finish(squeeze(multiply_matrices(expand_dims(left, 0), right, batch), -2));
  return composition.finish(multiply_matrices(left, right, batch));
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

bool ops::is_inlined_product(DType dtype, std::int64_t rows, std::int64_t inner,
                             std::int64_t columns) {
  if (!is_inexact(dtype) || inner <= 1 || (rows == 1 && columns == 1)) return true;
  const double work = static_cast<double>(rows * inner) * static_cast<double>(columns);
  return work <= (rows == 1 || columns == 1 ? kInlineVectorWork : kInlineMatrixWork);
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
