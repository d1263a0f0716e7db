#pragma once

#include <vector>

#include "backends/cpu/lane_memory.h"

/// The code for a `loops::InterleavedGroup`. `first` is the access of its first field.
namespace frit::cpu {

std::vector<Value> load_interleaved(FunctionWriter& function, const Access& first, int fields);
void store_interleaved(FunctionWriter& function, const Access& first, std::vector<Value> fields);

}  // namespace frit::cpu
