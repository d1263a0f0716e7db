#pragma once

#include "loops/plan.h"
#include "passes/target.h"

namespace frit::schedule {

/// Sets `Statement::lanes` in every kernel.
void vectorize(compiler::Plan& plan, const compiler::Target& target);

}  // namespace frit::schedule
