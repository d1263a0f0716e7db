#include "runtime/compile/build_plan.h"

#include <atomic>

#include "backends/cpu/cpu_backend.h"
#include "backends/gpu/gpu_backend.h"
#include "backends/reference/reference.h"
#include "frit/runtime.h"
#include "loops/plan_bytes.h"
#include "pipeline.h"
#include "runtime/blocking.h"
#include "runtime/cache/disk_cache.h"
#include "runtime/compile/job.h"
#include "runtime/devices/devices.h"
#include "runtime/devices/staging.h"

namespace frit::runtime {
namespace {

struct Generated {
  compiler::Plan plan;
  std::string source;
};

compiler::Target target_of(const device::Backend& backend, bool fast_math) {
  compiler::Target target = backend.target();
  target.fast_math = fast_math;
  target.may_give_up = !target.gpu;
  return target;
}

Generated generate(const graph::Program& program, const device::Backend& backend,
                   const compiler::Target& target) {
  Generated generated{.plan = compiler::compile(program, target)};
  generated.source = backend.generate(generated.plan, target);
  return generated;
}

// An entry of the cache is the plan and then its code, so finding one skips every pass.
std::unique_ptr<device::LoadedPlan> load(const graph::Program& program,
                                         const device::Backend& backend,
                                         const compiler::Target& target) {
  const auto compile = [&] {
    auto [plan, source] = generate(program, backend, target);
    return to_bytes(std::move(plan)) + backend.compile(source);
  };
  const std::string entry =
      cached_binary({backend.toolchain(), to_bytes(target), program.digest.hex()}, compile);
  std::string_view binary = entry;
  const compiler::Plan plan = compiler::take_plan(binary);
  return backend.load(plan, binary);
}

Report describe(const graph::Program& program, const device::Backend& backend, bool fast_math) {
  auto [plan, source] = generate(program, backend, target_of(backend, fast_math));
  Report report = backend.describe(plan);
  report.device = backend.description();
  report.assembly = backend.disassemble(source);
  report.source = std::move(source);
  return report;
}

// For a device without float64: the host works out the scalars that need it.
class SplitPlan final : public device::LoadedPlan {
 public:
  SplitPlan(const graph::Program& program, const device::Backend& backend, bool fast_math)
      : split_(compiler::split_float64(program)),
        on_device_(load(*split_.on_device, backend, target_of(backend, fast_math))) {}

  device::Outputs run(std::span<const device::Argument> arguments) const override {
    device::Arguments scalars;
    for (const std::size_t position : split_.positions) scalars.push_back(arguments[position]);
    scalars = without_donations(scalars);
    const device::Outputs results = reference::run(
        *split_.on_host, StagedArguments(*split_.on_host, {.arguments = scalars}, {}).get());
    device::Arguments all(arguments);
    for (const Storage& result : results)
      all.push_back({.data = result.data(), .storage = &result});
    return on_device_->run(all);
  }

 private:
  compiler::Float64Split split_;
  std::unique_ptr<device::LoadedPlan> on_device_;
};

// Few programs ever fail a check. The first run that does is made again in code that records its
// faults, which is compiled only then, and serves from then on.
class OptimisticPlan final : public device::LoadedPlan {
 public:
  OptimisticPlan(graph::ProgramPtr program, std::shared_ptr<const device::Backend> backend,
                 const compiler::Target& target)
      : program_(std::move(program)),
        backend_(std::move(backend)),
        target_(target),
        optimistic_(load(*program_, *backend_, target)),
        current_(optimistic_.get()) {
    target_.may_give_up = false;
  }

  device::Outputs run(std::span<const device::Argument> arguments) const override {
    try {
      return current_.load(std::memory_order_acquire)->run(arguments);
    } catch (const device::GaveUp&) {
      return careful().run(arguments);
    }
  }

  void run_again(std::span<const device::Argument> arguments,
                 device::Workspace& workspace) const override {
    try {
      current_.load(std::memory_order_acquire)->run_again(arguments, workspace);
    } catch (const device::GaveUp&) {
      careful().run_again(arguments, workspace);
    }
  }

 private:
  // Of threads that race here, the first to finish its compile keeps it.
  const device::LoadedPlan& careful() const {
    const auto made = std::make_shared<std::unique_ptr<device::LoadedPlan>>();
    run_as_job([made, program = program_, backend = backend_, target = target_] {
      *made = load(*program, *backend, target);
    });
    const device::LoadedPlan* before = optimistic_.get();
    if (current_.compare_exchange_strong(before, made->get())) careful_ = std::move(*made);
    return *current_.load();
  }

  graph::ProgramPtr program_;
  std::shared_ptr<const device::Backend> backend_;
  compiler::Target target_;
  std::unique_ptr<device::LoadedPlan> optimistic_;
  mutable std::unique_ptr<device::LoadedPlan> careful_;
  mutable std::atomic<const device::LoadedPlan*> current_;
};

}  // namespace

std::shared_ptr<const device::Backend> backend_for(Device device) {
  return device.is_cpu() ? cpu::make_backend(cpu::host_machine(vector_bytes()))
                         : gpu::make_backend(driver_of(device));
}

std::unique_ptr<device::LoadedPlan> build_plan(const graph::ProgramPtr& program,
                                               std::shared_ptr<const device::Backend> backend,
                                               Device device, bool fast_math) {
  if (!device.has_float64()) return std::make_unique<SplitPlan>(*program, *backend, fast_math);
  const compiler::Target target = target_of(*backend, fast_math);
  if (!target.may_give_up) return load(*program, *backend, target);
  return std::make_unique<OptimisticPlan>(program, std::move(backend), target);
}

Report describe_plan(const graph::ProgramPtr& program, Device device, bool fast_math) {
  const BlockingScope blocking;
  const std::shared_ptr<const device::Backend> backend = backend_for(device);
  if (!device.is_cpu()) {
    return describe(device.has_float64() ? *program : *compiler::split_float64(*program).on_device,
                    *backend, fast_math);
  }
  const auto report = std::make_shared<Report>();
  run_as_job([=] { *report = describe(*program, *backend, fast_math); });
  return std::move(*report);
}

}  // namespace frit::runtime
