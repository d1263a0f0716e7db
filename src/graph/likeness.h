#pragma once

#include "graph/node.h"

namespace frit::graph {

/// Whether two traced nodes are computed alike from the same values, as far as a short look shows.
/// Checks count as alike if their values are.
bool is_alike(const Node& x, const Node& y);

}  // namespace frit::graph
