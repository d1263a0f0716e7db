#include "transforms/autodiff/expression.h"

#include <limits>

namespace frit::transforms {

NodePtr number_like(const NodePtr& node, double value) {
  return graph::constant(node->dtype(), value);
}

NodePtr index_constant(std::int64_t value) { return graph::constant(DType::Int64, value); }

NodePtr compute(ScalarOp op, const NodePtr& x) { return graph::elementwise(op, {x}); }

NodePtr compute(ScalarOp op, const NodePtr& x, const NodePtr& y) {
  return graph::elementwise(op, {x, y});
}

NodePtr compute(ScalarOp op, const NodePtr& x, double y) {
  return graph::elementwise(op, {x, number_like(x, y)});
}

NodePtr select(const NodePtr& condition, const NodePtr& if_true, const NodePtr& if_false) {
  return graph::elementwise(ScalarOp::Select, {condition, if_true, if_false});
}

NodePtr is_zero(const NodePtr& x) { return compute(ScalarOp::Equal, x, 0); }

NodePtr is_finite(const NodePtr& x) {
  return compute(ScalarOp::Less, compute(ScalarOp::Abs, x),
                 std::numeric_limits<double>::infinity());
}

NodePtr is_infinite(const NodePtr& x) {
  return compute(ScalarOp::Equal, compute(ScalarOp::Abs, x),
                 std::numeric_limits<double>::infinity());
}

NodePtr operator-(const NodePtr& x) { return compute(ScalarOp::Negate, x); }
NodePtr operator+(const NodePtr& x, const NodePtr& y) { return compute(ScalarOp::Add, x, y); }
NodePtr operator-(const NodePtr& x, const NodePtr& y) { return compute(ScalarOp::Subtract, x, y); }
NodePtr operator*(const NodePtr& x, const NodePtr& y) { return compute(ScalarOp::Multiply, x, y); }
NodePtr operator/(const NodePtr& x, const NodePtr& y) { return compute(ScalarOp::Divide, x, y); }
NodePtr operator+(const NodePtr& x, double y) { return x + number_like(x, y); }
NodePtr operator-(const NodePtr& x, double y) { return x - number_like(x, y); }
NodePtr operator*(const NodePtr& x, double y) { return x * number_like(x, y); }
NodePtr operator-(double x, const NodePtr& y) { return number_like(y, x) - y; }
NodePtr operator/(double x, const NodePtr& y) { return number_like(y, x) / y; }

NodePtr add_tangents(const NodePtr& first, const NodePtr& second) {
  if (!first || !second) return first ? first : second;
  return first + second;
}

NodePtr scale(const NodePtr& tangent, const NodePtr& derivative) {
  return tangent ? compute(ScalarOp::Scale, tangent, derivative) : nullptr;
}

NodePtr keep_where(const NodePtr& condition, const NodePtr& tangent) {
  return tangent ? select(condition, tangent, number_like(tangent, 0)) : nullptr;
}

NodePtr drop_where(const NodePtr& condition, const NodePtr& tangent) {
  return tangent ? select(condition, number_like(tangent, 0), tangent) : nullptr;
}

NodePtr in_full(const NodePtr& tangent, const Type& type) {
  return tangent ? graph::broadcast(tangent, type.shape) : graph::zeros(type);
}

NodePtr repeat_along(const NodePtr& reduced, const Dims& axes, const Shape& shape) {
  if (reduced->type.rank() == 0) return graph::broadcast(reduced, shape);
  Shape kept = shape;
  for (const std::int64_t axis : axes) kept[axis] = 1;
  return graph::broadcast(graph::reshape(reduced, kept), shape);
}

NodePtr slice_along(const NodePtr& x, int axis, std::int64_t start, std::int64_t length) {
  Shape shape = x->shape();
  shape[axis] = length;
  Dims starts(shape.size(), 0);
  starts[axis] = start;
  return graph::slice(x, starts, Dims(shape.size(), 1), shape);
}

NodeList joined(NodeList first, NodeSpan second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace frit::transforms
