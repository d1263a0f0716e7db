#include "passes/expand_sequences.h"

#include <algorithm>

#include "graph/loop_traits.h"
#include "graph/sequences.h"
#include "passes/program_builder.h"

namespace frit::compiler {
namespace {

using namespace graph;

// As many elements as a lane-wise loop keeps together in registers.
constexpr std::int64_t kFusedLength = 16;

struct Expansion {
  const Target& target;
  bool is_in_loop;

  Expansion inside_loop() const { return {target, true}; }

  bool replaces(const Operation& call) const {
    if (call.primitive != Primitive::Library || !works_along_axis(call.routine)) return false;
    if (target.expands_sequence_routines) return true;
    const Type& type = call.result_types()[0];
    return is_in_loop && call.routine == Routine::Accumulate &&
           type.shape[axis_of(call, type.rank())] <= kFusedLength;
  }

  bool changes_body(const Operation& operation) const {
    return operation.primitive == Primitive::Loop && inside_loop().changes(operation.body());
  }

  bool changes(const Program& program) const {
    return std::ranges::any_of(program.instructions, [&](const Instruction& instruction) {
      return replaces(instruction.operation) || changes_body(instruction.operation);
    });
  }

  ProgramPtr rewrite(const Program& program) const {
    ProgramBuilder builder;
    std::vector<ValueId> values;
    for (const auto& [operation, type, old_operands] : program.instructions) {
      const ValueIds operands = translated(old_operands, values);
      if (operation.primitive == Primitive::Input) {
        values.push_back(builder.input(type));
      } else if (replaces(operation)) {
        const ProgramPtr composed = composition(operation, program.type(old_operands[0]));
        values.push_back(builder.inline_program(*composed, operands)[0]);
      } else if (operation.primitive == Primitive::Result &&
                 replaces(program[old_operands[0]].operation)) {
        values.push_back(operands[0]);
      } else if (changes_body(operation)) {
        const ProgramPtr body = inside_loop().rewrite(operation.body());
        values.push_back(builder.add({with_body(operation, body), type, operands}));
      } else {
        values.push_back(builder.add({operation, type, operands}));
      }
    }
    return builder.finish(translated(program.inputs, values), translated(program.outputs, values));
  }
};

}  // namespace

ProgramPtr expand_sequences(const ProgramPtr& program, const Target& target) {
  const Expansion expansion{.target = target, .is_in_loop = false};
  return expansion.changes(*program) ? expansion.rewrite(*program) : program;
}

}  // namespace frit::compiler
