#pragma once

#include <vector>

#include "graph/program.h"

namespace frit::compiler {

struct LiftedCheck {
  graph::Failure failure;
  /// The Check in the original program, or the outermost loop around it.
  graph::ValueId site;
  /// Its position among the added outputs. Checks with equal faults share one.
  std::size_t flag = 0;
};

struct CheckedProgram {
  /// The original's outputs, then Int64 scalars: the greatest fault of each check.
  graph::ProgramPtr program;
  std::vector<LiftedCheck> checks;
};

/// Turns every Check into an output. No engine then needs to know about errors, and no pass can
/// drop a check, since passes keep outputs.
CheckedProgram lift_checks(const graph::ProgramPtr& program);

}  // namespace frit::compiler
