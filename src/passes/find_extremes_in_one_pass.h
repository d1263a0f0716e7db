#pragma once

#include "graph/program.h"
#include "passes/target.h"

namespace frit::compiler {

/// `argmax` and `argmin` are recorded as two passes: one finds the extreme, and one the first
/// position that has it. On a GPU, this rewrites them to read their operand once.
graph::ProgramPtr find_extremes_in_one_pass(const graph::ProgramPtr& program, const Target& target);

}  // namespace frit::compiler
