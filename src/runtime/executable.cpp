#include "runtime/executable.h"

#include <algorithm>

#include "backends/reference/reference.h"
#include "base/interrupts.h"
#include "base/stopwatch.h"
#include "frit/runtime.h"
#include "graph/callbacks.h"
#include "pipeline.h"
#include "runtime/blocking.h"
#include "runtime/faults.h"

namespace frit::runtime {
namespace {

// Giving up an interpreter's lock can cost milliseconds to get it back, if other threads are busy.
constexpr double kBlockingSeconds = 100e-6;

// Work for a device may run on the host while it is this small, and until its round trips have
// taken as long as the device's compiler would, which is several times slower than LLVM.
constexpr double kRoundTripSeconds = 1e-3;
constexpr double kTransferredByteSeconds = 0.2e-9;
constexpr double kDeviceCompileFactor = 10;

}  // namespace

Executable::Executable(const graph::ProgramPtr& program, CompileOptions options)
    : Executable(compiler::PreparedProgram(program), options) {
  recorded_ = program;
}

Executable::Executable(compiler::PreparedProgram prepared, CompileOptions options)
    : program_(std::move(prepared.program)),
      options_(options),
      checked_(std::move(prepared.checked)),
      cost_(*checked_.program),
      variants_(checked_.program, options.fast_math),
      tiering_(*checked_.program, cost_, variants_) {}

device::Outputs Executable::run(Device device, Inputs inputs, Caller caller) {
  raise_if_interrupted();
  device::Outputs outputs;
  if (!device.is_cpu()) {
    outputs = run_on_device(device, inputs, caller);
  } else if (std::ranges::all_of(inputs.arguments, is_on_host)) {
    outputs = run_on_cpu(inputs.arguments, caller);
  } else {
    outputs = run_on_cpu(StagedArguments(*program_, inputs, device).get(), caller);
  }
  attach_faults(program_, checked_, inputs.arguments, outputs);
  return outputs;
}

const device::LoadedPlan* Executable::compile_for(Device device) {
  return engine() == Engine::Reference ? nullptr : &variants_.get(device);
}

device::Outputs Executable::run_on_cpu(std::span<const device::Argument> arguments, Caller caller) {
  const Cost::Seconds estimate = cost_.reference_seconds(arguments);
  const BlockingScope blocking(estimate.most > kBlockingSeconds);
  const Engine chosen = engine();
  if (chosen == Engine::Reference) return reference::run(*checked_.program, arguments);
  if (const device::LoadedPlan* plan = variants_.find({})) return plan->run(arguments);
  if (chosen == Engine::Auto && !cost_.gains_from_compiling())
    return reference::run(*checked_.program, arguments);
  // Under fast_math the engines differ, and results must not change from one call to the next.
  // A run that has called the user's code cannot start again in another engine.
  if (chosen == Engine::Compiled || options_.fast_math || calls_back(*program_))
    return variants_.get({}).run(arguments);
  return tiering_.run(arguments, estimate.least, caller);
}

device::Outputs Executable::run_on_device(Device device, Inputs inputs, Caller caller) {
  const BlockingScope blocking;
  const Engine chosen = engine();
  if (chosen == Engine::Compiled ||
      (chosen == Engine::Auto &&
       (variants_.find(device) != nullptr || !is_worth_a_round_trip(device, inputs, caller)))) {
    const device::LoadedPlan& plan = variants_.get(device);
    return plan.run(StagedArguments(*program_, inputs, device).get());
  }
  const Stopwatch stopwatch;
  // The device may turn out to be full after the reference engine has finished.
  const device::Arguments arguments = without_donations(inputs.arguments);
  const StagedArguments on_host(*program_, {.arguments = arguments}, {});
  device::Outputs outputs = reference::run(*checked_.program, on_host.get());
  move_outputs(*program_, outputs, device);
  seconds_on_round_trips_.fetch_add(stopwatch.seconds(), std::memory_order_relaxed);
  return outputs;
}

// Without round trips, every new shape and every printed slice would cost a compilation.
bool Executable::is_worth_a_round_trip(Device device, Inputs inputs, Caller caller) const {
  if (caller != Caller::Lazy || cost_.calls_library()) return false;
  // Such a device's results and errors would depend on the engine.
  if (!device.is_exact() || !device.has_float64()) return false;
  double bytes = 0;
  for (const auto* values : {&program_->inputs, &program_->outputs}) {
    for (const graph::ValueId value : *values)
      bytes += static_cast<double>(program_->type(value).bytes());
  }
  const double estimate =
      cost_.reference_seconds(inputs.arguments).most + (bytes * kTransferredByteSeconds);
  return estimate < kRoundTripSeconds && seconds_on_round_trips_.load(std::memory_order_relaxed) <
                                             kDeviceCompileFactor * cost_.compile_seconds();
}

}  // namespace frit::runtime
