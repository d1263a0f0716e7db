#include "transforms/autodiff/scattered_places.h"

#include <optional>

#include "base/shape_math.h"

namespace frit::transforms {
namespace {

bool is_scalar(const NodePtr& node) { return node->type.rank() == 0; }

// Whether no later update has the same indices, by comparing each pair.
NodePtr is_last_of_its_place(const graph::Nodes& indices) {
  const Type& index = indices[0]->type;
  const Shape pairs = {index.size(), index.size()};
  const auto compare = [&](ScalarOp op, const NodePtr& each) {
    const NodePtr flat = graph::reshape(each, {index.size()});
    return compute(op, repeat_along(flat, {1}, pairs), repeat_along(flat, {0}, pairs));
  };
  NodePtr is_replaced = compare(ScalarOp::Less, graph::iota(index.size()));
  for (const NodePtr& each : indices)
    is_replaced = compute(ScalarOp::And, is_replaced, compare(ScalarOp::Equal, each));
  return graph::reshape(compute(ScalarOp::Not, graph::reduce(Combine::Maximum, is_replaced, {1})),
                        index.shape);
}

// How fast an index array grows along each of its axes, if that is the same everywhere.
std::optional<Dims> speeds_of(const NodePtr& index) {
  if (index->type.size() == 1) return Dims(index->type.rank(), 0);
  const Primitive primitive = index->primitive();
  if (index->is_stored() || index->dtype() != DType::Int64) return std::nullopt;
  if (primitive == Primitive::Iota) return Dims{1};
  if (index->operands.empty()) return std::nullopt;
  const auto is_uniform = [](const NodePtr& each) {
    return is_scalar(each) || (each->primitive() == Primitive::Broadcast && !each->is_stored() &&
                               each->operands[0]->type.size() == 1);
  };
  const NodePtr& first = index->operands[0];
  if (primitive == Primitive::Elementwise && index->operation.scalar == ScalarOp::Add) {
    if (is_uniform(first)) return speeds_of(index->operands[1]);
    return is_uniform(index->operands[1]) ? speeds_of(first) : std::nullopt;
  }
  const bool keeps_axes =
      primitive == Primitive::Broadcast ||
      (primitive == Primitive::Reshape && only_moves_unit_axes(first->shape(), index->shape()));
  const std::optional<Dims> inner = keeps_axes ? speeds_of(first) : std::nullopt;
  if (!inner) return std::nullopt;
  Dims speeds(index->type.rank(), 0);
  std::size_t axis = speeds.size();
  for (std::size_t own = inner->size(); own-- > 0;) {
    if (primitive == Primitive::Reshape && first->shape()[own] == 1) continue;
    --axis;
    while (primitive == Primitive::Reshape && index->shape()[axis] == 1) --axis;
    speeds[axis] = (*inner)[own];
  }
  return speeds;
}

// As those of a row, a column or a window are.
bool are_distinct(const graph::Nodes& indices) {
  Shape left = indices[0]->shape();
  for (const NodePtr& index : indices) {
    const Dims speeds = speeds_of(index).value_or(Dims{});
    for (std::size_t axis = 0; axis < speeds.size(); ++axis) {
      if (speeds[axis] != 0) left[axis] = 1;
    }
  }
  return element_count(left) <= 1;
}

}  // namespace

graph::Nodes clamped(graph::Nodes indices, const Shape& shape) {
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    indices[axis] = compute(ScalarOp::Minimum, compute(ScalarOp::Maximum, indices[axis], 0),
                            index_constant(shape[axis] - 1));
  }
  return indices;
}

NodePtr takes_effect(Combine combine, const graph::Nodes& indices, const Shape& shape) {
  const Type& index = indices[0]->type;
  const bool may_collide = combine == Combine::Replace && !are_distinct(indices);
  if (may_collide && index.size() > element_count(shape) / index.size()) {
    const NodePtr order = graph::reshape(graph::iota(index.size()), index.shape);
    const NodePtr nobody =
        graph::broadcast(index_constant(-1), {shape.begin(), shape.begin() + indices.size()});
    const NodePtr last = graph::scatter(Combine::Replace, nobody, order, indices);
    return compute(ScalarOp::Equal, graph::gather(last, indices), order);
  }
  const graph::Nodes inside = clamped(indices, shape);
  NodePtr in_range = compute(ScalarOp::Equal, indices[0], inside[0]);
  for (std::size_t axis = 1; axis < indices.size(); ++axis) {
    in_range =
        compute(ScalarOp::And, in_range, compute(ScalarOp::Equal, indices[axis], inside[axis]));
  }
  return may_collide ? compute(ScalarOp::And, in_range, is_last_of_its_place(indices)) : in_range;
}

}  // namespace frit::transforms
