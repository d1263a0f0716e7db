#pragma once

#include "loops/plan.h"

namespace frit::compiler {

/// Raises an internal error that names the first statement which breaks a rule of nest.h or plan.h.
/// It checks scopes, operands and types, where each kind of statement may stand, and the positions
/// whose ranges are exact. Its time is linear in the size of the plan.
void verify(const Plan& plan);

}  // namespace frit::compiler
