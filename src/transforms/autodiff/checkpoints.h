#pragma once

#include <cstdint>

#include "graph/trace.h"
#include "transforms/autodiff/expression.h"

namespace frit::transforms {

/// With this many, a step is recomputed at most three times in a thousand steps, six in a million.
inline constexpr std::int64_t kCheckpointCount = 32;

/// (counter, state, sums) to sums.
using BackwardStep = FunctionRef<NodeList(const NodePtr&, NodeSpan, NodeSpan)>;

/// Applies `step_back` to `sums` for each counter from `end` - 1 down to `lower`, with the state
/// that `step_forward` reaches there from `state`. Holds kCheckpointCount states.
NodeList reverse_with_checkpoints(const NodePtr& lower, const NodePtr& end, NodeSpan state,
                                  graph::LoopBody step_forward, NodeSpan sums,
                                  BackwardStep step_back);

}  // namespace frit::transforms
