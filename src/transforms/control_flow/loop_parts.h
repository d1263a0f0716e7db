#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "graph/loop_traits.h"
#include "graph/trace.h"
#include "transforms/autodiff/expression.h"

namespace frit::transforms {

/// The upper bound of a loop that only its condition ends.
inline constexpr std::int64_t kUnbounded = std::numeric_limits<std::int64_t>::max();

using graph::has_trait;
using graph::kCheckpointed;
using graph::kCustomCall;
using graph::kCustomTangent;
using graph::kMasked;
using graph::loop_traits;

/// Whether it is a loop with no rules that stand for its body, so that it may be taken apart.
inline bool is_plain_loop(const Operation& operation) {
  return operation.primitive == Primitive::Loop &&
         !has_trait(operation, kCustomCall | kCustomTangent);
}

Operation with_traits(Operation loop, bool stops_early, std::int64_t traits);

/// The operands of a Loop, or their tangents, by role.
struct LoopOperands {
  NodePtr lower;
  NodePtr upper;
  NodeList carries;
  NodeList invariants;
};

LoopOperands split_operands(const Operation& loop, NodeSpan operands);

/// The arguments of a loop's body.
NodeList body_arguments(const NodePtr& counter, NodeSpan carries, NodeSpan invariants);

/// upper - lower, or 0 if that is negative, where both are known.
std::optional<std::int64_t> step_limit(const LoopOperands& operands);

/// A loop with the settings of `model` and another body.
NodeList loop_like(const Operation& model, const NodePtr& lower, const NodePtr& upper,
                   NodeSpan carries, const graph::Closure& body);
NodeList loop_like(const Operation& model, const NodePtr& lower, const NodePtr& upper,
                   NodeSpan carries, graph::LoopBody body);

/// A parameter of each node's type.
NodeList parameters_like(graph::Trace& trace, NodeSpan nodes);

}  // namespace frit::transforms
