#pragma once

#include "graph/call_rules.h"
#include "graph/trace.h"
#include "transforms/autodiff/forward.h"
#include "transforms/dataflow.h"
#include "transforms/vmap/batch.h"

/// Calls with their own derivatives. See graph/call_rules.h.
namespace frit::transforms {

using graph::BackwardRule;
using NodeFunction = FunctionRef<NodeList(NodeSpan)>;

/// The rules of a custom call, traced. Their programs are null if they could not be.
struct CustomRules {
  /// Whether they come from `custom_jvp`, and not `custom_vjp`.
  bool takes_tangents = false;
  /// Arguments to the results, then residuals. Or arguments, then their tangents, to the results,
  /// then theirs.
  graph::Closure forward;
  /// Residuals, then the results' cotangents, to the arguments' cotangents. Or nothing.
  graph::Closure backward;
};

/// Traces a function of arrays of these types.
graph::Closure trace_on(std::span<const Type> types, NodeFunction function);
std::vector<Type> types_of(NodeSpan nodes);
std::vector<Type> output_types(const graph::Program& program);

NodeList custom_call(NodeSpan arguments, const graph::Closure& function, const CustomRules& traced);

/// A call of `function` with a rule for reverse mode that is traced only if it is needed. The rule
/// accounts for what the function captures. Other transformations go by the function itself.
NodeList call_with_shortcut(NodeSpan arguments, const graph::Closure& function, BackwardRule rule);

/// Such a call as a plain one. Any other operation stays as it is.
Operation without_shortcut(const Operation& operation);

Duals push_through_custom_call(const Operation& call, const Duals& operands, Purpose purpose);

/// The operands' cotangents, for the CustomTangent call that `push_through_custom_call` leaves.
NodeList transpose_custom_tangent(const Operation& call, NodeSpan operands, NodeSpan cotangents);

/// Whether the operation is a `custom_vjp` call that may yet be differentiated, or has one in its
/// body. Its results then differ between the members in their cotangents, if not in their values.
bool needs_own_rules(const Operation& operation, const Batch& batch, BatchedSpan operands);

BatchedList batch_custom_call(const Operation& call, const Batch& batch, BatchedSpan operands);

}  // namespace frit::transforms
