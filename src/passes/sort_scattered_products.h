#pragma once

#include "graph/program.h"
#include "passes/target.h"

namespace frit::compiler {

/// A Scatter that multiplies floats keeps the order of each element's updates, so it cannot use
/// atomics. On a GPU, this sorts the updates by their places. Each element then takes its own in
/// turn, beside all the others.
graph::ProgramPtr sort_scattered_products(const graph::ProgramPtr& program, const Target& target);

}  // namespace frit::compiler
