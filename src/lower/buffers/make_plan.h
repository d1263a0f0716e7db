#pragma once

#include "loops/plan.h"
#include "lower/fuse/lane_layout.h"
#include "passes/target.h"

namespace frit::compiler {

/// Fuses and lowers a simplified program, and gives each stored value a buffer.
Plan make_plan(const graph::ProgramPtr& program, const LaneVerdicts& verdicts,
               const Target& target);

}  // namespace frit::compiler
