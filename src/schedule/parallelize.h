#pragma once

#include "loops/plan.h"
#include "passes/target.h"

namespace frit::compiler {

/// Decides which kernels are worth spreading over the device, and how many runs of each Map between
/// kernels happen at once. The other kernels run on one core, or in one block of a GPU.
void parallelize(Plan& plan, const Target& target);

/// Whether one core or one block runs all of the steps, once `parallelize` has decided.
bool is_serial(const Plan& plan, Steps steps);

}  // namespace frit::compiler
