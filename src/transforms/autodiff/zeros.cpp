#include "transforms/autodiff/zeros.h"

#include "ops/core/without_derivative.h"

namespace frit::transforms {

NodePtr marked_node(Mark mark, ScalarOp op, const Type& type, graph::Nodes operands) {
  return graph::make_node(graph::marked_operation(op, mark), type, std::move(operands));
}

NodePtr start_reach(const NodePtr& term) {
  return marked_node(Mark::ReachStarts, ScalarOp::Scale, term->type, {term, number_like(term, 0)});
}

NodePtr end_reach(const NodePtr& tangent, const NodePtr& reach) {
  if (!tangent || !reach) return tangent;
  return tangent +
         marked_node(Mark::ReachEnds, ScalarOp::Scale, reach->type, {reach, number_like(reach, 0)});
}

NodePtr marked_as_absorbing(Mark mark, const NodePtr& is_flat, const NodePtr& tangent,
                            const NodePtr& slope) {
  const NodePtr term =
      scale(tangent, is_flat->type.rank() > 0 ? graph::broadcast(slope, is_flat->shape()) : slope);
  return marked_node(mark, ScalarOp::Select, term->type, {is_flat, term, term});
}

NodePtr absorbing_scale(Mark mark, const NodePtr& is_flat, const NodePtr& tangent,
                        const NodePtr& slope, const NodePtr& product) {
  const NodePtr is_absorbed = mark == Mark::AbsorbsNan
                                  ? compute(ScalarOp::NotEqual, tangent, tangent)
                                  : compute(ScalarOp::Not, is_finite(tangent));
  // This zero keeps the slope's derivative, so the next order is not finite where the slope moves.
  const NodePtr zero = slope - ops::without_derivative(Array(slope)).node();
  return select(compute(ScalarOp::And, is_flat, is_absorbed), scale(zero, tangent), product);
}

NodePtr strict_scale(const NodePtr& is_reached, const NodePtr& tangent, const NodePtr& slope) {
  return select(compute(ScalarOp::And, is_reached, is_infinite(slope)), tangent * slope,
                scale(tangent, slope));
}

}  // namespace frit::transforms
