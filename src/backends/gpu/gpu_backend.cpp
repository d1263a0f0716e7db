#include "backends/gpu/gpu_backend.h"

#include "backends/gpu/run.h"
#include "backends/gpu/source/module_writer.h"
#include "base/text.h"
#include "loops/queries.h"

namespace frit::gpu {
namespace {

using compiler::Plan;

// Several blocks share a compute unit, and hide each other's waits for memory.
constexpr int kBlocksPerUnit = 4;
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
  Annotator(Report& report, const Plan& plan, const device::Driver& driver)
      : report_(report), plan_(plan), driver_(driver) {}

  void annotate(compiler::Steps steps, std::int64_t runs) {
    for (const loops::Id step : steps) {
      const loops::Kind kind = plan_.kind(step);
      if (kind == loops::Kind::Call) {
        KernelReport& kernel = report_.kernels[next_++];
        if (!driver_.has_library_for(plan_.calls[plan_.control[step].number].operation.routine))
          kernel.description += ", on the host";
      } else if (kind == loops::Kind::Launch) {
        ++next_;
      } else if (has_body(kind)) {
        annotate(plan_.body(step), runs * known_trips(plan_.control, step).value_or(1));
        if (has_gate(plan_, step)) add_gate(runs);
      }
    }
  }

 private:
  void add_gate(std::int64_t runs) {
    report_.kernels.push_back({.description = "test a loop's condition", .launches = runs});
    report_.launches += runs;
  }

  Report& report_;
  const Plan& plan_;
  const device::Driver& driver_;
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
    Report report = compiler::describe(plan);
    Annotator(report, plan, driver_).annotate(plan.steps(), 1);
    return report;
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
    return std::make_unique<GpuPlan>(
        driver_, make_device_plan(plan, settings_, /*fast_math=*/false), binary);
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
          .expands_sequence_routines = true,
          .gpu = static_cast<const compiler::GpuLimits&>(settings)};
}

std::string write_source(const Plan& plan, const Settings& settings, bool fast_math) {
  return make_device_plan(plan, settings, fast_math).source;
}

std::unique_ptr<device::Backend> make_backend(device::Driver& driver) {
  return make_backend(driver, settings_for(driver.info()));
}

std::unique_ptr<device::Backend> make_backend(device::Driver& driver, Settings settings) {
  return std::make_unique<GpuBackend>(driver, std::move(settings));
}

}  // namespace frit::gpu
