#include "transforms/autodiff/reach_rules.h"

#include "base/shape_math.h"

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
