#include "backends/gpu/gpu_backend.h"

#include <algorithm>
#include <ranges>

#include "backends/gpu/run.h"
#include "backends/gpu/source/module_writer.h"
#include "base/text.h"
#include "loops/queries.h"

namespace frit::gpu {
namespace {

using compiler::Plan;

// `estimate_work` counts a load as one operation, and `block_work` as its latency.
constexpr double kBlockWorkPerOperation = 25;

class GpuPlan final : public device::LoadedPlan {
 public:
  GpuPlan(device::Driver& driver, DevicePlan device_plan, std::string_view binary)
      : driver_(driver), device_plan_(std::move(device_plan)) {
    device_plan_.source = std::string();
    if (!device_plan_.kernel_names.empty()) module_ = driver.load(binary);
    for (const std::string& name : device_plan_.kernel_names)
      kernels_.push_back(&module_->kernel(name));
  }

  /// An OpenCL kernel that needs many registers may be limited to smaller blocks than the device.
  bool fits_its_kernels() const {
    const auto fits = [&](const Launch& launch) {
      return launch.threads <= kernels_[launch.kernel]->max_block_threads();
    };
    const auto all_fit = [&](const std::vector<Stage>& stages) {
      return std::ranges::all_of(stages, fits, &Stage::launch);
    };
    return std::ranges::all_of(std::views::values(device_plan_.launches), fits) &&
           std::ranges::all_of(std::views::values(device_plan_.stages), all_fit);
  }

  device::Outputs run(std::span<const device::Argument> arguments) const override {
    return run_device_plan(device_plan_, driver_, kernels_, arguments);
  }

 private:
  device::Driver& driver_;
  DevicePlan device_plan_;
  std::unique_ptr<device::Module> module_;
  std::vector<const device::Kernel*> kernels_;
};

// Adds to a report what only this back end knows. Its kernels are in the order of the steps.
class Annotator {
 public:
  Annotator(const Plan& plan, const Settings& settings,
            FunctionRef<bool(graph::Routine)> has_library)
      : plan_(plan),
        device_plan_(make_device_plan(plan, settings, /*fast_math=*/false)),
        has_library_(has_library),
        report_(compiler::describe(plan)) {}

  Report run() && {
    annotate(plan_.steps(), 1);
    for (const BufferId buffer : device_plan_.scratch)
      report_.temporary_bytes += device_plan_.buffers[buffer].bytes;
    for (const Launch& launch : std::views::values(device_plan_.launches)) {
      if (launch.strips)
        report_.temporary_bytes += device_plan_.buffers[launch.strips->saved].bytes;
    }
    return std::move(report_);
  }

 private:
  void annotate(compiler::Steps steps, std::int64_t runs) {
    for (const loops::Id step : steps) {
      const loops::Kind kind = plan_.kind(step);
      if (const auto own = device_plan_.stages.find(step); own != device_plan_.stages.end()) {
        replace_call(own->second);
      } else if (kind == loops::Kind::Call) {
        KernelReport& kernel = report_.kernels[next_++];
        if (!has_library_(plan_.calls[plan_.control[step].number].operation.routine))
          kernel.description += ", on the host";
      } else if (kind == loops::Kind::Launch) {
        ++next_;
      } else if (has_body(kind)) {
        annotate(plan_.body(step), runs * known_trips(plan_.control, step).value_or(1));
        if (has_gate(plan_, step))
          append({.description = "test a loop's condition", .launches = runs});
      }
    }
  }

  void count(const KernelReport& kernel, std::int64_t times) {
    report_.launches += times;
    report_.bytes_moved += times * (kernel.bytes_read + kernel.bytes_written);
  }
  void append(KernelReport kernel) {
    count(kernel, kernel.launches);
    report_.kernels.push_back(std::move(kernel));
  }

  // The first stage takes the call's place, so the other kernels keep their numbers in `kernel_ir`.
  void replace_call(std::span<const Stage> stages) {
    const std::size_t place = next_++;
    const std::int64_t runs = report_.kernels[place].launches;
    count(report_.kernels[place], -runs);
    report_.kernels[place].launches = 0;
    for (const Stage& stage : stages) {
      KernelReport kernel = stage.report;
      kernel.launches = runs;
      if (&stage != stages.data()) {
        append(std::move(kernel));
        continue;
      }
      count(kernel, runs);
      report_.kernels[place] = std::move(kernel);
    }
  }

  const Plan& plan_;
  DevicePlan device_plan_;
  FunctionRef<bool(graph::Routine)> has_library_;
  Report report_;
  std::size_t next_ = 0;
};

class GpuBackend final : public device::Backend {
 public:
  GpuBackend(device::Driver& driver, Settings settings)
      : driver_(driver), settings_(std::move(settings)) {}

  std::string description() const override {
    const device::DriverInfo& info = driver_.info();
    return concat(info.dialect == device::Dialect::Cuda ? "cuda:" : "opencl:", info.index, " (",
                  info.name, ')');
  }

  std::string toolchain() const override {
    return concat(driver_.info().toolchain, ' ', settings_.device_name, ' ', settings_.shared_bytes,
                  settings_.has_float64 ? " float64" : "", settings_.unrolls ? " unrolled" : "");
  }
  compiler::Target target() const override { return target_for(settings_); }

  Report describe(const Plan& plan) const override {
    return gpu::describe(plan, settings_,
                         [&](graph::Routine routine) { return driver_.has_library_for(routine); });
  }

  std::string generate(const Plan& plan, const compiler::Target& target) const override {
    return write_source(plan, settings_, target.fast_math);
  }

  std::string compile(std::string_view source) const override {
    return source.empty() ? "" : driver_.compile(source, source.starts_with(kFastMathLine));
  }

  // Neither NVRTC's cubins nor OpenCL's binaries come with a disassembler.
  std::string disassemble(std::string_view /*source*/) const override { return {}; }

  std::unique_ptr<device::LoadedPlan> load(const Plan& plan,
                                           std::string_view binary) const override {
    auto loaded = std::make_unique<GpuPlan>(
        driver_, make_device_plan(plan, settings_, /*fast_math=*/false), binary);
    // Exact code is right under fast math too.
    for (Settings smaller = settings_; smaller.block_threads > 1 && !loaded->fits_its_kernels();) {
      smaller.block_threads /= 2;
      DevicePlan device_plan = make_device_plan(plan, smaller, /*fast_math=*/false);
      const std::string recompiled = compile(device_plan.source);
      loaded = std::make_unique<GpuPlan>(driver_, std::move(device_plan), recompiled);
    }
    return loaded;
  }

 private:
  device::Driver& driver_;
  Settings settings_;
};

}  // namespace

compiler::Target target_for(const Settings& settings) {
  const double launch_work = settings.launch_work / kBlockWorkPerOperation;
  return {.workers = kBlocksPerUnit * settings.compute_units,
          .parallel_work = launch_work,
          .gpu = static_cast<const compiler::GpuLimits&>(settings)};
}

std::string write_source(const Plan& plan, const Settings& settings, bool fast_math) {
  return make_device_plan(plan, settings, fast_math).source;
}

Report describe(const Plan& plan, const Settings& settings,
                FunctionRef<bool(graph::Routine)> has_library) {
  return Annotator(plan, settings, has_library).run();
}

std::unique_ptr<device::Backend> make_backend(device::Driver& driver) {
  return make_backend(driver, settings_for(driver.info()));
}

std::unique_ptr<device::Backend> make_backend(device::Driver& driver, Settings settings) {
  return std::make_unique<GpuBackend>(driver, std::move(settings));
}

}  // namespace frit::gpu
