#pragma once

#include "graph/program.h"

namespace frit::compiler {

/// Turns stretches of instructions that repeat, as a plain Python loop records them, back into
/// loops, so that compile time does not grow with the number of steps. Steps may differ in the
/// scalar arguments and constants that they use. The program comes from `simplify`.
graph::ProgramPtr reroll(const graph::ProgramPtr& program);

}  // namespace frit::compiler
