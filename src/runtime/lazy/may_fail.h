#pragma once

#include "graph/node.h"

namespace frit::runtime {

/// Whether reading the node could raise an error that depends on values. It computes nothing.
bool may_fail(const graph::NodePtr& node);

}  // namespace frit::runtime
