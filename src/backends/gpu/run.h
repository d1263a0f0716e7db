#pragma once

#include <span>

#include "backends/gpu/device_plan.h"
#include "device/argument.h"
#include "device/driver.h"

namespace frit::gpu {

/// Queues the plan's work on the current queue. `kernels` are those of its `kernel_names`.
device::Outputs run_device_plan(const DevicePlan& device_plan, device::Driver& driver,
                                std::span<const device::Kernel* const> kernels,
                                std::span<const device::Argument> arguments);

}  // namespace frit::gpu
