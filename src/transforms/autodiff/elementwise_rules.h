#pragma once

#include "base/function_ref.h"
#include "transforms/autodiff/expression.h"

namespace frit::transforms {

/// (operand, tangent, slope) to the product of that operand's tangent and the slope in it. The
/// caller knows what the product's zeros and infinities mean. The tangent is never null.
using TermMaker = FunctionRef<NodePtr(std::size_t, const NodePtr&, const NodePtr&)>;

/// The tangent of the float `result` of an elementwise operation. At least one operand has a
/// tangent. Any tangent here, the one returned too, may be a scalar that stands for every element.
NodePtr elementwise_tangent(ScalarOp op, NodeSpan operands, const NodePtr& result,
                            NodeSpan tangents, TermMaker term);

}  // namespace frit::transforms
