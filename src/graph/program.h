#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/hash.h"
#include "graph/operation.h"

namespace frit::graph {

/// The position of an instruction in its program, and so the name of its result.
using ValueId = std::int32_t;
using ValueIds = SmallVector<ValueId, 4>;
inline constexpr ValueId kNoValue = -1;

struct Instruction {
  Operation operation;
  Type type;
  ValueIds operands;

  Primitive primitive() const { return operation.primitive; }
  bool computes(ScalarOp op) const {
    return primitive() == Primitive::Elementwise && operation.scalar == op;
  }
};

/// A closed function, as a list in which operands come before their users. Engines run programs,
/// and the body of a Loop, an If or a Call is one. An output may be an input, or repeat another
/// output.
struct Program {
  std::vector<Instruction> instructions;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  /// Set by `seal`. Programs with one digest compute the same thing.
  Digest digest;
  /// Set by `seal`: a bit for each primitive that occurs here or in a body.
  std::uint32_t primitives = 0;
  /// Set by `seal`: how deeply bodies nest in it, and how deeply loops do.
  std::int16_t depth = 0;
  std::int16_t loop_depth = 0;

  ValueId size() const { return static_cast<ValueId>(instructions.size()); }
  const Instruction& operator[](ValueId value) const { return instructions[value]; }
  const Type& type(ValueId value) const { return instructions[value].type; }
  bool contains(Primitive primitive) const {
    return ((primitives >> static_cast<int>(primitive)) & 1U) != 0;
  }

  ValueId add(Instruction instruction);
  ValueId add_input(Type type);
};

using ProgramPtr = std::shared_ptr<const Program>;

/// Finishes a program, which is immutable from then on.
ProgramPtr seal(Program program);

/// Which values the outputs depend on.
std::vector<bool> live_values(const Program& program);
std::vector<bool> live_values(const Program& program, std::span<const ValueId> outputs);

/// The operation and its attributes, as `to_string` shows them.
std::string title(const Operation& operation, const Type& type);
std::string to_string(const Program& program);

}  // namespace frit::graph
