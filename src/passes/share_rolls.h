#pragma once

#include "graph/program.h"

namespace frit::compiler {

/// Turns several rolls of one array along one axis into slices of that array with its ends wrapped
/// round. Where they cut a kernel into too many pieces, only that one array is then stored. Returns
/// `program` itself if there are none.
graph::ProgramPtr share_rolls(const graph::ProgramPtr& program);

}  // namespace frit::compiler
