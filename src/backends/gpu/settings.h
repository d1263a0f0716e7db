#pragma once

#include <cstdint>
#include <string>

#include "device/driver.h"
#include "passes/target.h"

namespace frit::gpu {

/// What the back end knows about a device.
struct Settings : compiler::GpuLimits {
  device::Dialect dialect = device::Dialect::Cuda;
  std::string device_name;
  bool has_float64 = true;
  /// Whether the source asks for loops to be unrolled.
  bool unrolls = true;
  /// Whether several threads share the steps of a loop that runs in one block.
  bool shares_loops = true;
};

/// Several blocks share a compute unit, and hide each other's waits for memory.
inline constexpr int kBlocksPerUnit = 4;

/// The most threads that the device can hold at once. No compute unit so far holds more than this.
inline std::int64_t resident_threads(const Settings& settings) {
  constexpr std::int64_t kThreadsPerUnit = 2048;
  return settings.compute_units * kThreadsPerUnit;
}

Settings settings_for(const device::DriverInfo& info);

}  // namespace frit::gpu
