#pragma once

#include <vector>

#include "graph/program.h"

namespace frit::compiler {

struct LiftedCheck {
  graph::Failure failure;
  /// The Check in the original program, or the outermost Loop, If or Call around it.
  graph::ValueId site;
  /// Its position among the flags of `program`, then those of `scalar_flags`. Checks with equal
  /// faults share one.
  std::size_t flag = 0;
};

struct CheckedProgram {
  /// The original's outputs, then flags: Int64 scalars, each the greatest fault of a check.
  graph::ProgramPtr program;
  /// The flags that are plain arithmetic on scalar inputs, or null. The host finds these in less
  /// time than a kernel would take to store them. It has the same inputs.
  graph::ProgramPtr scalar_flags;
  std::vector<LiftedCheck> checks;
};

/// Turns every Check into an output. No engine then needs to know about errors, and no pass can
/// drop a check, since passes keep outputs.
CheckedProgram lift_checks(const graph::ProgramPtr& program);

}  // namespace frit::compiler
