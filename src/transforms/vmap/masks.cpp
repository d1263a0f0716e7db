#include "transforms/vmap/masks.h"

#include "base/shape_math.h"

namespace frit::transforms {

NodePtr both(const NodePtr& first, const NodePtr& second) {
  if (!first || !second) return first ? first : second;
  return compute(ScalarOp::And, first, second);
}

Batched stacked(const Batch& batch, const Batched& value) {
  return value.varies() ? value : Batched{batch.along(value, 0), 0};
}

Batched select_members(const Batch& batch, const NodePtr& active, const Batched& updated,
                       const Batched& old) {
  if (updated.node == old.node) return old;
  const int axis = updated.varies() ? updated.axis : old.axis;
  return {select(batch.filling({active, 0}, old.member().shape, axis), batch.along(updated, axis),
                 batch.along(old, axis)),
          axis};
}

NodePtr batched_mask(const Batch& batch, const Batched& mask) {
  NodePtr own = batch.along(mask, 0);
  if (!batch.active) return own;
  return both(own, batch.filling({batch.active, 0}, mask.member().shape, 0));
}

NodePtr members_in(const NodePtr& mask) {
  return graph::reduce(Combine::Maximum, mask, other_axes(mask->type.rank(), {0}));
}

UpdatedCarries::UpdatedCarries(const Program& body)
    : carries(body.outputs.size()), updates(body.size()) {
  for (std::size_t i = 0; i < carries.size(); ++i) {
    const ValueId input = body.inputs[graph::kFirstCarryInput + i];
    if (body.type(input).size() <= kRegisterElements) continue;
    std::vector<ValueId> chain;
    ValueId value = body.outputs[i];
    while (value != input && value != graph::kNoValue) value = step_back(body, value, chain);
    carries[i] = value == input;
    for (const ValueId update : chain) updates[update] = updates[update] || carries[i];
  }
}

ValueId UpdatedCarries::step_back(const Program& body, ValueId value, std::vector<ValueId>& chain) {
  const auto& [operation, type, operands] = body[value];
  if (operation.primitive == Primitive::Scatter || operation.primitive == Primitive::UpdateSlice) {
    chain.push_back(value);
    return operands[0];
  }
  if (operation.primitive == Primitive::Reshape || operation.primitive == Primitive::Check)
    return operands[0];
  if (operation.primitive != Primitive::Result) return graph::kNoValue;
  const graph::Instruction& source = body[operands[0]];
  if (!has_carries(source.primitive())) return graph::kNoValue;
  auto [inner, is_new] = of_bodies_.try_emplace(operands[0]);
  if (is_new) inner->second = UpdatedCarries(source.operation.body()).carries;
  if (!inner->second[operation.position()]) return graph::kNoValue;
  chain.push_back(operands[0]);
  return source.operands[graph::BodyLayout(source.operation).first_operand + operation.position()];
}

}  // namespace frit::transforms
