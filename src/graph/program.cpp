#include "graph/program.h"

#include <algorithm>

#include "base/fail.h"
#include "graph/size_limits.h"

namespace frit::graph {
namespace {

// Passes recurse into bodies, and some go through the body of a loop several times.
constexpr int kMaxDepth = 64;
constexpr int kMaxLoopDepth = 24;

void summarise(Program& program) {
  int depth = 0;
  int loop_depth = 0;
  program.primitives = 0;
  for (const Instruction& instruction : program.instructions) {
    const Primitive primitive = instruction.primitive();
    program.primitives |= 1U << static_cast<int>(primitive);
    if (!has_body(primitive)) continue;
    const Program& body = instruction.operation.body();
    program.primitives |= body.primitives;
    depth = std::max(depth, body.depth + 1);
    loop_depth = std::max(loop_depth, body.loop_depth + (primitive == Primitive::Loop ? 1 : 0));
  }
  if (depth > kMaxDepth || loop_depth > kMaxLoopDepth) {
    fail(ErrorKind::Value, "loops nest at most ", kMaxLoopDepth, " deep, and loops and conds ",
         "together ", kMaxDepth, ". Merge some of them, or choose with where");
  }
  program.depth = static_cast<std::int16_t>(depth);
  program.loop_depth = static_cast<std::int16_t>(loop_depth);
}

}  // namespace

void refuse_size() {
  fail(ErrorKind::Value, "a program has at most ", kMaxInstructions, " operations, and one trace ",
       kMaxTracedOperations,
       ". A Python loop in a traced function is unrolled: write it with fori_loop or scan");
}

ValueId Program::add(Instruction instruction) {
  if (size() == kMaxInstructions) refuse_size();
  instructions.push_back(std::move(instruction));
  return size() - 1;
}

ValueId Program::add_input(Type type) {
  inputs.push_back(add({.operation = input_operation(inputs.size()), .type = std::move(type)}));
  return inputs.back();
}

ProgramPtr seal(Program program) {
  summarise(program);
  Hasher hasher;
  hasher.add(program.instructions.size());
  for (const auto& [operation, type, operands] : program.instructions) {
    hash_operation(hasher, operation, type);
    hasher.add(operands.size());
    for (const ValueId operand : operands) hasher.add(operand);
  }
  for (const ValueId output : program.outputs) hasher.add(output);
  program.digest = hasher.finish();
  return std::make_shared<const Program>(std::move(program));
}

std::vector<bool> live_values(const Program& program) {
  return live_values(program, program.outputs);
}

std::vector<bool> live_values(const Program& program, std::span<const ValueId> outputs) {
  std::vector<bool> live(program.size());
  for (const ValueId output : outputs) live[output] = true;
  for (ValueId value = program.size(); value-- > 0;) {
    if (!live[value]) continue;
    for (const ValueId operand : program[value].operands) live[operand] = true;
  }
  return live;
}

}  // namespace frit::graph
