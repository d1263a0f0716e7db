#include "gpu/on_device.h"

#include <cstring>

#include "backends/gpu/gpu_backend.h"
#include "backends/reference/reference.h"
#include "base/environment.h"
#include "base/text.h"
#include "device/allocation.h"
#include "loops/queries.h"
#include "passes/lift_checks.h"
#include "pipeline.h"
#include "random_programs/compare.h"
#include "runtime/devices/devices.h"

namespace frit::gpu {
namespace {

using random_programs::Bytes;
using random_programs::Example;
using random_programs::Output;

Storage on_host(const Bytes& elements) {
  Storage storage = Storage::allocate(std::ssize(elements));
  if (!elements.empty()) std::memcpy(storage.data(), elements.data(), elements.size());
  return storage;
}

Output to_output(const Storage& storage, std::int64_t bytes) {
  const Storage host = storage.is_on_host() ? storage : device::to_host(storage, bytes);
  return {.elements = Bytes(host.data(), host.data() + bytes)};
}

device::Outputs run_reference(const graph::Program& program, const Example& example) {
  std::vector<Storage> inputs;
  inputs.reserve(example.inputs.size());
  device::Arguments arguments;
  for (const auto& input : example.inputs) {
    const Storage& storage = inputs.emplace_back(on_host(input.elements));
    arguments.push_back({.data = storage.data(), .storage = &storage});
  }
  return reference::run(program, arguments);
}

double work_of(const compiler::Plan& plan, compiler::Steps steps) {
  constexpr std::int64_t kGuessedTrips = 8;
  double work = 0;
  for (const loops::Id step : steps) {
    if (const compiler::Kernel* kernel = plan.kernel(step)) work += estimate_work(kernel->nest);
    if (!has_body(plan.kind(step))) continue;
    const std::int64_t least = plan.kind(step) == loops::Kind::Launch ? 1 : kGuessedTrips;
    work += static_cast<double>(std::max(known_trips(plan.control, step).value_or(1), least)) *
            work_of(plan, plan.body(step));
  }
  return work;
}

}  // namespace

device::Driver& test_driver() {
  return runtime::driver_of(Device(environment_text("FRIT_TEST_DEVICE").value_or("opencl:0")));
}

void OnDevice::SetUp() {
  if (environment_text("FRIT_TEST_DEVICE")) return;
  ASSERT_EQ(why_unavailable(Platform::OpenCl), "")
      << "these tests need PoCL, which `make setup` installs";
}

Settings exact_settings(const device::Driver& driver) {
  Settings settings = settings_for(driver.info());
  settings.keeps_scatter_order = true;
  // It calls itself a CPU too, but is there to check a GPU's barriers.
  settings.shares_loops |= driver.info().name.starts_with("Oclgrind");
  return settings;
}

Settings h100_settings() {
  return settings_for({.name = "an H100",
                       .compute_units = 132,
                       .max_block_threads = 1024,
                       .shared_bytes = 48 << 10});
}

Settings cramped(Settings settings) {
  settings.compute_units = 1;
  settings.block_threads = 32;
  settings.shared_bytes = 3 << 10;
  settings.max_parameters = 12;
  settings.launch_work = 2000;
  settings.strip_work = 100;
  return settings;
}

compiler::Plan plan_of(const graph::ProgramPtr& program, const Settings& settings) {
  return compiler::compile(*compiler::lift_checks(program).program, target_for(settings));
}

Report report_of(const graph::ProgramPtr& program, const Settings& settings) {
  return describe(plan_of(program, settings), settings, [](graph::Routine) { return true; });
}

std::string source_of(const graph::ProgramPtr& program, const Settings& settings) {
  return write_source(plan_of(program, settings), settings, /*fast_math=*/false);
}

double work_of(const graph::ProgramPtr& program, const Settings& settings) {
  const compiler::Plan plan = plan_of(program, settings);
  return work_of(plan, plan.steps());
}

std::unique_ptr<device::LoadedPlan> load_on(device::Driver& driver,
                                            const graph::ProgramPtr& program,
                                            const Settings& settings, const std::string& preamble) {
  const auto backend = make_backend(driver, settings);
  const compiler::Plan plan = plan_of(program, settings);
  return backend->load(plan,
                       backend->compile(preamble + backend->generate(plan, backend->target())));
}

std::optional<std::string> device_difference(device::Driver& driver, const Example& example,
                                             const Settings& settings,
                                             const std::string& preamble) {
  const graph::ProgramPtr program = compiler::lift_checks(example.program).program;
  const device::Outputs expected = run_reference(*program, example);
  std::vector<Storage> inputs;
  inputs.reserve(example.inputs.size());
  device::Arguments arguments;
  for (const auto& [elements, donated] : example.inputs) {
    const bool is_literal = program->type(program->inputs[inputs.size()]).rank() == 0 && !donated;
    Storage& storage = inputs.emplace_back(on_host(elements));
    if (!is_literal) storage = device::to_device(storage, std::ssize(elements), driver);
    arguments.push_back(is_literal ? device::Argument{.data = storage.data()}
                                   : device::Argument{.storage = &storage, .donated = donated});
  }
  try {
    const device::Outputs actual = load_on(driver, program, settings, preamble)->run(arguments);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const Type& type = program->type(program->outputs[i]);
      const auto found = first_difference(type, to_output(expected[i], type.bytes()),
                                          to_output(actual[i], type.bytes()));
      if (found) return concat("output ", i, ' ', *found);
    }
  } catch (const Error& error) {
    return concat("raised: ", error.what());
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto& [elements, donated] = example.inputs[i];
    if (!donated && to_output(inputs[i], std::ssize(elements)).elements != elements)
      return concat("input ", i, " was overwritten");
  }
  return std::nullopt;
}

}  // namespace frit::gpu
