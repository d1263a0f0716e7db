#pragma once

#include "graph/program_builder.h"

namespace frit::compiler {

/// Adds the instruction, or something simpler that gives the same bits. An empty result becomes a
/// broadcast constant, so that later stages never compute from or into an empty array.
graph::ValueId add_simplified(graph::ProgramBuilder& builder, graph::Instruction instruction);

}  // namespace frit::compiler
