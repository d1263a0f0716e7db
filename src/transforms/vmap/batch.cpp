#include "transforms/vmap/batch.h"

#include <algorithm>

#include "base/fail.h"
#include "base/interrupts.h"
#include "base/shape_math.h"
#include "graph/contraction.h"
#include "graph/origin.h"
#include "transforms/autodiff/custom_call.h"
#include "transforms/dataflow.h"
#include "transforms/vmap/batch_branch.h"
#include "transforms/vmap/batch_loop.h"

// The batch axis stays where each rule finds it cheapest. Moving it is only a view, but one around
// an update would keep a loop from updating its carry in place.
namespace frit::transforms {
namespace {

using graph::Instruction;

Dims inserted(Dims dims, std::size_t position, std::int64_t value) {
  dims.insert(dims.begin() + position, value);
  return dims;
}

Dims shifted_past(Dims axes, int batch_axis) {
  for (std::int64_t& axis : axes) axis += axis >= batch_axis ? 1 : 0;
  return axes;
}

// The axis of the first operand that varies and has the given rank.
int leading_axis(BatchedSpan operands, int member_rank) {
  for (const Batched& operand : operands) {
    if (operand.varies() && operand.node->type.rank() == member_rank + 1) return operand.axis;
  }
  return 0;
}

Batched batch_elementwise(const Instruction& instruction, const Batch& batch,
                          BatchedSpan operands) {
  const Type& type = instruction.type;
  const int axis = leading_axis(operands, type.rank());
  graph::Nodes nodes;
  for (const Batched& operand : operands) {
    const bool is_shared_scalar = operand.node->type.rank() == 0;
    nodes.push_back(is_shared_scalar ? operand.node : batch.filling(operand, type.shape, axis));
  }
  const Type result{.dtype = type.dtype, .shape = batch.shape_with(type.shape, axis)};
  return {graph::make_node(instruction.operation, result, std::move(nodes)), axis};
}

Batched batch_broadcast(const Shape& shape, const Batch& batch, const Batched& x) {
  const Shape narrow = x.member().shape;
  const std::size_t added = shape.size() - narrow.size();
  const int axis = x.axis == 0 ? 0 : x.axis + static_cast<int>(added);
  const Shape padded = batch.shape_with(concatenated(Dims(added, 1), narrow), axis);
  return {graph::broadcast(graph::reshape(x.node, padded), batch.shape_with(shape, axis)), axis};
}

Batched batch_reshape(const Shape& shape, const Batch& batch, const Batched& x) {
  const bool is_last = x.axis > 0 && x.axis == x.node->type.rank() - 1;
  const int axis = is_last ? static_cast<int>(shape.size()) : 0;
  return {graph::reshape(is_last ? x.node : batch.along(x, 0), batch.shape_with(shape, axis)),
          axis};
}

Batched batch_window(const Instruction& instruction, const Batch& batch, BatchedSpan operands) {
  const int axis = leading_axis(operands, instruction.type.rank());
  const Dims starts = inserted(instruction.operation.window().starts(), axis, 0);
  const Dims steps = inserted(instruction.operation.window().steps(), axis, 1);
  const NodePtr x = batch.along(operands[0], axis);
  if (instruction.primitive() == Primitive::Slice) {
    return {graph::slice(x, starts, steps, batch.shape_with(instruction.type.shape, axis)), axis};
  }
  return {graph::update_slice(x, batch.along(operands[1], axis), starts, steps), axis};
}

Batched batch_concatenate(const Instruction& instruction, const Batch& batch, BatchedSpan parts) {
  const int axis = leading_axis(parts, instruction.type.rank());
  graph::Nodes nodes;
  for (const Batched& part : parts) nodes.push_back(batch.along(part, axis));
  const auto joined_axis = static_cast<int>(shifted_past({instruction.operation.axis()}, axis)[0]);
  return {graph::concatenate(std::move(nodes), joined_axis), axis};
}

Batched batch_reduce(const Operation& operation, const Batched& x) {
  const auto before =
      std::ranges::count_if(operation.axes(), [&](auto axis) { return axis < x.axis; });
  return {graph::reduce(operation.combine, x.node, shifted_past(operation.axes(), x.axis)),
          x.axis - static_cast<int>(before)};
}

// A Gather or a Scatter for the whole batch.
struct Indexing {
  Batched x;
  graph::Nodes indices;
  /// The batch axis of the elements that are picked.
  int picked_axis = 0;
};

Indexing batch_indexing(const Batch& batch, const Batched& x, BatchedSpan indices, bool writes) {
  const int count = static_cast<int>(indices.size());
  const Shape index_shape = indices[0].member().shape;
  Indexing result{.x = x};
  if (std::ranges::none_of(indices, &Batched::varies)) {
    for (const Batched& index : indices) result.indices.push_back(index.node);
    const Type member = x.member();
    const bool is_short = element_count(drop_leading(member.shape, count)) <= kRegisterElements;
    const int axis = x.axis >= count ? x.axis : (is_short ? member.rank() : count);
    result.x = {batch.along(x, axis), axis};
    result.picked_axis = static_cast<int>(index_shape.size()) + axis - count;
    return result;
  }
  for (const Batched& index : indices) result.indices.push_back(batch.along(index, 0));
  if (!x.varies() && !writes) return result;
  const int axis = x.varies() && x.axis <= count ? x.axis : 0;
  result.x = {batch.along(x, axis), axis};
  result.indices.insert(result.indices.begin() + axis,
                        batch.filling({graph::iota(batch.size), 0}, index_shape, 0));
  return result;
}

Batched batch_gather(const Batch& batch, BatchedSpan operands) {
  const Indexing indexing = batch_indexing(batch, operands[0], operands.subspan(1), false);
  return {graph::gather(indexing.x.node, indexing.indices), indexing.picked_axis};
}

Batched batch_scatter(Combine combine, const Batch& batch, BatchedSpan operands) {
  const Indexing indexing = batch_indexing(batch, operands[0], operands.subspan(2), true);
  const NodePtr updates = batch.along(operands[1], indexing.picked_axis);
  return {graph::scatter(combine, indexing.x.node, updates, indexing.indices), indexing.x.axis};
}

Batched where_active(const Batch& batch, const Batched& integers, std::int64_t otherwise) {
  const int axis = std::max(integers.axis, 0);
  const NodePtr active = batch.filling({batch.active, 0}, integers.member().shape, axis);
  return {select(active, batch.along(integers, axis), index_constant(otherwise)), axis};
}

// Makes the members that are not active write nothing, or what is there already.
void guard_update(const Instruction& update, const Batch& batch, BatchedList& operands) {
  if (update.primitive() == Primitive::Scatter) operands[2] = where_active(batch, operands[2], -1);
  if (update.primitive() != Primitive::UpdateSlice) return;
  const Type window = operands[1].member();
  const Instruction read{graph::slice_operation(update.operation.window()), window};
  const Batched old = batch_window(read, batch, BatchedSpan(operands).first(1));
  operands[1] = {select(batch.filling({batch.active, 0}, window.shape, old.axis),
                        batch.along(operands[1], old.axis), old.node),
                 old.axis};
}

Batched batch_check(const Operation& operation, const Batch& batch, const Batched& x,
                    Batched faults) {
  if (batch.active && faults.varies()) faults = where_active(batch, faults, graph::kNoFault);
  return {graph::check(x.node, faults.node, operation.failure()), x.axis};
}

Batched batch_instruction(const Instruction& instruction, const Batch& batch,
                          BatchedSpan operands) {
  const auto& [operation, type, operand_values] = instruction;
  const Batched& x = operands[0];
  switch (operation.primitive) {
    case Primitive::Elementwise: return batch_elementwise(instruction, batch, operands);
    case Primitive::Broadcast: return batch_broadcast(type.shape, batch, x);
    case Primitive::Reshape: return batch_reshape(type.shape, batch, x);
    case Primitive::Transpose:
      return {graph::transpose(x.node,
                               inserted(shifted_past(operation.axes(), x.axis), x.axis, x.axis)),
              x.axis};
    case Primitive::Slice:
    case Primitive::UpdateSlice: return batch_window(instruction, batch, operands);
    case Primitive::Concatenate: return batch_concatenate(instruction, batch, operands);
    case Primitive::Gather: return batch_gather(batch, operands);
    case Primitive::Scatter: return batch_scatter(operation.combine, batch, operands);
    case Primitive::Reduce: return batch_reduce(operation, x);
    case Primitive::Check: return batch_check(operation, batch, x, operands[1]);
    case Primitive::Input:
    case Primitive::Constant:
    case Primitive::Iota:
    case Primitive::Loop:
    case Primitive::If:
    case Primitive::Call:
    case Primitive::Library:
    case Primitive::Result: break;
  }
  internal_error("a primitive has no batching rule");
}

Batched batch_contraction(const Operation& operation, const Batch& batch, BatchedSpan operands) {
  const Type& result = operation.result_types()[0];
  const int axis = leading_axis(operands, result.rank());
  const auto with_axis = [&](const Batched& x) {
    return x.varies() ? batch.along(x, axis)
                      : graph::reshape(x.node, inserted(x.node->shape(), axis, 1));
  };
  return {graph::contraction(with_axis(operands[0]), with_axis(operands[1]),
                             batch.shape_with(result.shape, axis), operation.tangent_side()),
          axis};
}

BatchedList batch_library(const Operation& operation, const Batch& batch, BatchedSpan operands) {
  if (graph::is_contraction(operation)) return {batch_contraction(operation, batch, operands)};
  graph::Nodes nodes;
  for (const Batched& operand : operands) nodes.push_back(batch.along(operand, 0));
  if (operation.routine == graph::Routine::Callback && batch.active)
    nodes[0] = where_active(batch, {nodes[0], 0}, 0).node;
  std::vector<Type> types = operation.result_types();
  for (Type& type : types) type.shape = batch.shape_with(type.shape, 0);
  return with_batched({}, graph::library(operation.routine, nodes, types, operation.options()), 0);
}

}  // namespace

Type Batched::member() const {
  Type type = node->type;
  if (varies()) type.shape.erase(type.shape.begin() + axis);
  return type;
}

Shape Batch::shape_with(Shape shape, int axis) const {
  return inserted(std::move(shape), axis, size);
}

NodePtr Batch::along(const Batched& value, int axis) const {
  const NodePtr& node = value.node;
  if (!value.varies()) return repeat_along(node, {axis}, shape_with(node->shape(), axis));
  return graph::transpose(node,
                          inserted(other_axes(node->type.rank(), {value.axis}), axis, value.axis));
}

NodePtr Batch::filling(const Batched& value, const Shape& member_shape, int axis) const {
  if (value.member().shape == member_shape) return along(value, axis);
  const Shape shape = shape_with(member_shape, axis);
  return repeat_along(value.node, other_axes(static_cast<int>(shape.size()), {axis}), shape);
}

BatchedList batch_value(const graph::Program& program, ValueId value, const Batch& batch,
                        BatchedList operands, bool is_guarded) {
  const Operation& operation = program[value].operation;
  const graph::OriginScope origin(operation);
  if (is_guarded) guard_update(program[value], batch, operands);
  if (!is_guarded && std::ranges::none_of(operands, &Batched::varies) &&
      !needs_own_rules(operation, batch, operands)) {
    graph::Nodes nodes;
    for (Batched& operand : operands) nodes.push_back(std::move(operand.node));
    return with_batched({}, graph::record(program[value], std::move(nodes)), kUnbatched);
  }
  switch (operation.primitive) {
    case Primitive::Loop: return batch_loop(operation, batch, operands, is_guarded);
    case Primitive::If: return batch_if(operation, batch, operands, is_guarded);
    case Primitive::Call: return batch_call(without_shortcut(operation), batch, operands);
    case Primitive::Library: return batch_library(operation, batch, operands);
    default: return {batch_instruction(program[value], batch, operands)};
  }
}

BatchedList run_batched(const graph::Program& program, const Batch& batch, BatchedSpan arguments,
                        const std::vector<bool>& guarded) {
  raise_if_interrupted();
  const auto rule = [&](ValueId value, BatchedList operands) {
    return batch_value(program, value, batch, std::move(operands),
                       !guarded.empty() && guarded[value]);
  };
  return graph::translate_call(program, BatchedList(arguments.begin(), arguments.end()), rule);
}

NodeList run_stacked(const graph::Program& program, const Batch& batch, BatchedSpan arguments) {
  NodeList outputs;
  for (const Batched& output : run_batched(program, batch, arguments)) {
    outputs.push_back(batch.along(output, 0));
  }
  return outputs;
}

Batched shared_if_equal(const Batched& output, const graph::Program& program, std::size_t position,
                        std::size_t mapped) {
  if (!output.varies() || dependents(program, Mask(mapped, true))[program.outputs[position]])
    return output;
  return {graph::reshape(slice_along(output.node, output.axis, 0, 1), output.member().shape)};
}

BatchedList with_batched(BatchedList list, NodeSpan nodes, int axis) {
  for (const NodePtr& node : nodes) list.push_back({node, axis});
  return list;
}

}  // namespace frit::transforms
