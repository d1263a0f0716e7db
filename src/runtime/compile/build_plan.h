#pragma once

#include <memory>

#include "device/backend.h"
#include "frit/device.h"
#include "graph/program.h"

namespace frit::runtime {

/// For the device as it is set up now. Later changes of the settings do not reach it.
std::shared_ptr<const device::Backend> backend_for(Device device);

/// Compiles a program without Checks, or finds its code on disk.
std::unique_ptr<device::LoadedPlan> build_plan(const graph::ProgramPtr& program,
                                               std::shared_ptr<const device::Backend> backend,
                                               Device device, bool fast_math);

/// What `build_plan` would make.
Report describe_plan(const graph::ProgramPtr& program, Device device, bool fast_math);

}  // namespace frit::runtime
