#include "passes/expand_contractions.h"

#include "base/shape_math.h"
#include "graph/contraction.h"
#include "graph/rewriter.h"

namespace frit::compiler {

using namespace graph;

ValueId add_expanded(ProgramBuilder& builder, const Instruction& contraction) {
  const Operation& call = contraction.operation;
  const auto& [dtype, shape] = call.result_types()[0];
  const Shape first = builder.type(contraction.operands[0]).shape;
  const Shape terms = terms_shape(first, shape);
  ValueIds factors;
  for (const ValueId operand : contraction.operands)
    factors.push_back(builder.broadcast(operand, terms));
  if (call.tangent_side() == TangentSide::Right) std::swap(factors[0], factors[1]);
  const ScalarOp op =
      call.tangent_side() == TangentSide::Neither ? ScalarOp::Multiply : ScalarOp::Scale;
  const ValueId products =
      builder.add({{.primitive = Primitive::Elementwise, .scalar = op, .origin = call.origin},
                   {dtype, terms},
                   factors});
  const Dims axes = summed_axes(first, shape);
  if (axes.empty()) return products;
  Operation sum = reduce_operation(Combine::Add, axes);
  sum.origin = call.origin;
  const Shape kept = select_axes(terms, other_axes(static_cast<int>(terms.size()), axes));
  return builder.reshape(builder.add({std::move(sum), {dtype, kept}, {products}}), shape);
}

ProgramPtr expand_contractions(const ProgramPtr& program) {
  if (!program->contains(Primitive::Library)) return program;
  const auto rule = [](ProgramBuilder& builder, const Instruction& instruction,
                       ValueId) -> std::optional<ValueIds> {
    if (!is_contraction(instruction.operation)) return std::nullopt;
    return ValueIds{add_expanded(builder, instruction)};
  };
  return rewrite_nested(program, rule);
}

}  // namespace frit::compiler
