#pragma once

#include <vector>

#include "graph/node.h"

/// What routine_calls.h does for complex matrices.
///
/// Solves and Cholesky factors come from the real routines, and so share their
/// derivatives and devices: writing each a + bi as the block (a, -b; b, a) keeps sums, products,
/// inverses and positive definiteness. The other decompositions would lose that structure wherever
/// their factors are not unique, so they have routines of their own.
namespace frit::graph {

/// The real matrices of blocks, with twice the rows and columns.
NodePtr as_blocks(const NodePtr& matrix);
/// The first column of each block, which determines it, and the way back.
NodePtr as_column_pairs(const NodePtr& matrix);
NodePtr from_column_pairs(const NodePtr& pairs);
NodePtr from_blocks(const NodePtr& blocks);

/// Square matrices without the imaginary parts of their diagonals. Their blocks form a triangle if
/// they do.
NodePtr with_real_diagonal(const NodePtr& square);

/// A library call in which each complex operand and result passes as its two parts.
std::vector<NodePtr> call_with_parts(Routine routine, const NodePtr& operand,
                                     const std::vector<Type>& result_types,
                                     RoutineOptions options = {});

}  // namespace frit::graph
