#include "transforms/derivative_trace.h"

#include <algorithm>

#include "base/locks.h"
#include "graph/complex.h"
#include "graph/walk.h"

namespace frit::transforms {
namespace {

thread_local std::vector<std::uint64_t> open_traces;

}  // namespace

DerivativeTrace::DerivativeTrace() : Trace(Kind::Derivative) { open_traces.push_back(id()); }
DerivativeTrace::~DerivativeTrace() { open_traces.pop_back(); }
int DerivativeTrace::depth() { return static_cast<int>(open_traces.size()); }

bool carries_derivative(const graph::NodePtr& node) {
  if (node->trace == 0 || node->abstract) return false;
  const auto passes_derivatives = [](const graph::Node& each) {
    return each.trace != 0 && (is_float(each.dtype()) || has_several_results(each.primitive()));
  };
  const auto is_varied = [](const graph::NodePtr* each) {
    return (*each)->primitive() == graph::Primitive::Input &&
           std::ranges::find(open_traces, (*each)->trace) != open_traces.end();
  };
  const auto lock = hold(Lock::Graph);
  return std::ranges::any_of(graph::reach(graph::held_by(node), passes_derivatives), is_varied);
}

}  // namespace frit::transforms
