#include "infer/model/host_function.h"

#include <algorithm>

#include "base/locks.h"
#include "frit/creation.h"
#include "graph/walk.h"
#include "runtime/cost.h"
#include "runtime/devices/transfer.h"
#include "runtime/executable.h"
#include "runtime/faults.h"
#include "runtime/lazy/capture.h"
#include "runtime/lazy/evaluate.h"
#include "runtime/scalar_checks.h"
#include "transforms/arrays.h"

namespace frit::infer {
namespace {

using graph::Node;
using graph::NodePtr;
using graph::Primitive;

bool is_free_to_recompute(const Node& node) {
  return node.primitive() == Primitive::Broadcast || node.primitive() == Primitive::Reshape ||
         node.primitive() == Primitive::Iota;
}

// The pending nodes that traced ones use and that depend on data alone, such as a count's
// factorial. Numbers are left for the compiler to fold.
graph::Nodes invariants(std::span<const NodePtr> outputs) {
  const auto lock = hold(Lock::Graph);
  const auto nodes = reach(outputs, [](const Node& node) { return !node.is_stored(); });
  std::vector<bool> is_number(nodes.size());
  for (const NodePtr* pointer : nodes) {
    const Node& node = **pointer;
    is_number[node.slot] =
        node.is_immediate() ||
        (!node.is_stored() && node.primitive() == Primitive::Elementwise &&
         std::ranges::all_of(node.operands, [&](const NodePtr& x) { return is_number[x->slot]; }));
  }
  std::vector<bool> is_used(nodes.size());
  graph::Nodes found;
  for (std::size_t slot = nodes.size(); slot-- > 0;) {
    const Node& node = **nodes[slot];
    if (node.is_stored() || is_number[slot] || (node.trace == 0 && !is_used[slot])) continue;
    if (node.trace == 0 && !is_free_to_recompute(node)) {
      found.push_back(*nodes[slot]);
      continue;
    }
    for (const NodePtr& operand : node.operands) is_used[operand->slot] = true;
  }
  return found;
}

graph::Closure trace_once(const Type& argument, const flat::Function& function) {
  graph::Trace trace;
  const Array parameter(trace.parameter(argument));
  const auto outputs = transforms::nodes_of(function({&parameter, 1}));
  runtime::evaluate(invariants(outputs));
  return trace.close(outputs, graph::Literals::MakeConstant);
}

Device device_of(std::span<const NodePtr> nodes) {
  const auto placed = std::ranges::find_if(nodes, [](const NodePtr& x) { return x->is_placed; });
  return placed == nodes.end() ? default_device() : (*placed)->device;
}

double work_of(const graph::Program& program) {
  // Apart from streaming its data, compiled code is about ten times as fast as the reference
  // engine. It gains more on the small steps of a loop.
  const double speedup = program.contains(Primitive::Loop) ? 60 : 10;
  constexpr double kWorkPerSecond = 4e9;
  const runtime::Cost cost(program);
  const std::vector<device::Argument> unknown(program.inputs.size());
  return kWorkPerSecond *
         (cost.traffic_seconds() + (cost.reference_seconds(unknown).least / speedup));
}

bool has_failed(const NodePtr& node) { return runtime::outcome_of(node->storage.fault) != nullptr; }

}  // namespace

HostFunction::HostFunction(Type argument, const flat::Function& function,
                           runtime::CompileOptions options)
    : type_(std::move(argument)),
      closure_(trace_once(type_, function)),
      work_(work_of(*closure_.program)) {
  if (!options.finds_fastest_device) {
    if (!options.device) options.device = device_of(closure_.captures);
    for (NodePtr& capture : closure_.captures) {
      if (!capture->is_immediate()) capture = runtime::place(capture, *options.device);
    }
  }
  runtime::evaluate(closure_.captures);
  executable_ = runtime::executable_for(closure_.program, options);
  if (!options.device) return;
  const device::LoadedPlan* plan = executable_->compile_for(*options.device);
  if (!options.device->is_cpu() || std::ranges::any_of(closure_.captures, has_failed)) return;
  // The argument is a vector, so the checks on scalars come out the same at every call.
  device::Arguments arguments;
  arguments.push_back({});
  for (const NodePtr& capture : closure_.captures)
    arguments.push_back(runtime::as_argument(*capture, false));
  if (runtime::scalar_checks_pass(executable_->checked(), arguments)) cpu_plan_ = plan;
}

Report HostFunction::explain() const {
  const DefaultDevice on_host{Device()};
  return runtime::explain(*executable_, with_captures(zeros(type_.shape, type_.dtype)));
}

graph::Nodes HostFunction::with_captures(const Array& argument) const {
  graph::Nodes arguments;
  arguments.push_back(argument.node());
  arguments.append(closure_.captures.begin(), closure_.captures.end());
  return arguments;
}

HostCalls::HostCalls(const HostFunction& function) : function_(function) {
  arguments_.push_back({});
  for (const NodePtr& capture : function.closure_.captures) {
    arguments_.push_back(runtime::as_argument(*capture, false));
  }
}

bool HostCalls::call(const void* argument) {
  if (function_.cpu_plan_ == nullptr) return call_through_runtime(argument);
  arguments_[0].data = static_cast<const std::byte*>(argument);
  function_.cpu_plan_->run_again(arguments_, workspace_);
  // Each check has an output after the function's own.
  const auto checks =
      std::span(workspace_.outputs).subspan(function_.closure_.program->outputs.size());
  return std::ranges::all_of(checks, [](const Storage& fault) {
    return *reinterpret_cast<const std::int64_t*>(fault.data()) == graph::kNoFault;
  });
}

graph::Nodes HostCalls::results_at(const void* argument) const {
  const DefaultDevice on_host{Device()};
  graph::Nodes arguments = function_.with_captures(copy_from(argument, function_.type_));
  return runtime::call(*function_.executable_, arguments);
}

std::shared_ptr<const Error> HostCalls::error_at(const void* argument) const {
  for (const NodePtr& node : results_at(argument)) {
    if (auto error = runtime::outcome_of(node->storage.fault)) return error;
  }
  return nullptr;
}

bool HostCalls::call_through_runtime(const void* argument) {
  const graph::Nodes results = results_at(argument);
  workspace_.outputs.clear();
  for (const NodePtr& node : results) {
    workspace_.outputs.push_back(runtime::moved(node->storage, node->type.bytes(), Device()));
  }
  return std::ranges::none_of(results, has_failed);
}

}  // namespace frit::infer
