#include "passes/split_components.h"

#include <algorithm>

#include "graph/program_builder.h"

namespace frit::compiler {
namespace {

using namespace graph;

constexpr std::int64_t kMaxComponents = 4;
constexpr std::int64_t kMinLength = 64;
// Smaller reductions gain less than the longer code costs to compile.
constexpr std::int64_t kMinElements = 4096;
// How far back from a reduction a shared factor is looked for.
constexpr int kMaxDepth = 6;

bool reduces_vectors(const Program& program, const Instruction& instruction) {
  if (instruction.primitive() != Primitive::Reduce) return false;
  const Type& operand = program.type(instruction.operands[0]);
  return operand.size() >= std::max(kMinElements, kMinLength * instruction.type.size()) &&
         instruction.operation.axes().back() != operand.rank() - 1 && operand.shape.back() > 1 &&
         operand.shape.back() <= kMaxComponents;
}

Type one_component(Type type) {
  type.shape.back() = 1;
  return type;
}

class Splitter {
 public:
  ProgramPtr rewrite(const ProgramPtr& program) && {
    bool has_changed = false;
    std::vector<ValueId> values;
    for (Instruction instruction : program->instructions) {
      const bool splits = reduces_vectors(*program, instruction);
      instruction.operands = translated(instruction.operands, values);
      if (has_body(instruction.primitive())) {
        Operation& loop = instruction.operation;
        if (const ProgramPtr body = split_components(loop.shared_body());
            body != loop.shared_body()) {
          loop = with_body(loop, body);
          has_changed = true;
        }
      }
      has_changed |= splits;
      if (instruction.primitive() == Primitive::Input) {
        values.push_back(builder_.input(instruction.type));
      } else {
        values.push_back(splits ? split(instruction) : builder_.add(std::move(instruction)));
      }
    }
    if (!has_changed) return program;
    return builder_.finish(translated(program->inputs, values),
                           translated(program->outputs, values));
  }

 private:
  ValueId split(const Instruction& reduce) {
    ValueIds parts;
    for (std::int64_t which = 0; which < reduce.type.shape.back(); ++which) {
      const ValueId operand = component(reduce.operands[0], which, kMaxDepth);
      parts.push_back(builder_.add({reduce.operation, one_component(reduce.type), {operand}}));
    }
    return builder_.add({concatenate_operation(reduce.type.rank() - 1), reduce.type, parts});
  }

  bool is_same_in_all_components(ValueId value) const {
    if (builder_[value].primitive() != Primitive::Broadcast) return false;
    const Shape& source = builder_.type(builder_[value].operands[0]).shape;
    return source.empty() || source.back() == 1;
  }

  bool has_shared_factor(ValueId value, int depth) const {
    const auto is_shared = [&](ValueId operand) {
      return is_same_in_all_components(operand) || has_shared_factor(operand, depth - 1);
    };
    return depth > 0 && builder_[value].primitive() == Primitive::Elementwise &&
           std::ranges::any_of(builder_[value].operands, is_shared);
  }

  // The slice moves back as far as the shared factors, so that all components use those alike.
  ValueId component(ValueId value, std::int64_t which, int depth) {
    Instruction instruction = builder_[value];
    if (instruction.type.rank() == 0) return value;
    const Type type = one_component(instruction.type);
    if (is_same_in_all_components(value))
      return builder_.broadcast(instruction.operands[0], type.shape);
    if (has_shared_factor(value, depth)) {
      for (ValueId& operand : instruction.operands) operand = component(operand, which, depth - 1);
      return builder_.add({instruction.operation, type, instruction.operands});
    }
    Dims starts(type.shape.size(), 0);
    starts.back() = which;
    return builder_.add({slice_operation({starts, Dims(starts.size(), 1)}), type, {value}});
  }

  ProgramBuilder builder_;
};

}  // namespace

ProgramPtr split_components(const ProgramPtr& program) { return Splitter().rewrite(program); }

}  // namespace frit::compiler
