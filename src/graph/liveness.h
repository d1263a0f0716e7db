#pragma once

#include <vector>

#include "graph/program.h"

/// Which parts of a body are needed. `live_values`, in program.h, says that of a whole program.
namespace frit::graph {

ValueIds marked_outputs(const Program& program, const std::vector<bool>& mask);

/// The outputs that the body of a Loop, an If or a Call must compute for the `used` results. A loop
/// also needs its flag, and the carries that later steps read.
std::vector<bool> computed_results(const Operation& operation, std::vector<bool> used);

}  // namespace frit::graph
