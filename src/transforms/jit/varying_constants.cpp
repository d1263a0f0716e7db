#include "transforms/jit/varying_constants.h"

#include <algorithm>
#include <utility>

#include "graph/build.h"

namespace frit::transforms {
namespace {

using graph::Instruction;
using graph::Primitive;

// A known divisor or bound makes faster code, so an integer may change once and stay a constant.
int changes_to_vary(DType dtype) { return is_float(dtype) ? 1 : 2; }

bool has_same_shape(const Instruction& first, const Instruction& second) {
  return first.primitive() == second.primitive() && first.type == second.type &&
         first.operands == second.operands;
}

}  // namespace

graph::Closure VaryingConstants::generalise(graph::Closure closure) {
  const graph::ProgramPtr previous = std::exchange(last_, closure.program);
  const graph::Program& traced = *last_;
  if (!previous ||
      !std::ranges::equal(previous->instructions, traced.instructions, has_same_shape)) {
    changes_.assign(traced.size(), 0);
    return closure;
  }
  graph::Program program = traced;
  for (graph::ValueId value = 0; value < traced.size(); ++value) {
    const auto& [operation, type, operands] = traced[value];
    if (operation.primitive != Primitive::Constant) continue;
    const int limit = changes_to_vary(type.dtype);
    if (changes_[value] < limit && operation.bits() != (*previous)[value].operation.bits())
      ++changes_[value];
    if (changes_[value] < limit) continue;
    program.instructions[value].operation = graph::input_operation(program.inputs.size());
    program.inputs.push_back(value);
    closure.captures.push_back(graph::literal(type.dtype, operation.bits()));
  }
  if (program.inputs.size() > traced.inputs.size())
    closure.program = graph::seal(std::move(program));
  return closure;
}

}  // namespace frit::transforms
