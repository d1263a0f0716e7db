#pragma once

#include "lower/fuse/lane_layout.h"
#include "passes/target.h"

/// A loop over a batch runs in one of three forms, whichever costs least: with a member in each
/// lane and its state in registers, tile by tile on small arrays, or step by step over the whole
/// state.
namespace frit::compiler {

/// Tiles the loops that are best run so. Returns `program` itself if there is none.
graph::ProgramPtr tile_batches(const graph::ProgramPtr& program, const Target& target);

/// Decides for each loop that is left whether its state is in registers.
LaneVerdicts choose_lane_layouts(const graph::Program& program, const Target& target);

}  // namespace frit::compiler
