#include "infer/model/cancel_exponentials.h"

#include "graph/rewriter.h"

namespace frit::infer {
namespace {

using graph::Instruction;
using graph::Primitive;
using graph::ScalarOp;
using graph::ValueId;

bool is_one(const Instruction& instruction) {
  return instruction.primitive() == Primitive::Constant &&
         instruction.operation.bits() == encode(instruction.type.dtype, 1);
}

std::optional<graph::ValueIds> cancel(graph::ProgramBuilder& builder,
                                      const Instruction& instruction, ValueId) {
  const bool is_logarithm = instruction.computes(ScalarOp::Log);
  const bool is_reciprocal =
      instruction.computes(ScalarOp::Divide) && is_one(builder[instruction.operands[0]]);
  if (!is_logarithm && !is_reciprocal) return std::nullopt;

  Instruction power = builder[instruction.operands.back()];
  if (!power.computes(ScalarOp::Exp)) return std::nullopt;
  if (is_logarithm) return power.operands;
  Instruction negation = power;
  negation.operation.scalar = ScalarOp::Negate;
  power.operands[0] = builder.add(std::move(negation));
  return builder.add_results(std::move(power));
}

}  // namespace

graph::ProgramPtr cancel_exponentials(const graph::ProgramPtr& program) {
  return graph::rewrite(program, &cancel, graph::Sharing::None);
}

}  // namespace frit::infer
