#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "device/backend.h"
#include "passes/lift_checks.h"
#include "runtime/call.h"
#include "runtime/compile/tiering.h"
#include "runtime/compile/variants.h"
#include "runtime/cost.h"
#include "runtime/devices/fastest_device.h"
#include "runtime/devices/staging.h"

namespace frit::compiler {
struct PreparedProgram;
}

namespace frit::runtime {

class Executable {
 public:
  Executable(const graph::ProgramPtr& program, CompileOptions options);

  bool has_checks() const { return program_->contains(graph::Primitive::Check); }
  /// As it was recorded.
  const graph::Program& program() const { return *recorded_; }

  /// With its Checks turned into outputs, as the engines get it.
  const compiler::CheckedProgram& checked() const { return checked_; }
  const CompileOptions& options() const { return options_; }
  Choices& choices() { return choices_; }

  /// Runs the program in the engine that suits it by now, and leaves the outputs on `device`. The
  /// arguments may be anywhere. Each output carries the failed check, or the argument's fault, that
  /// it depends on.
  device::Outputs run(Device device, Inputs inputs, Caller caller);
  /// Does now the compiling that later runs on `device` would do. Returns the code for the
  /// checked program, which lives as long as this does, or null under the reference engine.
  const device::LoadedPlan* compile_for(Device device);

 private:
  Executable(compiler::PreparedProgram prepared, CompileOptions options);

  device::Outputs run_on_cpu(std::span<const device::Argument> arguments, Caller caller);
  device::Outputs run_on_device(Device device, Inputs inputs, Caller caller);
  bool is_worth_a_round_trip(Device device, Inputs inputs, Caller caller) const;

  graph::ProgramPtr recorded_;
  graph::ProgramPtr program_;
  CompileOptions options_;
  compiler::CheckedProgram checked_;
  Cost cost_;
  Variants variants_;
  Tiering tiering_;
  /// In the reference engine on behalf of a device, with the transfers.
  std::atomic<double> seconds_on_round_trips_ = 0;
  Choices choices_;
};

}  // namespace frit::runtime
