#include "passes/branches_to_loops.h"

#include "graph/rewriter.h"

namespace frit::compiler {
namespace {

using namespace graph;

// The loop's own carries: whether it goes on, and then the mask if there is one.
ValueIds flags_for(ProgramBuilder& builder, ValueId condition) {
  if (builder.type(condition).rank() == 0) return {condition};
  return {builder.reduce_all(Combine::Maximum, condition), condition};
}

ProgramPtr as_loop_body(const Program& body, bool has_mask) {
  ProgramBuilder builder;
  builder.input({.dtype = DType::Int64});
  if (has_mask) builder.input({.dtype = DType::Bool});
  const ValueIds arguments = builder.inputs_like(body);
  const ValueIds results = builder.inline_program(body, arguments);
  const ValueId stop = builder.constant(DType::Bool, 0);
  ValueIds outputs = flags_for(
      builder, has_mask ? builder.elementwise(ScalarOp::And, {arguments[0], stop}) : stop);
  outputs.append(results.begin(), results.end());
  return builder.finish(outputs);
}

std::optional<ValueIds> as_loop(ProgramBuilder& builder, const Instruction& branch, ValueId) {
  if (branch.primitive() != Primitive::If) return std::nullopt;
  const ValueIds flags = flags_for(builder, branch.operands[0]);
  const bool has_mask = flags.size() > 1;
  ValueIds operands = {builder.index(0), builder.index(1)};
  operands.append(flags.begin(), flags.end());
  operands.append(branch.operands.begin() + 1, branch.operands.end());
  const Operation loop = loop_operation(as_loop_body(branch.operation.body(), has_mask),
                                        {.stops_early = true, .is_masked = has_mask});
  const ValueIds results = builder.add_results({loop, {}, operands});
  return ValueIds(results.begin() + flags.size(), results.end());
}

}  // namespace

ProgramPtr branches_to_loops(const ProgramPtr& program) {
  return program->contains(Primitive::If) ? rewrite_nested(program, &as_loop) : program;
}

}  // namespace frit::compiler
