#pragma once

#include "lower/fuse/lane_layout.h"

namespace frit::compiler {

/// Adds a verdict for each loop in the program, nested ones included. A loop is lane-wise if its
/// body can be lowered for one lane without reading another lane's state, so this tries that.
void judge_loops(const graph::Program& program, LaneVerdicts& verdicts);

}  // namespace frit::compiler
