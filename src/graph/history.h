#pragma once

#include "graph/trace.h"

namespace frit::graph {

/// How traced nodes are computed from the parameters of the open traces. The program's inputs are
/// all captures: those parameters, and values that are not traced.
Closure history_of(std::span<const NodePtr> nodes);

}  // namespace frit::graph
