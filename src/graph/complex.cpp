#include "graph/complex.h"

#include <algorithm>

#include "base/fail.h"
#include "graph/build.h"

namespace frit::graph {
namespace {

// Whether each part of the result comes from the same part of the operands alone.
bool treats_parts_alike(const Operation& operation) {
  using enum ScalarOp;
  const Primitive primitive = operation.primitive;
  if (primitive == Primitive::Elementwise) {
    const ScalarOp op = operation.scalar;
    return op == Convert || op == Select || op == Add || op == Subtract || op == Negate ||
           op == Round;
  }
  return !has_several_results(primitive) &&
         (operation.combine == Combine::Replace || operation.combine == Combine::Add);
}

std::string_view name_of(const Operation& operation) {
  if (operation.primitive == Primitive::Library) return name(operation.routine);
  const bool is_elementwise = operation.primitive == Primitive::Elementwise;
  return info(is_elementwise ? operation.scalar : scalar_op(operation.combine)).name;
}

NodePtr from_real(const NodePtr& x, DType dtype) {
  const NodePtr real = convert(x, real_dtype(dtype));
  return pair(real, zeros(real->type));
}

NodePtr to_real(const NodePtr& x, DType dtype) {
  if (dtype != DType::Bool) {
    fail(ErrorKind::Type, "converting ", x->dtype(), " to ", dtype,
         " would lose the imaginary part. Take real, imag or abs first");
  }
  const Parts both = parts(x);
  return elementwise(ScalarOp::Or, {convert(both.real, dtype), convert(both.imag, dtype)});
}

}  // namespace

NodePtr pair(NodePtr real, NodePtr imag) {
  if (is_half(real->dtype()))
    return pair(convert(real, DType::Float32), convert(imag, DType::Float32));
  ensure(real->type == imag->type && is_float(real->dtype()), "a pair needs two like floats");
  Type type{promote_types(real->dtype(), DType::Complex64), real->shape()};
  return std::make_shared<Node>(Operation{}, std::move(type),
                                Nodes{std::move(real), std::move(imag)});
}

Parts parts(const NodePtr& complex) {
  if (is_pair(*complex)) return {complex->operands[0], complex->operands[1]};
  const std::int64_t size = complex->type.size();
  const NodePtr floats = stored({real_dtype(complex->dtype()), {2 * size}}, complex->storage);
  floats->device = complex->device;
  floats->is_placed = complex->is_placed;
  const auto every_other = [&](std::int64_t first) {
    return reshape(slice(floats, {first}, {2}, {size}), complex->shape());
  };
  return {every_other(0), every_other(1)};
}

NodePtr real_part(const NodePtr& x) { return is_complex(x->dtype()) ? parts(x).real : x; }

NodePtr conjugate(const NodePtr& x) {
  if (!is_complex(x->dtype())) return x;
  const Parts both = parts(x);
  return pair(both.real, elementwise(ScalarOp::Negate, {both.imag}));
}

bool any_complex(std::span<const NodePtr> nodes) {
  return std::ranges::any_of(nodes, [](const NodePtr& node) { return is_complex(node->dtype()); });
}

std::vector<NodePtr> split_complex(std::span<const NodePtr> nodes) {
  std::vector<NodePtr> split;
  split.reserve(nodes.size());
  for (const NodePtr& node : nodes) {
    if (is_complex(node->dtype())) {
      const Parts both = parts(node);
      split.insert(split.end(), {both.real, both.imag});
    } else {
      split.push_back(node);
    }
  }
  return split;
}

NodePtr take_joined(DType dtype, std::span<const NodePtr>& nodes) {
  NodePtr joined = is_complex(dtype) ? pair(nodes[0], nodes[1]) : nodes[0];
  nodes = nodes.subspan(is_complex(dtype) ? 2 : 1);
  return joined;
}

NodePtr make_complex_node(const Operation& operation, const Type& type, const Nodes& operands) {
  if (!treats_parts_alike(operation)) refuse_complex(name_of(operation));
  if (!any_complex(operands)) return from_real(operands[0], type.dtype);
  if (!is_complex(type.dtype)) return to_real(operands[0], type.dtype);
  Nodes reals;
  Nodes imags;
  for (const NodePtr& operand : operands) {
    // Conditions, indices and faults serve both parts.
    const Parts both = is_complex(operand->dtype()) ? parts(operand) : Parts{operand, operand};
    reals.push_back(both.real);
    imags.push_back(both.imag);
  }
  const Type part{real_dtype(type.dtype), type.shape};
  NodePtr real = make_node(operation, part, std::move(reals));
  return pair(std::move(real), make_node(operation, part, std::move(imags)));
}

void refuse_complex(std::string_view operation) {
  fail(ErrorKind::Type, operation,
       ": not defined for complex numbers. Take real, imag or abs first");
}

}  // namespace frit::graph
