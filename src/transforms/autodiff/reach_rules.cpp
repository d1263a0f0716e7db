#include "transforms/autodiff/reach_rules.h"

#include "base/shape_math.h"
#include "graph/routine_calls.h"

namespace frit::transforms {

NodePtr elementwise_reach(ScalarOp op, NodeSpan operands, NodeSpan reaches, NodeSpan is_masked) {
  if (op == ScalarOp::Select) {
    return add_tangents(keep_where(operands[0], reaches[1]), drop_where(operands[0], reaches[2]));
  }
  NodePtr sum;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (!reaches[i]) continue;
    NodePtr hidden = is_masked[i];
    if (op == ScalarOp::Minimum) hidden = compute(ScalarOp::Less, operands[1 - i], operands[i]);
    if (op == ScalarOp::Maximum) hidden = compute(ScalarOp::Less, operands[i], operands[1 - i]);
    sum = add_tangents(sum, hidden ? drop_where(hidden, reaches[i]) : reaches[i]);
  }
  return sum;
}

NodePtr product_reach(const Type& result, NodeSpan reaches, NodeSpan is_held) {
  const int last = result.rank() - 1;
  const auto from = [&](int side) -> NodePtr {
    const NodePtr& reach = reaches[side];
    if (!reach) return nullptr;
    if (!is_held[1 - side]) {
      return repeat_along(graph::reduce(Combine::Add, reach, {last - side}), {last - side},
                          result.shape);
    }
    const NodePtr pattern = graph::convert(compute(ScalarOp::Not, is_held[1 - side]), result.dtype);
    return side == 0 ? graph::matrix_product(reach, pattern)
                     : graph::matrix_product(pattern, reach);
  };
  return add_tangents(from(0), from(1));
}

NodePtr matrix_reach(const Type& result, NodeSpan reaches) {
  NodePtr total;
  for (const NodePtr& reach : reaches) {
    if (!reach) continue;
    const int last = reach->type.rank() - 1;
    total = add_tangents(total, graph::reduce(Combine::Add, reach, {last - 1, last}));
  }
  return repeat_along(total, drop_leading(other_axes(result.rank(), {}), total->type.rank()),
                      result.shape);
}

}  // namespace frit::transforms
