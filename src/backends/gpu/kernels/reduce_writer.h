#pragma once

#include "backends/gpu/kernels/element_writer.h"

namespace frit::gpu {

/// Writes a Reduce, shared among the team if all of it is there. Every member gets the results.
std::vector<Value> write_reduce(ElementWriter& elements, Id reduce);

}  // namespace frit::gpu
