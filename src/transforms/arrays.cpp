#include "transforms/arrays.h"

#include "base/fail.h"
#include "frit/creation.h"
#include "graph/complex.h"
#include "graph/origin.h"
#include "runtime/lazy/evaluate.h"

namespace frit::transforms {
namespace {

int kind_rank(DType dtype) {
  if (is_inexact(dtype)) return is_complex(dtype) ? 3 : 2;
  return is_integer(dtype) ? 1 : 0;
}

}  // namespace

NodeList nodes_of(ArraySpan arrays) {
  NodeList nodes;
  nodes.reserve(arrays.size());
  for (const Array& array : arrays) nodes.push_back(array.node());
  return graph::split_complex(nodes);
}

Arrays arrays_like(ArraySpan models, NodeSpan nodes) {
  Arrays arrays;
  arrays.reserve(models.size());
  const NodeList split = graph::split_complex(nodes);
  NodeSpan rest = split;
  for (const Array& model : models) {
    const NodePtr node = graph::take_joined(model.dtype(), rest);
    arrays.emplace_back(node, model.weak() && node->type == model.type());
  }
  return arrays;
}

Arrays conjugated(ArraySpan arrays) {
  Arrays results;
  for (const Array& array : arrays)
    results.emplace_back(graph::conjugate(array.node()), array.weak());
  return results;
}

Arrays parameters_like(graph::Trace& trace, ArraySpan arrays, std::string_view caller,
                       const flat::LeafName& name) {
  Arrays parameters;
  parameters.reserve(arrays.size());
  for (const Array& array : arrays) {
    parameters.emplace_back(
        trace.parameter(array.type(), parameter_name(caller, name, parameters.size())),
        array.weak());
  }
  return parameters;
}

std::string parameter_name(std::string_view caller, const flat::LeafName& name, std::size_t leaf) {
  constexpr std::size_t kMostNamedLeaves = 256;
  return name && leaf < kMostNamedLeaves ? concat(caller, "'s ", name(leaf)) : "";
}

Traced::Traced(const flat::Function& function, ArraySpan models, std::string_view caller,
               const flat::LeafName& name) {
  graph::Trace trace;
  results = function(parameters_like(trace, models, caller, name));
  closure = trace.close(nodes_of(results));
}

void raise_nans(NodeSpan nodes) {
  if (!graph::is_noting_origins() || graph::Trace::current() != nullptr) return;
  runtime::evaluate(nodes);
  for (const NodePtr& node : nodes) runtime::read(node);
}

NodePtr as_flag(std::string_view what, const Array& value) {
  if (value.ndim() != 0) {
    fail(ErrorKind::Type, what, " is ", value.type(),
         ", but must be a scalar. Reduce it with any or all, or use where or vmap to decide for "
         "each element");
  }
  return value.astype(DType::Bool).node();
}

bool absorbs(DType strong, DType weak) { return kind_rank(weak) <= kind_rank(strong); }

std::optional<Array> as_type(const Array& value, const Type& type) {
  if (value.type() == type) return value;
  if (!value.weak() || value.shape() != type.shape || !absorbs(type.dtype, value.dtype())) {
    return std::nullopt;
  }
  return asarray(value, type.dtype);
}

}  // namespace frit::transforms
