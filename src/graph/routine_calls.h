#pragma once

#include <vector>

#include "graph/node.h"

/// One function for each factorisation, which works out the types of the results. routine.h gives
/// their meaning and order. They take complex matrices too, and then give complex results as pairs.
/// A triangular or Hermitian matrix's diagonal is taken to be real.
namespace frit::graph {

std::vector<NodePtr> solve(const NodePtr& a, const NodePtr& b);
std::vector<NodePtr> solve_triangular(const NodePtr& a, const NodePtr& b, bool lower,
                                      bool unit_diagonal);
std::vector<NodePtr> cholesky(const NodePtr& a);
std::vector<NodePtr> determinant(const NodePtr& a);
std::vector<NodePtr> lu(const NodePtr& a);
std::vector<NodePtr> qr(const NodePtr& a, Factors factors);
std::vector<NodePtr> symmetric_eigen(const NodePtr& a, Factors factors);
std::vector<NodePtr> svd(const NodePtr& a, Factors factors);
std::vector<NodePtr> eigen(const NodePtr& a, Factors factors);

/// The matrices, with the swaps of rows that `lu` reports.
NodePtr with_swapped_rows(const NodePtr& matrix, const NodePtr& pivots);

inline std::int64_t rows(const NodePtr& matrix) {
  return matrix->shape()[matrix->shape().size() - 2];
}
inline std::int64_t columns(const NodePtr& matrix) { return matrix->shape().back(); }

/// The batch axes of `matrix`, followed by `core`.
Shape batched_shape(const NodePtr& matrix, const Shape& core = {});

}  // namespace frit::graph
