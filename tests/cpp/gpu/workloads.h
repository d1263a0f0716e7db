#pragma once

#include <map>
#include <string>

#include "graph/program.h"

namespace frit::gpu {

/// The benchmark's programs at their full sizes, by name.
std::map<std::string, graph::ProgramPtr> workloads();

/// The common operations that stream through memory, on about `elements` floats.
std::map<std::string, graph::ProgramPtr> streaming_operations(std::int64_t elements);

}  // namespace frit::gpu
