#include "transforms/control_flow/loop_parts.h"

namespace frit::transforms {

Operation with_traits(Operation loop, bool stops_early, std::int64_t traits) {
  loop.bits = stops_early ? 1 : 0;
  loop.dims = traits == 0 ? Dims() : Dims{traits};
  return loop;
}

LoopOperands split_operands(const Operation& loop, NodeSpan operands) {
  const auto first_carry = operands.begin() + graph::kFirstCarryOperand;
  const auto first_invariant = first_carry + std::ssize(loop.result_types());
  return {.lower = operands[0],
          .upper = operands[1],
          .carries = {first_carry, first_invariant},
          .invariants = {first_invariant, operands.end()}};
}

NodeList body_arguments(const NodePtr& counter, NodeSpan carries, NodeSpan invariants) {
  return joined(joined({counter}, carries), invariants);
}

std::optional<std::int64_t> step_limit(const LoopOperands& operands) {
  if (!operands.lower->is_immediate() || !operands.upper->is_immediate()) return std::nullopt;
  const auto lower = from_bits<std::int64_t>(operands.lower->operation.bits);
  const auto upper = from_bits<std::int64_t>(operands.upper->operation.bits);
  std::int64_t steps = 0;
  if (upper > lower && __builtin_sub_overflow(upper, lower, &steps)) return std::nullopt;
  return steps;
}

NodeList loop_like(const Operation& model, const NodePtr& lower, const NodePtr& upper,
                   NodeSpan carries, const graph::Closure& body) {
  Operation operation = graph::loop_operation(body.program, model.stops_early());
  operation.dims = model.dims;
  const NodeList operands = joined(joined({lower, upper}, carries), body.captures);
  return graph::make_results(std::move(operation), graph::Nodes(operands));
}

NodeList loop_like(const Operation& model, const NodePtr& lower, const NodePtr& upper,
                   NodeSpan carries, graph::LoopBody body) {
  graph::Trace trace;
  const NodePtr counter = trace.parameter({.dtype = DType::Int64});
  const NodeList next = body(counter, parameters_like(trace, carries));
  return loop_like(model, lower, upper, carries, trace.close(next));
}

NodeList parameters_like(graph::Trace& trace, NodeSpan nodes) {
  NodeList parameters;
  parameters.reserve(nodes.size());
  for (const NodePtr& node : nodes) parameters.push_back(trace.parameter(node->type));
  return parameters;
}

}  // namespace frit::transforms
