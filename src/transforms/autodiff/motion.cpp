#include "transforms/autodiff/motion.h"

#include <algorithm>

namespace frit::transforms {
namespace {

NodePtr in_either(const NodePtr& first, const NodePtr& second) {
  if (!first || !second) return first ? first : second;
  return compute(ScalarOp::Or, first, second);
}

NodePtr in_each(const NodePtr& first, const NodePtr& second) {
  return first && second ? compute(ScalarOp::And, first, second) : nullptr;
}

NodePtr or_nowhere(const NodePtr& mask) {
  return mask ? mask : graph::constant(DType::Bool, false);
}

}  // namespace

NodePtr Motion::is_held(ValueId value, int depth) const {
  if (!tangents[value]) {
    const Facts& known = facts[value];
    return known.number.value_or(0) != 0 ? nullptr : is_zero(values[value]);
  }
  if (depth == 0) return nullptr;
  const Primitive primitive = program[value].primitive();
  if (primitive == Primitive::Elementwise) return is_held_elementwise(value, depth - 1);
  const bool rearranges =
      graph::is_view(primitive) || primitive == Primitive::Concatenate ||
      primitive == Primitive::Gather ||
      (primitive == Primitive::UpdateSlice && !tangents[program[value].operands[0]]);
  return rearranges ? is_held_rearranged(value, depth - 1) : nullptr;
}

NodePtr Motion::is_held_elementwise(ValueId value, int depth) const {
  using enum ScalarOp;
  const auto& [operation, type, operands] = program[value];
  const auto held = [&, &operands = operands](std::size_t i) {
    return is_held(operands[i], depth);
  };
  switch (operation.scalar) {
    case Select: {
      const NodePtr if_true = held(1);
      const NodePtr if_false = held(2);
      if (!if_true && !if_false) return nullptr;
      return select(values[operands[0]], or_nowhere(if_true), or_nowhere(if_false));
    }
    case Multiply: return in_either(held(0), held(1));
    case Scale: return in_either(is_zero(values[operands[0]]), held(1));
    case Add:
    case Subtract: return in_each(held(0), held(1));
    case Minimum:
    case Maximum: return in_each(in_either(held(0), held(1)), is_zero(values[value]));
    // Masks are often written as an exponent of minus infinity.
    case Exp: return is_zero(values[value]);
    case Fma:
    case Hypot: return nullptr;
    default: {
      const NodePtr first = held(0);
      return first ? compute(And, first, is_zero(values[value])) : nullptr;
    }
  }
}

NodePtr Motion::is_held_rearranged(ValueId value, int depth) const {
  const auto& [operation, type, operands] = program[value];
  const std::size_t count = operation.primitive == Primitive::Gather ? 1 : operands.size();
  graph::Nodes nodes(look_up(values, operands));
  bool is_anywhere = false;
  for (std::size_t i = 0; i < count; ++i) {
    const NodePtr mask = is_held(operands[i], depth);
    is_anywhere |= mask != nullptr;
    nodes[i] = graph::broadcast(or_nowhere(mask), nodes[i]->shape());
  }
  if (!is_anywhere) return nullptr;
  return graph::make_node(operation, {DType::Bool, type.shape}, std::move(nodes));
}

NodePtr Motion::moves(ValueId value, bool through_sums, int depth) const {
  using enum ScalarOp;
  if (!tangents[value]) return nullptr;
  NodePtr found = compute(NotEqual, tangents[value], 0);
  const auto& [operation, type, operands] = program[value];
  const ScalarOp op = operation.scalar;
  const bool selects = op == Select || op == Minimum || op == Maximum || op == Scale;
  const bool may_cancel = op == Subtract && !through_sums;
  if (depth == 0 || operation.primitive != Primitive::Elementwise || selects || may_cancel)
    return found;
  NodePtr stirred;
  NodePtr pinned;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const NodePtr own = moves(operands[i], through_sums, depth - 1);
    stirred = in_either(stirred, own);
    if (op == Multiply || ((op == Divide || op == Power) && i == 0)) {
      pinned =
          in_either(pinned, in_each(is_zero(values[operands[i]]), compute(Not, or_nowhere(own))));
    }
  }
  return in_either(found, in_each(stirred, compute(Not, or_nowhere(pinned))));
}

}  // namespace frit::transforms
