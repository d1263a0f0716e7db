#include "graph/program.h"

#include <algorithm>

#include "base/fail.h"
#include "graph/size_limits.h"

namespace frit::graph {
namespace {

// Passes recurse into the bodies of loops.
constexpr int kMaxLoopDepth = 24;

int loop_depth(const Program& program) {
  int depth = 0;
  for (const Instruction& instruction : program.instructions) {
    if (instruction.primitive() != Primitive::Loop) continue;
    depth = std::max(depth, 1 + loop_depth(instruction.operation.body()));
  }
  return depth;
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
  inputs.push_back(add({.operation = {.bits = inputs.size()}, .type = std::move(type)}));
  return inputs.back();
}

ProgramPtr seal(Program program) {
  if (loop_depth(program) > kMaxLoopDepth) {
    fail(ErrorKind::Value, "loops and conds nest at most ", kMaxLoopDepth, " deep. Merge some of ",
         "them, or choose with where");
  }
  Hasher hasher;
  hasher.add(program.instructions.size());
  program.has_checks = false;
  for (const auto& [operation, type, operands] : program.instructions) {
    hash_operation(hasher, operation, type);
    hasher.add(operands.size());
    for (const ValueId operand : operands) hasher.add(operand);
    program.has_checks |= operation.primitive == Primitive::Check ||
                          (operation.primitive == Primitive::Loop && operation.body().has_checks);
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
