#pragma once

#include "graph/program.h"
#include "passes/target.h"

namespace frit::compiler {

/// Replaces running totals with their compositions (graph/sequences.h): the short ones in loops,
/// which can then be fused, and on a GPU the products of floats, which take a thread for each line.
/// On a GPU it composes sparse products too.
/// Returns `program` itself if there is none.
graph::ProgramPtr expand_sequences(const graph::ProgramPtr& program, const Target& target);

}  // namespace frit::compiler
