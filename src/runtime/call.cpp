#include "runtime/call.h"

#include <algorithm>

#include "base/fail.h"
#include "graph/build.h"
#include "graph/placement.h"
#include "runtime/compile/build_plan.h"
#include "runtime/executable.h"
#include "runtime/faults.h"
#include "runtime/lazy/capture.h"
#include "runtime/lazy/evaluate.h"

namespace frit::runtime {
namespace {

// Where a call's results go. They are placed as those of an operation on the arguments would be.
struct Site {
  Device device;
  bool is_placed = false;
};

Site site_of(std::span<const graph::NodePtr> arguments, const CompileOptions& options) {
  if (options.device) return {.device = *options.device, .is_placed = true};
  Site site;
  for (const graph::NodePtr& node : arguments) {
    if (node->is_placed) {
      if (site.is_placed && site.device != node->device)
        graph::fail_mixed("jit", site.device, node->device);
      site = {.device = node->device, .is_placed = true};
    } else if (!site.is_placed && site.device.is_cpu()) {
      site.device = node->device;
    }
  }
  if (!site.is_placed) site.device = graph::home(site.device);
  return site;
}

bool is_traced(const graph::NodePtr& node) { return node->trace != 0; }

}  // namespace

graph::Nodes call(Executable& executable, graph::Nodes& arguments, Caller caller) {
  const graph::Program& program = executable.program();
  ensure(arguments.size() == program.inputs.size(), "a call has the wrong number of arguments");
  ensure(std::ranges::none_of(arguments, is_traced), "a call got a traced argument");
  const Site site = site_of(arguments, executable.options());
  evaluate(arguments);

  device::Arguments passed;
  for (const graph::NodePtr& node : arguments)
    passed.push_back(as_argument(*node, node.use_count() == 1));
  // After a failed check, the caller must still have the old values.
  if (executable.has_checks() && std::ranges::any_of(passed, &device::Argument::donated) &&
      !cannot_fail(executable.checked(), program.outputs.size(), passed)) {
    for (device::Argument& argument : passed) argument.donated = false;
  }
  const Inputs inputs{.arguments = passed, .nodes = arguments};
  device::Outputs outputs = executable.options().finds_fastest_device
                                ? run_on_fastest(executable, site.device, inputs)
                                : executable.run(site.device, inputs, caller);
  graph::Nodes results;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    results.push_back(graph::stored(program.type(program.outputs[i]), std::move(outputs[i])));
    results.back()->device = site.device;
    results.back()->is_placed = site.is_placed;
  }
  return results;
}

Report explain(Executable& executable, std::span<const graph::NodePtr> arguments) {
  const CompileOptions& options = executable.options();
  Choice choice{.device = site_of(arguments, options).device};
  if (options.finds_fastest_device && std::ranges::none_of(arguments, is_traced)) {
    evaluate(arguments);
    device::Arguments passed;
    for (const graph::NodePtr& node : arguments) passed.push_back(as_argument(*node, false));
    choice = *choose_fastest(executable, choice.device, {.arguments = passed});
  }
  Report report = describe_plan(executable.checked().program, choice.device, options.fast_math);
  report.placement = std::move(choice.reason);
  return report;
}

}  // namespace frit::runtime
