#pragma once

#include "graph/node.h"

namespace frit::runtime {

/// Lets a front end look at the steps behind a node that `settle` is about to compute. It is set
/// once, before any array exists.
inline void (*before_settling)(const graph::NodePtr& node) = nullptr;

}  // namespace frit::runtime
