#pragma once

#include "graph/node.h"

/// Routine::Contraction, which stands for every product of floats until a program is run. An
/// operand that a batch shares just has length 1 there, so the derivatives of a batch of thin
/// products are single products too.
namespace frit::graph {

/// Either operand may be complex. A `side` is for real ones only.
NodePtr contraction(const NodePtr& x, const NodePtr& y, const Shape& result,
                    TangentSide side = TangentSide::Neither);

inline bool is_contraction(const Operation& operation) {
  return operation.primitive == Primitive::Library && operation.routine == Routine::Contraction;
}

/// The axes that a contraction sums, given the shapes of either operand and of the result.
Dims summed_axes(const Shape& operand, const Shape& result);

/// The shape of the products before they are summed, given the same.
Shape terms_shape(const Shape& operand, const Shape& result);

/// How many products that is.
double term_count(const Shape& operand, const Shape& result);

}  // namespace frit::graph
