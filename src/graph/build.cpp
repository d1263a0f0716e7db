#include "graph/build.h"

#include <algorithm>

#include "base/fail.h"
#include "base/shape_math.h"
#include "graph/complex.h"
#include "graph/halves.h"
#include "graph/origin.h"
#include "graph/trace.h"
#include "graph/verify.h"

namespace frit::graph {
namespace {

// By reference, since each move of these costs about as much as a copy.
NodePtr new_node(Operation&& operation, Type&& type, Nodes&& operands) {
  check_representable(type);
  OperandTypes types;
  bool has_complex = is_complex(type.dtype);
  bool has_half = false;
  for (const NodePtr& operand : operands) {
    types.push_back(&operand->type);
    has_complex |= is_complex(operand->dtype());
    has_half |= is_half(operand->dtype());
  }
  if (has_complex) return make_complex_node(operation, type, operands);
  if (has_half && computes_with_halves(operation, operands))
    return make_widened_node(operation, type, operands);
  verify(operation, type, types);
  if (operation.origin == 0) operation.origin = current_origin();
  NodePtr node = std::make_shared<Node>(std::move(operation), std::move(type), std::move(operands));
  Trace::note_new(node);
  return node;
}

Nodes just(NodePtr x) {
  Nodes nodes;
  nodes.push_back(std::move(x));
  return nodes;
}

NodePtr with_shape(Operation&& operation, NodePtr x, Shape&& shape) {
  Type type{.dtype = x->dtype(), .shape = std::move(shape)};
  return new_node(std::move(operation), std::move(type), just(std::move(x)));
}

NodePtr with_dtype(ScalarOp op, NodePtr x, DType dtype) {
  if (x->dtype() == dtype) return x;
  Type type{.dtype = dtype, .shape = x->shape()};
  return new_node({.primitive = Primitive::Elementwise, .scalar = op}, std::move(type),
                  just(std::move(x)));
}

// An axis with at most one element gets a plain step, so that equal slices are written alike.
attribute::Window window(Dims starts, Dims steps, const Shape& shape) {
  ensure(starts.size() == shape.size() && steps.size() == shape.size(),
         "a slice needs a start and a step for each axis");
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] <= 1) steps[axis] = 1;
    if (shape[axis] == 0) starts[axis] = 0;
  }
  return {starts, steps};
}

bool is_whole(const attribute::Window& window, const Shape& part, const Shape& whole) {
  if (part != whole) return false;
  for (std::size_t axis = 0; axis < part.size(); ++axis) {
    if (window.step(axis) != 1) return false;
  }
  return true;
}

}  // namespace

NodePtr make_node(Operation operation, Type type, Nodes operands) {
  return new_node(std::move(operation), std::move(type), std::move(operands));
}

std::vector<NodePtr> make_results(Operation operation, Nodes operands) {
  if (computes_with_halves(operation, operands)) return make_widened_results(operation, operands);
  const NodePtr source = make_node(std::move(operation), {}, std::move(operands));
  std::vector<NodePtr> results;
  for (const Type& type : source->operation.result_types()) {
    results.push_back(make_node(result_operation(results.size()), type, {source}));
  }
  source->results.assign(results.begin(), results.end());
  return results;
}

NodePtr stored(Type type, Storage storage) {
  return std::make_shared<Node>(std::move(type), std::move(storage));
}

NodePtr constant_bits(DType dtype, Bits bits) {
  if (is_complex(dtype)) {
    return pair(constant_bits(real_dtype(dtype), bits), constant_bits(real_dtype(dtype), 0));
  }
  return std::make_shared<Node>(constant_operation(bits), Type{.dtype = dtype}, Nodes{});
}

NodePtr literal(DType dtype, Bits bits) {
  if (is_complex(dtype)) {
    return pair(literal(real_dtype(dtype), bits), constant_bits(real_dtype(dtype), 0));
  }
  NodePtr node = std::make_shared<Node>(literal_operation(bits), Type{.dtype = dtype}, Nodes{});
  node->literal = true;
  return node;
}

NodePtr zeros(const Type& type) { return broadcast(constant_bits(type.dtype, 0), type.shape); }

