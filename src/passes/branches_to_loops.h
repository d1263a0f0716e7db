#pragma once

#include "graph/program.h"

namespace frit::compiler {

/// Writes each If as a loop that stops after one step, which is how lowering knows a branch. A mask
/// becomes that of a masked loop. Returns `program` itself if there is no If.
graph::ProgramPtr branches_to_loops(const graph::ProgramPtr& program);

}  // namespace frit::compiler
