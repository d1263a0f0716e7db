#include "transforms/autodiff/derivative_trace.h"

#include <algorithm>

#include "base/locks.h"
#include "graph/complex.h"
#include "graph/walk.h"

namespace frit::transforms {
namespace {

using graph::NodePtr;

thread_local std::vector<DerivativeTrace*> open_traces;

bool are_all_traces_derivatives() {
  std::size_t count = 0;
  for (const auto* trace = graph::Trace::current(); trace != nullptr; trace = trace->enclosing())
    ++count;
  return count == open_traces.size();
}

}  // namespace

DerivativeTrace::DerivativeTrace() : Trace(Kind::Derivative) { open_traces.push_back(this); }
DerivativeTrace::~DerivativeTrace() { open_traces.pop_back(); }
int DerivativeTrace::depth() { return static_cast<int>(open_traces.size()); }

NodePtr value_at_call(const NodePtr& node) {
  if (node->abstract || !are_all_traces_derivatives()) return nullptr;
  if (node->trace == 0) return node;
  if (open_traces.empty()) return graph::without_parameters(node);
  return open_traces.front()->values_.find(node);
}

bool carries_derivative(const graph::NodePtr& node) {
  if (node->trace == 0 || node->abstract) return false;
  const auto passes_derivatives = [](const graph::Node& each) {
    return each.trace != 0 && (is_float(each.dtype()) || has_several_results(each.primitive()));
  };
  const auto is_varied = [](const graph::NodePtr* each) {
    return (*each)->primitive() == graph::Primitive::Input &&
           std::ranges::find(open_traces, (*each)->trace, &DerivativeTrace::id) !=
               open_traces.end();
  };
  const auto lock = hold(Lock::Graph);
  return std::ranges::any_of(graph::reach(graph::held_by(node), passes_derivatives), is_varied);
}

}  // namespace frit::transforms
