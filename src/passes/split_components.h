#pragma once

#include "graph/program.h"

namespace frit::compiler {

/// Turns a long reduction of vectors, such as a sum of forces, into one for each of their few
/// components. Those share a loop, and so compute only once what the components have in common.
/// Returns `program` itself if it has none.
graph::ProgramPtr split_components(const graph::ProgramPtr& program);

}  // namespace frit::compiler
