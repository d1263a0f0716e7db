#include <algorithm>
#include <limits>

#include "frit/autodiff.h"
#include "frit/elementwise.h"
#include "frit/linalg.h"
#include "frit/manipulation.h"
#include "frit/products.h"
#include "frit/reductions.h"
#include "graph/routine_calls.h"
#include "linalg/matrices.h"
#include "ops/complex/operations.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"

namespace frit::linalg {
namespace {

using ops::constant;

// Which of the singular values `s` of `a` count.
Array significant(const Array& a, const Array& s, const std::optional<Array>& rtol) {
  const double epsilon = s.dtype() == DType::Float32 ? std::numeric_limits<float>::epsilon()
                                                     : std::numeric_limits<double>::epsilon();
  const auto longer_side =
      static_cast<double>(std::max(graph::rows(a.node()), graph::columns(a.node())));
  const Array greatest =
      ops::slice_axis(s, s.ndim() - 1, 0, std::min<std::int64_t>(s.shape().back(), 1));
  return s > greatest * (rtol ? expand_dims(rtol->astype(s.dtype()), -1) : longer_side * epsilon);
}

// A singular value that rounding the elements of `a` to single precision could have made of 0.
// Unlike a share of the greatest value, this does not depend on the units of the rows and columns.
Array is_rounding_error(const Array& a, const Svd& parts) {
  const Array shift = sum(abs(parts.u) * matmul(abs(a), matrix_transpose(abs(parts.vh))), -2);
  return parts.s <= shift * constant(double{std::numeric_limits<float>::epsilon()});
}

// The pseudo-inverse is `vectors` times the adjoint of `u`. As in NumPy, these are in double
// precision.
struct Inversion {
  Array u;
  Array vectors;
  Array singular_values;
  Array counts;

  Array matrix() const { return matmul(vectors, adjoint(u)); }
};

Inversion invert(const Array& a, const std::optional<Array>& rtol) {
  const Array precise = a.astype(promote_types(a.dtype(), DType::Float64));
  const Svd parts = svd(precise, false);
  Array counts = significant(a, parts.s, rtol);
  if (!rtol && a.dtype() != precise.dtype()) counts = counts & ~is_rounding_error(precise, parts);
  const Array inverses = where(counts, reciprocal(parts.s), constant(0));
  return {parts.u, adjoint(parts.vh) * expand_dims(inverses, -2), parts.s, counts};
}

// The adjoint of `p` is `size` times `unit`. Moving the size to another factor keeps a product of
// the two from overflowing.
std::pair<Array, Array> size_and_unit_adjoint(const Array& p) {
  const Array size = stop_gradient(sum(abs(p), {-2, -1}, true));
  const Array safe = where(size == constant(0), constant(1), size);
  return {safe, adjoint(p) / safe};
}

// Singular vectors have no derivative where their values are equal, but the pseudo-inverse `p`
// does.
Array pinv_tangent(const Array& a, const Array& p, const Array& tangent) {
  const auto [size, unit] = size_and_unit_adjoint(p);
  const Array relative = adjoint(tangent) * size;
  const Array right = matmul(matmul(p, unit), relative);
  const Array moved = matmul(matmul(relative, unit), p);
  return (right - matmul(matmul(right, a), p)) + (moved - matmul(matmul(p, a), moved)) -
         matmul(matmul(p, tangent), p);
}

// `value`, which is the pseudo-inverse of `a` without a derivative, with one.
Array as_pinv_of(const Array& a, const Array& value) {
  if (a.node()->trace == 0) return value;
  const auto rule = [&](const Array& at, const Array& tangent) {
    const Array p = as_pinv_of(at, value);
    return std::pair(p, pinv_tangent(at, p, tangent));
  };
  return custom_jvp([&](const Array&) { return value; }, rule)(a);
}

// The same for `value` = `p` b, given the pair of a and b.
using System = std::pair<Array, Array>;
Array as_solution_of(const System& system, const Array& p, const Array& value) {
  const auto rule = [&](const System& at, const System& tangent) {
    const auto& [a, b] = at;
    const auto& [da, db] = tangent;
    const Array inverse = as_pinv_of(a, p);
    const Array x = as_solution_of(at, p, value);
    const auto [size, unit] = size_and_unit_adjoint(inverse);
    const Array by_residual = matmul(unit, matmul(adjoint(da), (b - matmul(a, x)) * size));
    const Array turned = matmul(adjoint(da), matmul(adjoint(inverse), x));
    return std::pair(
        x, turned + matmul(inverse, db + by_residual - matmul(da, x) - matmul(a, turned)));
  };
  return custom_jvp([&](const System&) { return value; }, rule)(system);
}

}  // namespace

LeastSquares lstsq(const Array& a, const Array& b, const std::optional<Array>& rtol) {
  const auto [left, right] = as_system("lstsq", as_matrices("lstsq", a), b);
  const DType dtype = left.dtype();
  const Inversion inverse = invert(left, rtol);
  Array x = matmul(inverse.vectors, matmul(adjoint(inverse.u), right));
  if (left.node()->trace != 0) {
    x = as_solution_of({left.astype(x.dtype()), right.astype(x.dtype())},
                       stop_gradient(inverse.matrix()), stop_gradient(x));
  }
  const Array residuals = sum(ops::squared_magnitude(matmul(left, x) - right), -2);
  return {(b.ndim() == 1 ? squeeze(x, -1) : x).astype(dtype), residuals.astype(real_dtype(dtype)),
          count_nonzero(inverse.counts, -1), inverse.singular_values.astype(real_dtype(dtype))};
}

Array pinv(const Array& a, const std::optional<Array>& rtol) {
  const Array matrices = as_matrices("pinv", a);
  const Array value = stop_gradient(invert(matrices, rtol).matrix());
  return as_pinv_of(matrices.astype(value.dtype()), value).astype(matrices.dtype());
}

Array matrix_rank(const Array& a, const std::optional<Array>& rtol) {
  if (a.ndim() < 2) return any(a).astype(DType::Int64);
  return count_nonzero(significant(a, svdvals(a), rtol), -1);
}

}  // namespace frit::linalg
