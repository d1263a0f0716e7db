#include "transforms/autodiff/contraction_rules.h"

#include <algorithm>

#include "graph/contraction.h"
#include "graph/rewriter.h"
#include "passes/choose_library_products.h"
#include "passes/expand_contractions.h"
#include "transforms/autodiff/zeros.h"

namespace frit::transforms {
namespace {

using graph::contraction;
using graph::TangentSide;

// For each element of the result, the elements of the operand that it reads, combined.
NodePtr over_terms(Combine combine, const NodePtr& operand, const Shape& result) {
  const Dims axes = graph::summed_axes(operand->shape(), result);
  Shape lines = operand->shape();
  for (const std::int64_t axis : axes) lines[axis] = 1;
  return graph::broadcast(graph::reshape(graph::reduce(combine, operand, axes), lines), result);
}

}  // namespace

// An operand that is itself a tangent goes on hiding whatever the other and its tangent hold.
NodePtr contraction_tangent(const Operation& operation, NodeSpan operands, NodeSpan tangents) {
  const TangentSide side = operation.tangent_side();
  const auto term = [&](const NodePtr& left, const NodePtr& right, TangentSide own) -> NodePtr {
    if (!left || !right) return nullptr;
    return contraction(left, right, operation.result_types()[0].shape,
                       side == TangentSide::Neither ? own : side);
  };
  return add_tangents(term(tangents[0], operands[1], TangentSide::Left),
                      term(operands[0], tangents[1], TangentSide::Right));
}

NodePtr transpose_contraction(NodeSpan operands, const NodePtr& cotangent, const Shape& shape) {
  return contraction(cotangent, operands[operands[0] ? 0 : 1], shape, TangentSide::Left);
}

NodePtr contraction_reach(const Type& result, NodeSpan reaches, NodeSpan is_held) {
  const auto from = [&](int side) -> NodePtr {
    const NodePtr& reach = reaches[side];
    if (!reach) return nullptr;
    if (!is_held[1 - side]) return over_terms(Combine::Add, reach, result.shape);
    const NodePtr pattern = graph::convert(compute(ScalarOp::Not, is_held[1 - side]), result.dtype);
    return contraction(reach, pattern, result.shape);
  };
  return add_tangents(from(0), from(1));
}

NodePtr with_empty_lines_absorbing(NodeSpan operands, NodeSpan tangents, const NodePtr& tangent) {
  if (tangents[0] && tangents[1]) return tangent;
  const NodePtr is_empty =
      over_terms(Combine::Minimum, is_zero(operands[tangents[0] ? 1 : 0]), tangent->shape());
  return marked_as_absorbing(Mark::AbsorbsAll, is_empty, tangent, number_like(tangent, 1));
}

graph::ProgramPtr with_singular_contractions_expanded(const Program& program,
                                                      std::span<const Facts> facts,
                                                      std::span<const Singularity> outputs) {
  if (!program.contains(Primitive::Library)) return nullptr;
  const std::vector<Singularity> ahead = find_singularities_ahead(program, facts, outputs);
  std::vector<bool> is_expanded(program.size());
  for (ValueId value = 0; value < program.size(); ++value) {
    const auto& [operation, type, operands] = program[value];
    is_expanded[value] = graph::is_contraction(operation) &&
                         (ahead[value] != Singularity::None || facts[value].follows_root) &&
                         !compiler::is_library_product(program.type(operands[0]).shape,
                                                       program.type(operands[1]).shape,
                                                       operation.result_types()[0].shape);
  }
  if (std::ranges::count(is_expanded, true) == 0) return nullptr;
  graph::ProgramBuilder builder(graph::Sharing::None);
  const auto rule = [&](ValueId value, graph::ValueIds operands) {
    graph::Instruction instruction{program[value].operation, program.type(value),
                                   std::move(operands)};
    if (!is_expanded[value]) return builder.add_results(std::move(instruction));
    return graph::ValueIds{compiler::add_expanded(builder, instruction)};
  };
  return builder.finish(graph::translate_call(program, builder.inputs_like(program), rule));
}

}  // namespace frit::transforms
