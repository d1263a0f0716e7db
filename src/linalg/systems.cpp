#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/linalg.h"
#include "frit/manipulation.h"
#include "frit/products.h"
#include "frit/sorting.h"
#include "graph/routine_calls.h"
#include "graph/sequences.h"
#include "linalg/matrices.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"

namespace frit::linalg {
namespace {

using graph::NodePtr;

constexpr std::string_view kSingular = "Singular matrix. For a least-squares solution, use lstsq";

template <class Routine>
Array solve_with(std::string_view operation, const Array& a, const Array& b, bool check,
                 const Routine& routine) {
  const ops::Composition composition;
  const auto [left, right] = as_system(operation, as_square_matrices(operation, a), b);
  const Shape batch =
      broadcast_shapes(graph::batched_shape(left.node()), graph::batched_shape(right.node()));
  const auto in_batch = [&](const Array& side) {
    return graph::broadcast(side.node(),
                            concatenated(batch, drop_leading(side.shape(), side.ndim() - 2)));
  };
  const auto results = routine(in_batch(left), in_batch(right));
  const Array x = check ? checked_results(operation, kSingular, results)[0] : Array(results[0]);
  return composition.finish(b.ndim() == 1 ? squeeze(x, -1) : x);
}

}  // namespace

Array solve(const Array& a, const Array& b, bool check) {
  return solve_with("solve", a, b, check, graph::solve);
}

Array solve_triangular(const Array& a, const Array& b, Triangle triangle, bool unit_diagonal,
                       bool check) {
  return solve_with("solve_triangular", a, b, check, [&](NodePtr left, NodePtr right) {
    if (is_complex(left->dtype()) && !unit_diagonal) {
      // Turning each equation makes its diagonal element real, as the routine needs it to be.
      const Array turn = expand_dims(conj(sign(diagonal(Array(left), 0, -2, -1))), -1);
      left = (Array(left) * turn).node();
      right = (Array(right) * turn).node();
    }
    return graph::solve_triangular(left, right, triangle == Triangle::Lower, unit_diagonal);
  });
}

Array cho_solve(const Array& factor, const Array& b, Triangle triangle) {
  const Array matrices = as_square_matrices("cho_solve", factor);
  const Array lower = triangle == Triangle::Lower ? matrices : adjoint(matrices);
  const Array half =
      solve_triangular(lower, as_system("cho_solve", matrices, b).second, Triangle::Lower);
  const Array x = solve_triangular(adjoint(lower), half, Triangle::Upper);
  return b.ndim() == 1 ? squeeze(x, -1) : x;
}

Lu lu_factor(const Array& a) {
  const std::vector<NodePtr> results = graph::lu(as_square_matrices("lu_factor", a).node());
  return {Array(results[0]), Array(results[1]).astype(DType::Int32)};
}

Array lu_solve(const Lu& lu, const Array& b, bool transposes, bool check) {
  const auto [factors, right] =
      as_system("lu_solve", as_square_matrices("lu_solve", lu.factors), b);
  const std::int64_t side = graph::rows(factors.node());
  ops::require_integers("lu_solve", "the pivots", lu.pivots);
  if (lu.pivots.shape() != graph::batched_shape(factors.node(), {side}))
    fail(ErrorKind::Value, "lu_solve: pivots of shape ", lu.pivots.shape(),
         " do not fit factors of shape ", factors.shape());
  const Array pivots =
      ops::checked(lu.pivots.astype(DType::Int64), (lu.pivots < 0) | (lu.pivots >= side),
                   {ErrorKind::Value, "lu_solve: a pivot is out of range"});
  const Array rows(graph::with_swapped_rows(
      broadcast_to(ops::positions(side, 1), concatenated(pivots.shape(), {1})).node(),
      pivots.node()));
  const auto picked = [](const Array& x, const Array& order) {
    const std::vector<Array> both = broadcast_arrays({x, order});
    return Array(graph::gather_along(both[0].node(), both[1].node(), both[0].ndim() - 2));
  };
  Array x = right;
  if (transposes) {
    x = solve_triangular(matrix_transpose(factors), x, Triangle::Lower, false, check);
    x = picked(solve_triangular(matrix_transpose(factors), x, Triangle::Upper, true, false),
               argsort(rows, -2));
  } else {
    x = solve_triangular(factors, picked(x, rows), Triangle::Lower, true, false);
    x = solve_triangular(factors, x, Triangle::Upper, false, check);
  }
  return b.ndim() == 1 ? squeeze(x, -1) : x;
}

Array inv(const Array& a, bool check) {
  const Array square = as_square_matrices("inv", a);
  return solve_with("inv", square, eye(square.shape().back(), {}, 0, square.dtype()), check,
                    graph::solve);
}

Array matrix_power(const Array& a, std::int64_t exponent) {
  as_square_matrices("matrix_power", a);
  Array base = exponent < 0 ? inv(a) : a;
  std::optional<Array> result;
  for (; exponent != 0; exponent /= 2) {
    if (exponent % 2 != 0) result = result ? matmul(*result, base) : base;
    if (exponent / 2 != 0) base = matmul(base, base);
  }
  return result ? *result : broadcast_to(eye(a.shape().back(), {}, 0, a.dtype()), a.shape());
}

}  // namespace frit::linalg
