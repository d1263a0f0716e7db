#include "graph/rewriter.h"

namespace frit::graph {

ProgramPtr rewrite(const ProgramPtr& program, RewriteRule rule, Sharing sharing) {
  ProgramBuilder builder(sharing);
  bool has_changed = false;
  const auto replace_or_copy = [&](ValueId value, ValueIds operands) {
    Instruction instruction = (*program)[value];
    instruction.operands = std::move(operands);
    std::optional<ValueIds> results = rule(builder, instruction, value);
    has_changed |= results.has_value();
    return results ? std::move(*results) : builder.add_results(std::move(instruction));
  };
  const ValueIds outputs = translate_call(*program, builder.inputs_like(*program), replace_or_copy);
  return has_changed ? builder.finish(outputs) : program;
}

ProgramPtr rewrite_nested(const ProgramPtr& program, RewriteRule rule, Sharing sharing) {
  const auto body_first = [&](ProgramBuilder& builder, const Instruction& instruction,
                              ValueId value) -> std::optional<ValueIds> {
    const auto& [operation, type, operands] = instruction;
    if (!has_body(operation.primitive)) return rule(builder, instruction, value);
    const ProgramPtr body = rewrite_nested(operation.shared_body(), rule, sharing);
    if (body == operation.shared_body()) return rule(builder, instruction, value);
    Instruction changed{with_body(operation, body), type, operands};
    const std::optional<ValueIds> results = rule(builder, changed, value);
    return results ? *results : builder.add_results(std::move(changed));
  };
  return rewrite(program, body_first, sharing);
}

}  // namespace frit::graph
