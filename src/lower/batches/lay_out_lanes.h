#pragma once

#include <span>
#include <vector>

#include "lower/batches/find_batches.h"
#include "lower/fuse/lane_layout.h"

namespace frit::compiler {

/// A way to run a loop with its state in registers, with each member of a batch in a lane.
struct LaneCandidate {
  /// The layout, or what rules it out.
  LaneVerdict verdict;
  /// The machine instructions that one lane executes in a step, and how many of those are written.
  double work = 0;
  double code = 0;
  /// The numbers that a lane keeps from step to step.
  double state = 0;
  /// Whether a step has a reduction that stays a loop, and so can fill vectors by itself.
  bool has_long_reduction = false;
};

/// One candidate for each set of batches that divide the same carries, and last one with a single
/// lane. A lane has to know which of its numbers each operation reads when the code is written.
std::vector<LaneCandidate> lay_out_lanes(const graph::Operation& loop,
                                         std::span<const Batch> batches);

}  // namespace frit::compiler
