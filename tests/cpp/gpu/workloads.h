#pragma once

#include <map>
#include <string>

#include "graph/program.h"

namespace frit::gpu {

/// The benchmark's programs by name, at their full sizes or at ones that a CPU can rehearse.
std::map<std::string, graph::ProgramPtr> workloads(bool are_small = false);

/// The common operations that stream through memory, on about `elements` floats.
std::map<std::string, graph::ProgramPtr> streaming_operations(std::int64_t elements);

}  // namespace frit::gpu
