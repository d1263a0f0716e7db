#include "passes/split_float64.h"

#include <algorithm>

#include "passes/program_builder.h"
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

ProgramPtr host_part(const Program& program, const ValueIds& crossings,
                     std::vector<std::size_t>& positions) {
  const std::vector<bool> is_live = live_values(program, crossings);
  ProgramBuilder builder;
  ValueIds values(program.size(), kNoValue);
  for (ValueId value = 0; value < program.size(); ++value) {
    if (!is_live[value]) continue;
    const auto& [operation, type, operands] = program[value];
    const bool is_input = operation.primitive == Primitive::Input;
    if (is_input) positions.push_back(operation.bits);
    values[value] = is_input ? builder.input(type)
                             : builder.add({operation, type, translated(operands, values)});
  }
  return builder.finish(translated(crossings, values));
}

ProgramPtr device_part(const Program& program, const ValueIds& crossings) {
  ProgramBuilder builder;
  ValueIds values(program.size(), kNoValue);
  for (const ValueIds& given : {ValueIds(std::span(program.inputs)), crossings}) {
    for (const ValueId value : given) values[value] = builder.input(program.type(value));
  }
  for (ValueId value = 0; value < program.size(); ++value) {
    const auto& [operation, type, operands] = program[value];
    if (values[value] == kNoValue)
      values[value] = builder.add({operation, type, translated(operands, values)});
  }
  return builder.finish(translated(program.outputs, values));
}

}  // namespace

Float64Split split_float64(const Program& original) {
  // This also moves the conversions out of loops.
  const ProgramPtr program = simplify(original);
  const ValueIds crossings = find_crossings(*program);
  Float64Split split{.on_device = device_part(*program, crossings)};
  split.on_host = host_part(*program, crossings, split.positions);
  return split;
}

}  // namespace frit::compiler
