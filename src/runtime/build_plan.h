#pragma once

#include <memory>

#include "device/backend.h"
#include "frit/device.h"
#include "graph/program.h"

namespace frit::runtime {

/// Compiles a program without Checks for the device as it is set up now, or finds its code on disk.
std::unique_ptr<device::LoadedPlan> build_plan(const graph::Program& program, Device device,
                                               bool fast_math);

/// What `build_plan` would make.
Report describe_plan(const graph::Program& program, Device device, bool fast_math);

}  // namespace frit::runtime
