#pragma once

#include <map>
#include <vector>

#include "lower/lower_group.h"

namespace frit::compiler {

struct LoweredProgram {
  Fusion fusion;
  Constraints constraints;
  /// For each group. Those of loops and library calls are empty.
  std::vector<LoweredGroup> code;
  /// For each group, the stored values that it reads.
  std::vector<std::vector<graph::ValueId>> reads;
  /// Of the Int64 inputs and stored values, where they are known.
  std::map<graph::ValueId, loops::Range> ranges;
};

/// Fuses and lowers in turns, until every group can be lowered.
LoweredProgram lower_program(const graph::Program& program, const LaneVerdicts& verdicts,
                             const Target& target,
                             const std::map<graph::ValueId, loops::Range>& input_ranges);

}  // namespace frit::compiler
