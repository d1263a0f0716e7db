#pragma once

#include "graph/node.h"

namespace frit::runtime {

/// Computes and stores a pending node if it is one small step from computed operands, and returns
/// whether it did. Capturing such a step as a program would take several times as long as the step.
bool run_directly(graph::Node& node);

/// The same for a node that is a few such steps away. It stores those between too.
bool run_steps_directly(graph::Node& node);

}  // namespace frit::runtime
