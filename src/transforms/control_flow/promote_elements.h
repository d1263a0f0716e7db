#pragma once

#include <optional>

#include "transforms/control_flow/loop_parts.h"

namespace frit::transforms {

/// Makes a loop from its initial carries and its body.
using LoopMaker = FunctionRef<NodeList(NodeSpan, const graph::Closure&)>;

/// Scalar promotion. A loop that touches only one element or row of an array, as the innermost one
/// of `c[i, j] += a[i, k] * b[k, j]` does, carries that instead. The loops around it then see one
/// read and one write. It gives nothing if there is no such array.
std::optional<NodeList> loop_over_elements(NodeSpan carries, const graph::Closure& body,
                                           LoopMaker make);

}  // namespace frit::transforms
