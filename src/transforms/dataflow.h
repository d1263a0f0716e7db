#pragma once

#include <span>
#include <vector>

#include "graph/rewriter.h"
#include "graph/trace.h"
#include "transforms/autodiff/expression.h"

/// What depends on what in a program. Unlike `graph::live_values`, these follow each result of a
/// Loop, an If or a Call by itself.
namespace frit::transforms {

using graph::bind_inputs;
using graph::Program;
using graph::ValueId;
using Mask = std::vector<bool>;

bool any(const Mask& mask);
Mask flipped(Mask mask);

/// Names the answer to a question about the marked inputs or outputs of a sealed program.
Digest digest_of(const Program& program, const Mask& mask);

/// Which nodes are not null.
Mask present(NodeSpan nodes);

/// The nodes that the mask marks.
NodeList gather_marked(NodeSpan nodes, const Mask& mask);

/// The reverse: `nodes` with the marked places taken by `marked`, in order.
NodeList replace_marked(NodeList nodes, const Mask& mask, NodeSpan marked);

/// The nodes of `values` in a table that has one entry for each value of a program.
NodeList look_up(const NodeList& table, std::span<const ValueId> values);

/// The values that depend on the marked inputs.
Mask dependents(const Program& program, const Mask& inputs);

/// The inputs of a body that depend, at some step, on the marked operands of its operation.
Mask dependent_body_inputs(const Operation& operation, const Mask& operands);

/// The results of a Loop, an If or a Call that depend on its marked operands.
Mask dependent_results(const Operation& operation, const Mask& operands);

/// The values that `wanted` need. Those in `known` need nothing themselves.
Mask needed_values(const Program& program, std::span<const ValueId> wanted, const Mask& known = {});

/// The carries that a loop must keep up in order to compute the marked ones.
Mask needed_carries(const Program& body, Mask carries);

/// Records only what `wanted` need, starting from the nodes in `table`.
NodeList replay_needed(const Program& program, std::span<const ValueId> wanted, NodeList table);

/// One step of a loop that keeps only the marked carries. Takes and returns just those.
NodeList step_carries(const Program& body, const Mask& kept, const NodePtr& counter,
                      NodeSpan carries, NodeSpan invariants);

/// Drops the results of the program's bodies that no output needs.
graph::ProgramPtr pruned(const graph::ProgramPtr& program);
graph::Closure close_pruned(const graph::Trace& trace, NodeSpan outputs);

}  // namespace frit::transforms
