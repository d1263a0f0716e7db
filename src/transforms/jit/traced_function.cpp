#include "transforms/jit/traced_function.h"

#include <algorithm>

#include "graph/complex.h"
#include "runtime/devices/transfer.h"
#include "runtime/lazy/evaluate.h"

namespace frit::transforms {
namespace {

bool is_traced(const NodePtr& node) { return node->trace != 0; }

bool has_own_errors(const graph::Program& program) {
  return std::ranges::any_of(program.instructions, [](const graph::Instruction& each) {
    if (has_body(each.primitive()))
      return has_checks(each.operation) && has_own_errors(each.operation.body());
    return each.primitive() == Primitive::Check &&
           each.operation.failure().kind == ErrorKind::Raised;
  });
}

// The outputs are followed by a token for the checks that they do not depend on, if there are any.
graph::Closure close_function(const graph::Trace& trace, NodeList outputs,
                              VaryingConstants* constants) {
  if (NodePtr token = trace.unused_checks(outputs)) outputs.push_back(std::move(token));
  graph::Closure closure = trace.close(outputs, graph::Literals::MakeConstant);
  return constants != nullptr ? constants->generalise(std::move(closure)) : closure;
}

}  // namespace

runtime::CompileOptions compile_options(const JitOptions& options) {
  runtime::CompileOptions chosen{.fast_math = options.fast_math,
                                 .finds_fastest_device = options.device == "auto"};
  if (!options.device.empty() && !chosen.finds_fastest_device)
    chosen.device = Device(options.device);
  return chosen;
}

TracedFunction::TracedFunction(const graph::Trace& trace, ArraySpan outputs,
                               runtime::CompileOptions options, VaryingConstants* constants)
    : closure_(close_function(trace, nodes_of(outputs), constants)),
      output_count_(nodes_of(outputs).size()),
      has_own_errors_(has_own_errors(*closure_.program)),
      device_(options.device),
      executable_(runtime::executable_for(closure_.program, options)) {
  for (const Array& output : outputs) {
    is_weak_.push_back(output.weak());
    result_dtypes_.push_back(output.dtype());
  }
}

bool TracedFunction::captures_traced_values() const {
  return std::ranges::any_of(closure_.captures, is_traced);
}

graph::Nodes TracedFunction::operator()(graph::Nodes& arguments) const {
  const bool has_complex_result = result_dtypes_.size() != output_count_;
  if (!has_complex_result && !graph::any_complex(arguments)) return run(arguments);
  graph::Nodes split(graph::split_complex(arguments));
  const graph::Nodes outputs = run(split);
  NodeSpan rest = outputs;
  graph::Nodes results;
  for (const DType dtype : result_dtypes_) results.push_back(graph::take_joined(dtype, rest));
  return results;
}

graph::Nodes TracedFunction::run(graph::Nodes& arguments) const {
  arguments.append(closure_.captures.begin(), closure_.captures.end());
  if (graph::Trace::current() != nullptr) {
    graph::Nodes results(graph::replay(*closure_.program, arguments));
    results.resize(output_count_);
    for (NodePtr& result : results) result = device_ ? runtime::place(result, *device_) : result;
    return results;
  }
  for (NodePtr& argument : arguments) {
    if (is_traced(argument)) argument = graph::without_parameters(argument);
  }
  graph::Nodes results = runtime::call(*executable_, arguments);
  if (results.size() > output_count_) {
    runtime::raise_fault(results.back());
    results.pop_back();
  }
  if (has_own_errors_) std::ranges::for_each(results, runtime::raise_fault);
  raise_nans(results);
  return results;
}

Report TracedFunction::explain(NodeSpan given) const {
  graph::Nodes arguments(graph::split_complex(given));
  arguments.append(closure_.captures.begin(), closure_.captures.end());
  return runtime::explain(*executable_, arguments);
}

}  // namespace frit::transforms
