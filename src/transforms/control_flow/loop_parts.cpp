#include "transforms/control_flow/loop_parts.h"

#include "base/shape_math.h"

namespace frit::transforms {
namespace {

graph::Closure trace_body(const Type& first, NodeSpan carries, graph::LoopBody body) {
  graph::Trace trace;
  const NodePtr parameter = trace.parameter(first);
  return trace.close(body(parameter, parameters_like(trace, carries)));
}

}  // namespace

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
  const auto lower = from_bits<std::int64_t>(operands.lower->operation.bits());
  const auto upper = from_bits<std::int64_t>(operands.upper->operation.bits());
  std::int64_t steps = 0;
  if (upper > lower && __builtin_sub_overflow(upper, lower, &steps)) return std::nullopt;
  return steps;
}

NodeList make_loop(LoopTraits traits, const NodePtr& lower, const NodePtr& upper, NodeSpan carries,
                   const graph::Closure& body) {
  const NodeList operands = joined(joined({lower, upper}, carries), body.captures);
  return graph::make_results(graph::loop_operation(body.program, traits), graph::Nodes(operands));
}

NodeList make_loop(LoopTraits traits, const NodePtr& lower, const NodePtr& upper, NodeSpan carries,
                   graph::LoopBody body) {
  return make_loop(traits, lower, upper, carries, trace_body({DType::Int64}, carries, body));
}

NodeList make_if(const NodePtr& condition, NodeSpan carries, const graph::Closure& body) {
  const NodeList operands = joined(joined({condition}, carries), body.captures);
  return graph::make_results(graph::if_operation(body.program), graph::Nodes(operands));
}

NodeList make_if(const NodePtr& condition, NodeSpan carries, BranchBody body) {
  return make_if(condition, carries, trace_body(condition->type, carries, body));
}

NodeList branch_like(const Operation& model, const NodePtr& condition, NodeSpan carries,
                     BranchBody body) {
  if (model.primitive == Primitive::If) return make_if(condition, carries, body);
  graph::Closure closure;
  {
    const graph::Trace trace;
    closure = trace.close(body(nullptr, carries));
  }
  return graph::make_results(with_body(model, closure.program), graph::Nodes(closure.captures));
}

NodePtr any_of(const NodePtr& flags) {
  return graph::reduce(Combine::Maximum, flags, other_axes(flags->type.rank(), {}));
}

NodeList parameters_like(graph::Trace& trace, NodeSpan nodes) {
  NodeList parameters;
  parameters.reserve(nodes.size());
  for (const NodePtr& node : nodes) parameters.push_back(trace.parameter(node->type));
  return parameters;
}

}  // namespace frit::transforms
