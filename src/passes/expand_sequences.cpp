#include "passes/expand_sequences.h"

#include "graph/rewriter.h"
#include "graph/sequences.h"
#include "graph/sparse_product.h"

namespace frit::compiler {
namespace {

using namespace graph;

// As many elements as a lane-wise loop keeps together in registers.
constexpr std::int64_t kFusedLength = 16;

static_assert(kFusedLength <= kScanRadix);

bool is_expanded(const Operation& call, const Target& target, bool is_in_body) {
  if (call.primitive != Primitive::Library || call.routine != Routine::Accumulate) return false;
  const Type& type = call.result_types()[0];
  if (target.gpu && combine_of(call) == Combine::Multiply && is_float(type.dtype)) return true;
  return is_in_body && type.shape[axis_of(call, type.rank())] <= kFusedLength;
}

ProgramPtr expand(const ProgramPtr& program, const Target& target, bool is_in_body) {
  if (!program->contains(Primitive::Library)) return program;
  const auto rule = [&](ProgramBuilder& builder, const Instruction& instruction,
                        ValueId) -> std::optional<ValueIds> {
    const auto& [operation, type, operands] = instruction;
    if (is_expanded(operation, target, is_in_body))
      return builder.inline_program(*composition(operation, builder.type(operands[0])), operands);
    if (operation.primitive == Primitive::Library && operation.routine == Routine::SparseProduct &&
        target.gpu) {
      std::vector<Type> types;
      for (const ValueId operand : operands) types.push_back(builder.type(operand));
      // The rows of the values are running totals.
      return builder.inline_program(*expand(sparse_composition(types), target, is_in_body),
                                    operands);
    }
    if (!has_body(operation.primitive)) return std::nullopt;
    const ProgramPtr body = expand(operation.shared_body(), target, true);
    if (body == operation.shared_body()) return std::nullopt;
    return builder.add_results({with_body(operation, body), type, operands});
  };
  return rewrite(program, rule);
}

}  // namespace

ProgramPtr expand_sequences(const ProgramPtr& program, const Target& target) {
  return expand(program, target, false);
}

}  // namespace frit::compiler
