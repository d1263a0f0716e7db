#include "graph/routine_calls.h"

#include <algorithm>

#include "base/shape_math.h"
#include "graph/build.h"
#include "graph/complex_routines.h"
#include "graph/sequences.h"
#include "graph/trace.h"

namespace frit::graph {
namespace {

Type batched(const NodePtr& matrix, const Shape& core) {
  return {matrix->dtype(), batched_shape(matrix, core)};
}
Type batched_real(const NodePtr& matrix, const Shape& core) {
  return {real_dtype(matrix->dtype()), batched_shape(matrix, core)};
}
Type status(const NodePtr& matrix) { return {DType::Int64, batched_shape(matrix)}; }

std::vector<NodePtr> decompose(Routine if_real, Routine if_complex, const NodePtr& a,
                               const std::vector<Type>& types, Factors factors = Factors::None) {
  return call_with_parts(is_complex(a->dtype()) ? if_complex : if_real, a, types,
                         {.factors = factors});
}

// The first result is turned back into a complex matrix, and the status stays.
std::vector<NodePtr> rejoined(NodePtr (*join)(const NodePtr&),
                              const std::vector<NodePtr>& results) {
  return {join(results[0]), results[1]};
}

}  // namespace

Shape batched_shape(const NodePtr& matrix, const Shape& core) {
  return concatenated({matrix->shape().begin(), matrix->shape().end() - 2}, core);
}

std::vector<NodePtr> solve(const NodePtr& a, const NodePtr& b) {
  if (is_complex(a->dtype()))
    return rejoined(from_column_pairs, solve(as_blocks(a), as_column_pairs(b)));
  return library(Routine::Solve, {a, b}, {b->type, status(a)});
}

std::vector<NodePtr> solve_triangular(const NodePtr& a, const NodePtr& b, bool lower,
                                      bool unit_diagonal) {
  if (is_complex(a->dtype())) {
    return rejoined(from_column_pairs, solve_triangular(as_blocks(with_real_diagonal(a)),
                                                        as_column_pairs(b), lower, unit_diagonal));
  }
  return library(Routine::SolveTriangular, {a, b}, {b->type, status(a)},
                 {.is_lower = lower, .has_unit_diagonal = unit_diagonal});
}

std::vector<NodePtr> cholesky(const NodePtr& a) {
  if (is_complex(a->dtype())) {
    const auto factor = [](const NodePtr& blocks) {
      return with_real_diagonal(from_blocks(blocks));
    };
    return rejoined(factor, cholesky(as_blocks(with_real_diagonal(a))));
  }
  return library(Routine::Cholesky, {a}, {a->type, status(a)});
}

std::vector<NodePtr> determinant(const NodePtr& a) {
  const Type number = batched(a, {});
  return decompose(Routine::Determinant, Routine::ComplexDeterminant, a,
                   {number, batched_real(a, {}), number});
}

std::vector<NodePtr> lu(const NodePtr& a) {
  return decompose(Routine::Lu, Routine::ComplexLu, a,
                   {a->type, {DType::Int64, batched_shape(a, {rows(a)})}});
}

// Undoing the swaps, from the last, leads from each row to where it came from.
NodePtr with_swapped_rows(const NodePtr& matrix, const NodePtr& pivots) {
  if (matrix->type.size() == 0) return matrix;
  const Shape& shape = pivots->shape();
  const int last = pivots->type.rank() - 1;
  const auto undo = [&](const NodePtr& step, std::span<const NodePtr> sources) {
    const NodePtr row =
        elementwise(ScalarOp::Subtract, {constant(DType::Int64, rows(matrix) - 1), step});
    const NodePtr other = gather_along(pivots, broadcast(row, shape), last);
    const auto moved = [&](const NodePtr& from, const NodePtr& to, const NodePtr& otherwise) {
      return elementwise(ScalarOp::Select,
                         {elementwise(ScalarOp::Equal, {sources[0], from}), to, otherwise});
    };
    return std::vector{moved(row, other, moved(other, row, sources[0]))};
  };
  const NodePtr sources = loop(constant(DType::Int64, 0), constant(DType::Int64, rows(matrix)),
                               std::vector{broadcast(iota(rows(matrix)), shape)}, undo)[0];
  return gather_along(matrix,
                      broadcast(reshape(sources, concatenated(shape, {1})), matrix->shape()), last);
}

std::vector<NodePtr> qr(const NodePtr& a, Factors factors) {
  const std::int64_t inner = factors == Factors::Full ? rows(a) : std::min(rows(a), columns(a));
  std::vector<Type> types = {batched(a, {inner, columns(a)})};
  if (factors != Factors::None) types.push_back(batched(a, {rows(a), inner}));
  return decompose(Routine::Qr, Routine::ComplexQr, a, types, factors);
}

std::vector<NodePtr> symmetric_eigen(const NodePtr& a, Factors factors) {
  std::vector<Type> types = {batched_real(a, {rows(a)})};
  if (factors != Factors::None) types.push_back(a->type);
  types.push_back(status(a));
  return decompose(Routine::SymmetricEigen, Routine::HermitianEigen, a, types, factors);
}

std::vector<NodePtr> svd(const NodePtr& a, Factors factors) {
  const std::int64_t count = std::min(rows(a), columns(a));
  std::vector<Type> types = {batched_real(a, {count})};
  if (factors != Factors::None) {
    const bool is_full = factors == Factors::Full;
    types.push_back(batched(a, {rows(a), is_full ? rows(a) : count}));
    types.push_back(batched(a, {is_full ? columns(a) : count, columns(a)}));
  }
  types.push_back(status(a));
  return decompose(Routine::Svd, Routine::ComplexSvd, a, types, factors);
}

std::vector<NodePtr> eigen(const NodePtr& a, Factors factors) {
  const DType dtype = promote_types(a->dtype(), DType::Complex64);
  std::vector<Type> types = {{dtype, batched_shape(a, {rows(a)})}};
  if (factors != Factors::None) types.push_back({dtype, a->shape()});
  types.push_back(status(a));
  return decompose(Routine::Eigen, Routine::ComplexEigen, a, types, factors);
}

}  // namespace frit::graph
