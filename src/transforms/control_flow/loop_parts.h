#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "graph/trace.h"
#include "transforms/autodiff/expression.h"

namespace frit::transforms {

/// The upper bound of a loop that only its condition ends.
inline constexpr std::int64_t kUnbounded = std::numeric_limits<std::int64_t>::max();

using graph::CallKind;
using graph::LoopTraits;

/// Whether it has a body and no rules that stand for that, so that it may be taken apart.
inline bool is_transparent(const Operation& operation) {
  const CallKind kind = operation.call_kind();
  return graph::has_body(operation.primitive) &&
         (kind == CallKind::Plain || kind == CallKind::Checkpoint);
}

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

NodeList make_loop(LoopTraits traits, const NodePtr& lower, const NodePtr& upper, NodeSpan carries,
                   const graph::Closure& body);
NodeList make_loop(LoopTraits traits, const NodePtr& lower, const NodePtr& upper, NodeSpan carries,
                   graph::LoopBody body);

/// (condition, carries) to the results.
using BranchBody = graph::LoopBody;

NodeList make_if(const NodePtr& condition, NodeSpan carries, const graph::Closure& body);
NodeList make_if(const NodePtr& condition, NodeSpan carries, BranchBody body);

/// An If, or a Call of the kind of `model`. To the rules that serve both, a Call is a branch that
/// is always taken: its body gets the `carries` themselves, and may have any results.
NodeList branch_like(const Operation& model, const NodePtr& condition, NodeSpan carries,
                     BranchBody body);

/// Whether any element of a Bool array is true.
NodePtr any_of(const NodePtr& flags);

/// A parameter of each node's type.
NodeList parameters_like(graph::Trace& trace, NodeSpan nodes);

}  // namespace frit::transforms
