#include "transforms/recorded.h"

#include "ops/core/without_derivative.h"

namespace frit::transforms {
namespace {

bool is_parameter(const NodePtr& capture) {
  return capture->trace != 0 && is_float(capture->dtype());
}

}  // namespace

Recorded::Recorded(const Array& model, FunctionRef<Array(const Array&)> function)
    : traced_([&](ArraySpan x) { return Arrays{function(x[0])}; }, {&model, 1}) {}

Arrays Recorded::results(ArraySpan arguments) const {
  const auto& [program, captures] = traced_.closure;
  return arrays_like(traced_.results,
                     graph::replay(*program, joined(nodes_of(arguments), captures)));
}

Arrays Recorded::parameters() const {
  Arrays found;
  for (const NodePtr& capture : traced_.closure.captures) {
    if (is_parameter(capture)) found.emplace_back(capture);
  }
  return found;
}

Recorded Recorded::with_parameters(ArraySpan values) const {
  Recorded other = *this;
  auto next = values.begin();
  for (NodePtr& capture : other.traced_.closure.captures) {
    if (is_parameter(capture)) capture = (next++)->node();
  }
  return other;
}

Recorded Recorded::detached() const {
  Arrays values = parameters();
  for (Array& value : values) value = ops::without_derivative(value);
  return with_parameters(values);
}

Arrays with_own_numbers_fixed(FunctionRef<Arrays()> compute) {
  Arrays results;
  graph::Closure closure;
  {
    const graph::Trace trace;
    results = compute();
    closure = trace.close(nodes_of(results), graph::Literals::MakeConstant);
  }
  return arrays_like(results, graph::replay(*closure.program, closure.captures));
}

}  // namespace frit::transforms
