#include "passes/split_float64.h"

#include <algorithm>

#include "graph/rewriter.h"
#include "passes/simplify.h"

namespace frit::compiler {
namespace {

using namespace graph;

// The values that leave float64 behind, and depend on scalars alone.
ValueIds find_crossings(const Program& program) {
  std::vector<bool> is_scalar_work(program.size());
  ValueIds crossings;
  for (ValueId value = 0; value < program.size(); ++value) {
    const auto& [operation, type, operands] = program[value];
    const bool is_elementwise = operation.primitive == Primitive::Elementwise;
    is_scalar_work[value] =
        type.rank() == 0 && (is_elementwise || operands.empty()) &&
        std::ranges::all_of(operands, [&](ValueId each) { return is_scalar_work[each]; });
    const auto is_float64 = [&](ValueId each) {
      return program.type(each).dtype == DType::Float64;
    };
    if (is_scalar_work[value] && !is_float64(value) && std::ranges::any_of(operands, is_float64))
      crossings.push_back(value);
  }
  return crossings;
}

ProgramPtr host_part(Program program, const ValueIds& crossings,
                     std::vector<std::size_t>& positions) {
  program.outputs.assign(crossings.begin(), crossings.end());
  const std::vector<bool> is_live = live_values(program);
  ProgramBuilder builder;
  const ValueIds arguments = builder.inputs_like(program);
  ValueIds inputs;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!is_live[program.inputs[i]]) continue;
    positions.push_back(i);
    inputs.push_back(arguments[i]);
  }
  return builder.finish(inputs, builder.inline_program(program, arguments));
}

ProgramPtr device_part(const ProgramPtr& program, const ValueIds& crossings) {
  const auto as_input = [&](ProgramBuilder& builder, const Instruction& instruction,
                            ValueId value) -> std::optional<ValueIds> {
    if (!std::ranges::binary_search(crossings, value)) return std::nullopt;
    return ValueIds{builder.input(instruction.type)};
  };
  return rewrite(program, as_input);
}

}  // namespace

Float64Split split_float64(const Program& original) {
  // This also moves the conversions out of loops.
  const ProgramPtr program = simplify(original);
  const ValueIds crossings = find_crossings(*program);
  Float64Split split{.on_device = device_part(program, crossings)};
  split.on_host = host_part(*program, crossings, split.positions);
  return split;
}

}  // namespace frit::compiler
