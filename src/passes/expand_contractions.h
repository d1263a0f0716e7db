#pragma once

#include "graph/program_builder.h"

namespace frit::compiler {

/// Adds a Contraction as a multiplication and a sum, which have its bits.
graph::ValueId add_expanded(graph::ProgramBuilder& builder, const graph::Instruction& contraction);

/// Does that to each one, so that it is fused and scheduled like any other reduction. Returns
/// `program` itself if there is none.
graph::ProgramPtr expand_contractions(const graph::ProgramPtr& program);

}  // namespace frit::compiler
