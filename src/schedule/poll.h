#pragma once

#include "loops/plan.h"
#include "passes/target.h"

namespace frit::compiler {

/// Decides where a run asks whether it has been interrupted, by setting the `poll_interval` of long
/// loops. A running GPU kernel cannot ask, so there the host polls between launches.
void add_polls(Plan& plan, const Target& target);

}  // namespace frit::compiler
