#pragma once

#include <span>

#include "graph/node.h"
#include "graph/program.h"

/// Routine::SparseProduct, in other primitives.
namespace frit::graph {

/// For each of `count` stored values, the Int64 number of its row, given the rows' `starts`.
/// Leading axes are a batch.
NodePtr rows_of_entries(const NodePtr& starts, std::int64_t count);

/// The product of `values` at (`rows`, `columns`), which are Int64, with the matrix `x`.
NodePtr scattered_product(const NodePtr& values, const NodePtr& rows, const NodePtr& columns,
                          const NodePtr& x, std::int64_t row_count);

/// The routine as a gather and a scatter. A device can run that, and it has derivatives.
ProgramPtr sparse_composition(std::span<const Type> operands);

}  // namespace frit::graph
