#pragma once

#include "transforms/autodiff/singularities.h"

/// The derivative rules of graph/contraction.h. Null stands for zeros.
namespace frit::transforms {

/// At least one operand has a tangent.
NodePtr contraction_tangent(const Operation& operation, NodeSpan operands, NodeSpan tangents);

/// The cotangent of the operand that is null, which has the given shape.
NodePtr transpose_contraction(NodeSpan operands, const NodePtr& cotangent, const Shape& shape);

/// The reach of zeros.h. The operands' reaches have their full shape. `is_held` has, for each
/// operand, null or where it is a zero that does not move.
NodePtr contraction_reach(const Type& result, NodeSpan reaches, NodeSpan is_held);

/// `tangent`, marked so that it absorbs anything where all the terms have a zero that does not
/// move.
NodePtr with_empty_lines_absorbing(NodeSpan operands, NodeSpan tangents, const NodePtr& tangent);

/// Near an infinite slope, each zero of an operand matters, and only the elementwise rules see
/// them. Returns the program with such contractions written as sums, unless BLAS is to compute
/// them, or null if it has none. Its values are the same.
graph::ProgramPtr with_singular_contractions_expanded(const Program& program,
                                                      std::span<const Facts> facts,
                                                      std::span<const Singularity> outputs);

}  // namespace frit::transforms
