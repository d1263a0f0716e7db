#include "transforms/autodiff/transposed_loop_rule.h"

#include <algorithm>

#include "transforms/autodiff/reverse.h"
#include "transforms/autodiff/zeros.h"
#include "transforms/control_flow/loop_parts.h"

namespace frit::transforms {
namespace {

bool can_be_run(const Operation& operation) {
  if (!is_transparent(operation)) return operation.call_kind() != CallKind::CustomTangent;
  return std::ranges::all_of(operation.body().instructions, can_be_run,
                             &graph::Instruction::operation);
}

// The marks of zeros.h are for a transposition alone.
Operation without_marks(const Operation& loop) {
  const auto unmark = [](graph::ProgramBuilder& builder, graph::Instruction instruction,
                         ValueId) -> std::optional<graph::ValueIds> {
    auto& [operation, type, operands] = instruction;
    if (operation.mark() == Mark::None) return std::nullopt;
    if (operation.scalar == ScalarOp::Scale)
      return graph::ValueIds{builder.broadcast(operands[1], type.shape)};
    operation.attributes = {};
    return builder.add_results(std::move(instruction));
  };
  return with_body(loop, graph::rewrite_nested(loop.shared_body(), unmark, graph::Sharing::None));
}

// What the loop makes of its linear operands. The invariants among them pass through.
NodeList run_linear(const Operation& loop, const Mask& is_linear, NodeSpan known, NodeSpan linear) {
  NodeList values = replace_marked(replace_marked(NodeList(is_linear.size()), is_linear, linear),
                                   flipped(is_linear), known.subspan(graph::kFirstCarryOperand));
  const NodeList operands = joined(joined({}, known.first(graph::kFirstCarryOperand)), values);
  std::ranges::copy(graph::make_results(without_marks(loop), graph::Nodes(operands)),
                    values.begin());
  return gather_marked(values, is_linear);
}

}  // namespace

BackwardRule rule_of_transposed_loop(const Operation& loop, const Mask& is_linear) {
  if (!can_be_run(loop)) return nullptr;
  return [loop, is_linear](NodeSpan arguments, Mask moves, NodeSpan cotangents) {
    const NodeSpan known = arguments.first(arguments.size() - cotangents.size());
    moves.resize(known.size());
    const NodeList varied = gather_marked(known, moves);
    const graph::Closure run = trace_on(types_of(varied), [&](NodeSpan inputs) {
      return run_linear(loop, is_linear, replace_marked(joined({}, known), moves, inputs),
                        cotangents);
    });
    const Pullback pull_back(*run.program, joined(varied, run.captures), varied.size(),
                             cotangents.size());
    const NodeList of_varied = pull_back(arguments.subspan(known.size()));
    return joined(replace_marked(NodeList(known.size()), moves, of_varied), pull_back.outputs());
  };
}

}  // namespace frit::transforms
