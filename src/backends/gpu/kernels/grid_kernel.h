#pragma once

#include "backends/gpu/kernels/kernel_writer.h"

namespace frit::gpu {

/// A kernel that spreads parallel nests over the device, each on blocks of its own.
Launch write_grid_kernel(const Destination& destination, const compiler::Plan& plan,
                         compiler::Steps steps);

}  // namespace frit::gpu
