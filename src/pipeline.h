#pragma once

#include "graph/program.h"
#include "loops/plan.h"
#include "passes/lift_checks.h"
#include "passes/split_float64.h"
#include "passes/target.h"

namespace frit::compiler {

/// The passes that come before an engine is chosen, because they decide errors or last bits.
struct PreparedProgram {
  explicit PreparedProgram(const graph::ProgramPtr& recorded);

  graph::ProgramPtr program;
  /// The same with its Checks turned into outputs, as the engines get it.
  CheckedProgram checked;
};

/// All the other passes. The program has no Checks. For a device without float64, it has been
/// through `split_float64`.
Plan compile(const graph::Program& program, const Target& target);

}  // namespace frit::compiler
