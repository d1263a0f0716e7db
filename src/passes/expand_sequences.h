#pragma once

#include "graph/program.h"
#include "passes/target.h"

namespace frit::compiler {

/// Replaces sorts and running totals with their compositions (graph/sequences.h): all of them if
/// the target asks for it, and otherwise the short totals in loops, which can then be fused.
/// Returns `program` itself if there is none.
graph::ProgramPtr expand_sequences(const graph::ProgramPtr& program, const Target& target);

}  // namespace frit::compiler
