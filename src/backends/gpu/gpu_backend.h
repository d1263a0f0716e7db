#pragma once

#include <memory>

#include "backends/gpu/settings.h"
#include "base/function_ref.h"
#include "device/backend.h"
#include "device/driver.h"

namespace frit::gpu {

/// Its plans take arguments from the driver's device or from the host. They queue their work on
/// `device::current_queue`, and leave their outputs on the device without waiting for them.
std::unique_ptr<device::Backend> make_backend(device::Driver& driver);
std::unique_ptr<device::Backend> make_backend(device::Driver& driver, Settings settings);

/// The back end's `target` and `generate`, which need no device. A plan with no kernel has no
/// source.
compiler::Target target_for(const Settings& settings);
std::string write_source(const compiler::Plan& plan, const Settings& settings, bool fast_math);
/// Its `describe`, for a device that has a library for the routines that `has_library` accepts.
Report describe(const compiler::Plan& plan, const Settings& settings,
                FunctionRef<bool(graph::Routine)> has_library);

}  // namespace frit::gpu
