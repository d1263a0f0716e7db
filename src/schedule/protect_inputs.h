#pragma once

#include "loops/plan.h"
#include "passes/target.h"

namespace frit::compiler {

/// Keeps donated inputs whole for as long as a run may be interrupted or fail. It takes `may_reuse`
/// from the buffers that are written with much work or a library call still to come, and sets the
/// plan's `first_overwrite`.
void protect_inputs(Plan& plan, const Target& target);

}  // namespace frit::compiler
