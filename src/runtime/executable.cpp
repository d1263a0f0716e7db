#include "runtime/executable.h"

#include <algorithm>
#include <chrono>

#include "backends/reference/reference.h"
#include "base/interrupts.h"
#include "base/locks.h"
#include "frit/runtime.h"
#include "passes/choose_library_products.h"
#include "passes/follow_nans.h"
#include "runtime/blocking.h"
#include "runtime/build_plan.h"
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

int setting_of(Device device) {
  if (device.is_cpu()) return (num_threads() << 8) | vector_bytes();
  return -((static_cast<int>(device.platform()) * Device::kMaxPerPlatform) + device.index());
}

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

Executable::Executable(const graph::ProgramPtr& program, CompileOptions options)
    : program_(compiler::choose_library_products(compiler::follow_nans(program))),
      options_(options),
      checked_(compiler::lift_checks(program_)),
      cost_(*checked_.program) {}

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
  if (engine() == Engine::Reference) return nullptr;
  if (const device::LoadedPlan* plan = find_plan(device)) return plan;
  const BlockingScope blocking;
  return add_plan(device);
}

device::Outputs Executable::run_on_cpu(std::span<const device::Argument> arguments, Caller caller) {
  const double estimate = cost_.reference_seconds(arguments);
  const Engine chosen = engine();
  const device::LoadedPlan* plan = chosen == Engine::Reference ? nullptr : find_plan({});
  const bool compiles =
      plan == nullptr && (chosen == Engine::Compiled ||
                          (chosen == Engine::Auto && is_worth_compiling(estimate, caller)));
  const BlockingScope blocking(compiles || estimate > kBlockingSeconds);
  if (compiles) plan = add_plan({});
  return plan != nullptr ? plan->run(arguments) : run_reference(arguments);
}

device::Outputs Executable::run_on_device(Device device, Inputs inputs, Caller caller) {
  const BlockingScope blocking;
  const Engine chosen = engine();
  const device::LoadedPlan* plan = chosen == Engine::Reference ? nullptr : find_plan(device);
  if (plan != nullptr || chosen == Engine::Compiled ||
      (chosen == Engine::Auto && !is_worth_a_round_trip(device, inputs, caller))) {
    if (plan == nullptr) plan = add_plan(device);
    return plan->run(StagedArguments(*program_, inputs, device).get());
  }
  const auto start = std::chrono::steady_clock::now();
  // The device may turn out to be full after the reference engine has finished.
  const device::Arguments arguments = without_donations(inputs.arguments);
  const StagedArguments on_host(*program_, {.arguments = arguments}, {});
  device::Outputs outputs = reference::run(*checked_.program, on_host.get());
  move_outputs(*program_, outputs, device);
  seconds_on_round_trips_.fetch_add(seconds_since(start), std::memory_order_relaxed);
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
      cost_.reference_seconds(inputs.arguments) + (bytes * kTransferredByteSeconds);
  return estimate < kRoundTripSeconds && seconds_on_round_trips_.load(std::memory_order_relaxed) <
                                             kDeviceCompileFactor * cost_.compile_seconds();
}

bool Executable::is_worth_compiling(double reference_seconds, Caller caller) const {
  if (!cost_.gains_from_compiling()) return false;
  const double spent = seconds_spent_.load(std::memory_order_relaxed);
  const bool is_second_call = caller == Caller::Jit && spent > 0;
  return is_second_call || options_.fast_math ||
         spent + reference_seconds > cost_.compile_seconds();
}

const device::LoadedPlan* Executable::find_plan(Device device) {
  const Variant* latest = latest_.load(std::memory_order_acquire);
  if (latest == nullptr) return nullptr;
  const int setting = setting_of(device);
  if (latest->setting == setting) return latest->plan.get();
  const auto lock = hold(Lock::ExecutableCache);
  const auto known = std::ranges::find(variants_, setting, &Variant::setting);
  if (known == variants_.end()) return nullptr;
  latest_.store(known->get(), std::memory_order_release);
  return (*known)->plan.get();
}

const device::LoadedPlan* Executable::add_plan(Device device) {
  auto variant = std::make_unique<Variant>(
      Variant{setting_of(device), build_plan(*checked_.program, device, options_.fast_math)});
  const auto lock = hold(Lock::ExecutableCache);
  const Variant* added = variants_.emplace_back(std::move(variant)).get();
  latest_.store(added, std::memory_order_release);
  return added->plan.get();
}

device::Outputs Executable::run_reference(std::span<const device::Argument> arguments) {
  const auto start = std::chrono::steady_clock::now();
  device::Outputs outputs = reference::run(*checked_.program, arguments);
  seconds_spent_.fetch_add(seconds_since(start), std::memory_order_relaxed);
  return outputs;
}

}  // namespace frit::runtime
