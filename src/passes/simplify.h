#pragma once

#include "graph/program.h"

namespace frit::compiler {

/// The same function, bit for bit, with less in it. Calls are inlined, constants folded, equal
/// instructions shared, and unused instructions and carries dropped. Work that a loop does not
/// change moves out of it, while constants and views move in, where they cost nothing.
graph::ProgramPtr simplify(const graph::Program& program);

}  // namespace frit::compiler
