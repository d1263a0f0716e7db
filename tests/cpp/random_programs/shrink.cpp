#include "random_programs/shrink.h"

#include <algorithm>
#include <functional>

#include "random_programs/compare.h"

namespace frit::random_programs {
namespace {

using graph::Primitive;
using graph::Program;
using graph::ValueId;

// Each try compiles a program.
constexpr int kMaxTries = 400;

// Takes a candidate, and says whether to stop offering more.
using Offer = std::function<bool(Program)>;

std::int64_t weight(const Program& program) {
  std::int64_t total = std::ssize(program.outputs);
  for (const graph::Instruction& instruction : program.instructions) {
    total += instruction.primitive() == Primitive::Input ? 1 : 4;
    if (has_body(instruction.primitive())) total += weight(instruction.operation.body());
  }
  return total;
}

// `inputs` loses those that are dead. A loop's body passes null, and keeps them all.
graph::ProgramPtr without_dead_code(const Program& program, std::vector<Input>* inputs) {
  const std::vector<bool> live = live_values(program);
  Program result;
  std::vector<Input> live_inputs;
  std::vector<ValueId> renamed(program.size());
  for (std::size_t i = 0; i < program.inputs.size(); ++i) {
    const ValueId input = program.inputs[i];
    if (inputs != nullptr && !live[input]) continue;
    renamed[input] = result.add_input(program.type(input));
    if (inputs != nullptr) live_inputs.push_back((*inputs)[i]);
  }
  for (ValueId value = 0; value < program.size(); ++value) {
    if (!live[value] || program[value].primitive() == Primitive::Input) continue;
    graph::Instruction instruction = program[value];
    for (ValueId& operand : instruction.operands) operand = renamed[operand];
    renamed[value] = result.add(std::move(instruction));
  }
  for (const ValueId output : program.outputs) result.outputs.push_back(renamed[output]);
  if (inputs != nullptr) *inputs = std::move(live_inputs);
  return seal(std::move(result));
}

bool is_computed(const graph::Instruction& instruction) {
  return !instruction.operands.empty() && !has_several_results(instruction.primitive());
}

Program with_substitute(Program program, ValueId value, ValueId substitute) {
  for (graph::Instruction& user : program.instructions) {
    std::ranges::replace(user.operands, value, substitute);
  }
  std::ranges::replace(program.outputs, value, substitute);
  return program;
}

// Offers the program with one instruction skipped, here or in a loop's body.
bool offer_shortcuts(const Program& program, const Offer& offer) {
  for (ValueId value = program.size(); value-- > 0;) {
    const graph::Operation& operation = program[value].operation;
    const auto offer_body = [&](const Program& body) {
      Program outer = program;
      outer.instructions[value].operation = with_body(operation, without_dead_code(body, nullptr));
      return offer(std::move(outer));
    };
    if (has_body(operation.primitive) && offer_shortcuts(operation.body(), offer_body)) {
      return true;
    }
    if (!is_computed(program[value])) continue;
    // A loop's bounds stay as they are, so that it still ends soon.
    if (program.type(value) == Type{DType::Int64}) continue;
    for (const ValueId operand : program[value].operands) {
      if (has_several_results(program[operand].primitive())) continue;
      if (program.type(operand) != program.type(value)) continue;
      if (offer(with_substitute(program, value, operand))) return true;
    }
  }
  return false;
}

class Shrinker {
 public:
  Shrinker(Example example, FunctionRef<bool(const Example&)> fails)
      : best_(std::move(example)), fails_(fails) {}

  Example run() {
    while (end_earlier() || start_later() || skip_one()) {
    }
    return best_;
  }

 private:
  bool accept(const Program& program, std::vector<Input> inputs) {
    if (tries_ >= kMaxTries) return false;
    Example candidate{.lazy = best_.lazy};
    candidate.program = without_dead_code(program, &inputs);
    candidate.inputs = std::move(inputs);
    if (weight(*candidate.program) >= weight(*best_.program)) return false;
    ++tries_;
    if (!fails_(candidate)) return false;
    best_ = std::move(candidate);
    return true;
  }

  // Drops an output, or makes an early value the only one.
  bool end_earlier() {
    const Program program = *best_.program;
    for (std::size_t i = 0; program.outputs.size() > 1 && i < program.outputs.size(); ++i) {
      Program fewer = program;
      fewer.outputs.erase(fewer.outputs.begin() + static_cast<std::ptrdiff_t>(i));
      if (accept(fewer, best_.inputs)) return true;
    }
    for (ValueId value = 0; value < program.size(); value += stride()) {
      Program shorter = program;
      shorter.outputs = {value};
      if (is_computed(program[value]) && accept(shorter, best_.inputs)) return true;
    }
    return false;
  }

  // Turns a value into an input that holds its elements.
  bool start_later() {
    const graph::ProgramPtr program = best_.program;
    for (ValueId value = program->size() - 1; value >= 0; value -= stride()) {
      if (!is_computed((*program)[value]) || tries_ >= kMaxTries) continue;
      Program until_value = *program;
      until_value.outputs = {value};
      Output known = expected_outputs({seal(until_value), best_.inputs})[0];
      if (known.fault) continue;
      Program later = *program;
      later.instructions[value] = {.operation = graph::input_operation(later.inputs.size()),
                                   .type = program->type(value)};
      later.inputs.push_back(value);
      std::vector<Input> inputs = best_.inputs;
      inputs.push_back({.elements = std::move(known.elements), .donated = true});
      if (accept(later, std::move(inputs))) return true;
    }
    return false;
  }

  bool skip_one() {
    const graph::ProgramPtr program = best_.program;
    return offer_shortcuts(*program,
                           [&](const Program& shorter) { return accept(shorter, best_.inputs); });
  }

  // A long program is cut at a few places only.
  ValueId stride() const { return 1 + (best_.program->size() / 32); }

  Example best_;
  FunctionRef<bool(const Example&)> fails_;
  int tries_ = 0;
};

}  // namespace

Example shrink(Example example, FunctionRef<bool(const Example&)> fails) {
  return Shrinker(std::move(example), fails).run();
}

}  // namespace frit::random_programs
