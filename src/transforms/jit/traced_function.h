#pragma once

#include <memory>
#include <vector>

#include "runtime/call.h"
#include "transforms/arrays.h"
#include "transforms/jit/varying_constants.h"

namespace frit::transforms {

/// Raises a device error if the options name a device that cannot be used.
runtime::CompileOptions compile_options(const JitOptions& options);

/// One trace of a jitted function.
class TracedFunction {
 public:
  /// Closes the trace.
  TracedFunction(const graph::Trace& trace, ArraySpan outputs, runtime::CompileOptions options,
                 VaryingConstants* constants = nullptr);

  /// Runs it on a node for each parameter, or records it if a trace is open. See `runtime::call`
  /// for the buffers that it may reuse. A run raises at once the errors that no result would carry.
  graph::Nodes operator()(graph::Nodes& arguments) const;

  std::size_t argument_count() const { return closure_.program->inputs.size(); }
  bool is_weak(std::size_t output) const { return is_weak_[output]; }
  /// Whether it captured a value of an enclosing trace, and so is of no use after that trace.
  bool captures_traced_values() const;
  /// For a call on these nodes.
  Report explain(NodeSpan given) const;

 private:
  graph::Nodes run(graph::Nodes& arguments) const;

  graph::Closure closure_;
  /// The program may have one more output, for the checks whose values nothing uses.
  std::size_t output_count_;
  /// A call raises these itself, and does not leave them to whoever reads its results.
  bool has_own_errors_;
  std::optional<Device> device_;
  std::vector<bool> is_weak_;
  std::vector<DType> result_dtypes_;
  std::shared_ptr<runtime::Executable> executable_;
};

}  // namespace frit::transforms
