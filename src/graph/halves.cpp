#include "graph/halves.h"

#include <algorithm>

#include "graph/build.h"
#include "graph/trace.h"

namespace frit::graph {
namespace {

constinit thread_local const ExcessPrecision* innermost = nullptr;

NodePtr widened(const NodePtr& x) {
  if (!is_half(x->dtype())) return x;
  if (x->is_stored() || !ExcessPrecision::covers(*x)) return convert(x, DType::Float32);
  const Operation& operation = x->operation;
  const bool is_elementwise = operation.primitive == Primitive::Elementwise;
  if (is_elementwise && operation.scalar == ScalarOp::Convert)
    return convert(x->operands[0], DType::Float32);
  if (!is_view(operation.primitive) && (!is_elementwise || operation.scalar != ScalarOp::Select))
    return convert(x, DType::Float32);
  Nodes operands;
  for (const NodePtr& operand : x->operands) operands.push_back(widened(operand));
  return make_node(operation, {DType::Float32, x->shape()}, std::move(operands));
}

Nodes widened(const Nodes& nodes) {
  Nodes wide;
  for (const NodePtr& node : nodes) wide.push_back(widened(node));
  return wide;
}

bool computes(const Operation& operation) {
  switch (operation.primitive) {
    case Primitive::Elementwise: return operation.scalar > ScalarOp::Select;
    case Primitive::Scatter: return operation.combine != Combine::Replace;
    case Primitive::Reduce:
    case Primitive::Library: return true;
    default: return false;
  }
}

}  // namespace

bool computes_with_halves(const Operation& operation, const Nodes& operands) {
  return std::ranges::any_of(operands, [](const NodePtr& x) { return is_half(x->dtype()); }) &&
         computes(operation);
}

NodePtr make_widened_node(const Operation& operation, const Type& type, const Nodes& operands) {
  return convert(make_node(operation, {wide_dtype(type.dtype), type.shape}, widened(operands)),
                 type.dtype);
}

std::vector<NodePtr> make_widened_results(const Operation& operation, const Nodes& operands) {
  std::vector<Type> types = operation.result_types();
  for (Type& type : types) type.dtype = wide_dtype(type.dtype);
  std::vector<NodePtr> results =
      library(operation.routine, widened(operands), std::move(types), operation.options());
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i] = convert(results[i], operation.result_types()[i].dtype);
  return results;
}

ExcessPrecision::ExcessPrecision()
    : enclosing_(innermost),
      trace_(Trace::current()),
      start_(is_open() ? innermost->start_ : next_serial()) {
  innermost = this;
}

ExcessPrecision::~ExcessPrecision() { innermost = enclosing_; }

bool ExcessPrecision::is_open() {
  return innermost != nullptr && innermost->trace_ == Trace::current();
}

bool ExcessPrecision::covers(const Node& node) {
  return is_open() && node.serial > innermost->start_;
}

}  // namespace frit::graph
