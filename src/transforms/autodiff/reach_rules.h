#pragma once

#include "transforms/autodiff/expression.h"

/// How the reach of zeros.h passes through each operation. Null stands for zeros. At least one
/// operand has a reach.
namespace frit::transforms {

/// `is_masked` has, for each operand, null or where a zero factor hides it.
NodePtr elementwise_reach(ScalarOp op, NodeSpan operands, NodeSpan reaches, NodeSpan is_masked);

/// For a routine in which every element of a matrix may reach every element of a result.
NodePtr matrix_reach(const Type& result, NodeSpan reaches);

}  // namespace frit::transforms
