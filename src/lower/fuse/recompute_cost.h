#pragma once

#include <vector>

#include "graph/program.h"

namespace frit::compiler {

/// The cost of an instruction alone for one element, in the units of `ScalarOpInfo::cost`.
double own_cost(const graph::Program& program, graph::ValueId value);

/// For each value, the cost of one element if it is computed from the nearest values that are sure
/// to be stored.
/// Costly values that `is_stored` marks count as loads for their users.
std::vector<double> recompute_costs(const graph::Program& program,
                                    const std::vector<bool>& is_stored);

/// Whether to store a value of which `demand` elements are read in all, at `cost` each.
bool is_cheaper_stored(const Type& type, double cost, double demand);

}  // namespace frit::compiler
