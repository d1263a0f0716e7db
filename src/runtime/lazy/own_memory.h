#pragma once

#include "graph/node.h"

namespace frit::runtime {

/// A slice may be stored in its parent's memory, as a view is. For an array that is no view, this
/// gives a pending copy, which will keep no far larger array alive. Null if the node needs none.
graph::NodePtr copy_if_part(const graph::NodePtr& node);

}  // namespace frit::runtime
