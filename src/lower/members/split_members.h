#pragma once

#include "lower/fuse/lane_layout.h"
#include "passes/target.h"

namespace frit::compiler {

/// Finds loops that are not lane-wise, but whose state is a batch of small members that never meet,
/// as under `vmap`. Each becomes a loop with independent steps, in which a step runs the whole
/// old loop for a few members. Returns `program` itself if there is none.
graph::ProgramPtr split_members(const graph::ProgramPtr& program, const LaneVerdicts& verdicts,
                                const Target& target);

}  // namespace frit::compiler
