#pragma once

#include "backends/gpu/kernels/block_memory.h"

namespace frit::gpu {

/// A kernel of one block that runs the steps in turn, loops included. For a Map, each of many
/// blocks does whole runs.
Launch write_block_kernel(const Destination& destination, const compiler::Plan& plan,
                          compiler::Steps steps, const Liveness& liveness);

}  // namespace frit::gpu
