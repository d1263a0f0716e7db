#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>

#include "backends/gpu/settings.h"
#include "device/backend.h"
#include "random_programs/example.h"

namespace frit::gpu {

/// How many are run by default. A device's compiler takes half a second for each.
inline constexpr int kRandomPrograms = 20;

/// The device that FRIT_TEST_DEVICE names, or else opencl:0.
device::Driver& test_driver();

/// A test that needs that device.
class OnDevice : public testing::Test {
 protected:
  void SetUp() override;
};

/// The device's own settings, but for floating-point scatter-adds, which keep their order.
Settings exact_settings(const device::Driver& driver);
Settings h100_settings();
/// Settings that give a small program the launches and the loops of a large one.
Settings cramped(Settings settings);

/// In all of these, the program's checks become outputs.
compiler::Plan plan_of(const graph::ProgramPtr& program, const Settings& settings);
Report report_of(const graph::ProgramPtr& program, const Settings& settings = h100_settings());
std::string source_of(const graph::ProgramPtr& program, const Settings& settings);
/// A rough count of scalar operations.
double work_of(const graph::ProgramPtr& program, const Settings& settings);
/// `preamble` goes before the source.
std::unique_ptr<device::LoadedPlan> load_on(device::Driver& driver,
                                            const graph::ProgramPtr& program,
                                            const Settings& settings,
                                            const std::string& preamble = "");

/// Runs the example, and describes the first way in which that differs from the reference engine,
/// or changes an input that was not donated.
std::optional<std::string> device_difference(device::Driver& driver,
                                             const random_programs::Example& example,
                                             const Settings& settings,
                                             const std::string& preamble = "");

}  // namespace frit::gpu
