#pragma once

#include "backends/opencl/driver.h"

namespace frit::opencl {

/// The options on a line, and then the driver's own binary of the source. A binary may be code that
/// is only half compiled, whose rounding the options of its second build decide.
std::string compile_program(Driver& driver, std::string_view source, const std::string& options);

std::unique_ptr<device::Module> load_program(Driver& driver, std::string_view binary);

/// `kernel` comes from `load_program`.
void enqueue_kernel(QueueId queue, const device::Kernel& kernel, const device::LaunchShape& shape,
                    std::span<const device::KernelArgument> arguments);

}  // namespace frit::opencl