NodePtr iota(std::int64_t length) {
  return make_node({.primitive = Primitive::Iota}, {.dtype = DType::Int64, .shape = {length}}, {});
}

NodePtr elementwise(ScalarOp op, Nodes operands) {
  const NodePtr* shaped = operands.begin();
  while ((*shaped)->shape().empty() && shaped != &operands.back()) ++shaped;
  Type type{is_comparison(op) ? DType::Bool : operands.back()->dtype(), (*shaped)->shape()};
  return new_node({.primitive = Primitive::Elementwise, .scalar = op}, std::move(type),
                  std::move(operands));
}

NodePtr convert(NodePtr x, DType dtype) {
  return with_dtype(ScalarOp::Convert, std::move(x), dtype);
}

NodePtr bitcast(NodePtr x, DType dtype) {
  return with_dtype(ScalarOp::Bitcast, std::move(x), dtype);
}

NodePtr broadcast(NodePtr x, Shape shape) {
  if (x->shape() == shape) return x;
  return with_shape({.primitive = Primitive::Broadcast}, std::move(x), std::move(shape));
}

NodePtr reshape(NodePtr x, Shape shape) {
  if (x->shape() == shape) return x;
  return with_shape({.primitive = Primitive::Reshape}, std::move(x), std::move(shape));
}

NodePtr transpose(NodePtr x, Dims permutation) {
  if (std::ranges::is_sorted(permutation)) return x;
  Shape shape = select_axes(x->shape(), permutation);
  return with_shape(transpose_operation(std::move(permutation)), std::move(x), std::move(shape));
}

NodePtr slice(NodePtr x, const Dims& starts, const Dims& steps, Shape shape) {
  attribute::Window part = window(starts, steps, shape);
  if (is_whole(part, shape, x->shape())) return x;
  return with_shape(slice_operation(std::move(part)), std::move(x), std::move(shape));
}

NodePtr concatenate(Nodes parts, int axis) {
  if (parts.size() == 1) return parts[0];
  Type type = parts[0]->type;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    type.shape[axis] += parts[i]->shape()[axis];
    check_representable(type);
  }
  return make_node(concatenate_operation(axis), std::move(type), std::move(parts));
}

NodePtr update_slice(NodePtr x, NodePtr update, const Dims& starts, const Dims& steps) {
  attribute::Window part = window(starts, steps, update->shape());
  if (is_whole(part, update->shape(), x->shape())) return update;
  if (update->type.size() == 0) return x;
  Type type = x->type;
  return make_node(update_slice_operation(std::move(part)), std::move(type),
                   {std::move(x), std::move(update)});
}

NodePtr gather(NodePtr x, const Nodes& indices) {
  Type type{.dtype = x->dtype(),
            .shape = concatenated(indices[0]->shape(), drop_leading(x->shape(), indices.size()))};
  Nodes operands = just(std::move(x));
  operands.append(indices.begin(), indices.end());
  return make_node({.primitive = Primitive::Gather}, std::move(type), std::move(operands));
}

NodePtr scatter(Combine combine, NodePtr x, NodePtr updates, const Nodes& indices) {
  Type type = x->type;
  Nodes operands = {std::move(x), std::move(updates)};
  operands.append(indices.begin(), indices.end());
  return make_node({.primitive = Primitive::Scatter, .combine = combine}, std::move(type),
                   std::move(operands));
}

NodePtr reduce(Combine combine, NodePtr x, Dims axes) {
  if (axes.empty()) return x;
  std::ranges::sort(axes);
  Shape shape = select_axes(x->shape(), other_axes(x->type.rank(), axes));
  return with_shape(reduce_operation(combine, std::move(axes)), std::move(x), std::move(shape));
}

NodePtr check(NodePtr x, NodePtr faults, Failure failure) {
  Type type = x->type;
  return make_node(check_operation(std::move(failure)), std::move(type),
                   {std::move(x), std::move(faults)});
}

std::vector<NodePtr> library(Routine routine, Nodes operands, std::vector<Type> result_types,
                             RoutineOptions options) {
  return make_results(library_operation(routine, std::move(result_types), options),
                      std::move(operands));
}

}  // namespace frit::graph
