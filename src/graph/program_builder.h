#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "graph/program.h"

namespace frit::graph {

/// `values` as they are numbered in another program.
ValueIds translated(std::span<const ValueId> values, std::span<const ValueId> translation);

/// Whether equal instructions become one. A program that may yet be differentiated shares none:
/// that would change the order of its sums, and a digest does not tell the rules of two Calls
/// apart.
enum class Sharing : std::uint8_t { Equal, None };

/// Assembles a program for a pass. Unused instructions are dropped.
class ProgramBuilder {
 public:
  explicit ProgramBuilder(Sharing sharing) : sharing_(sharing) {}
  ProgramBuilder() = default;

  const Instruction& operator[](ValueId value) const { return program_[value]; }
  const Type& type(ValueId value) const { return program_.type(value); }
  std::span<const ValueId> inputs() const { return program_.inputs; }

  ValueId input(Type type);
  /// An input for each of the program's.
  ValueIds inputs_like(const Program& program);
  ValueId add(Instruction instruction);
  /// Adds it, and gives its one result or all of them.
  ValueIds add_results(Instruction instruction);

  ValueId constant(DType dtype, Bits bits);
  ValueId index(std::int64_t value) { return constant(DType::Int64, to_bits(value)); }
  /// A constant with the dtype of `like`.
  ValueId number(ValueId like, double value);
  ValueId filled(const Type& type, Bits bits);
  /// Convert and Bitcast need a `dtype`.
  ValueId elementwise(ScalarOp op, const ValueIds& operands, std::optional<DType> dtype = {});
  ValueId broadcast(ValueId x, const Shape& shape);
  ValueId reshape(ValueId x, const Shape& shape);
  ValueId reduce_all(Combine combine, ValueId x);
  ValueId result(ValueId source, std::size_t position);

  /// Adds the instructions of `program` on `arguments`, and returns its outputs.
  ValueIds inline_program(const Program& program, std::span<const ValueId> arguments);

  /// The sealed program from `inputs`, in that order, to `outputs`. Inputs come first in it,
  /// then constants.
  ProgramPtr finish(std::span<const ValueId> inputs, std::span<const ValueId> outputs) const;
  ProgramPtr finish(std::span<const ValueId> outputs) const { return finish(inputs(), outputs); }

 private:
  Sharing sharing_ = Sharing::Equal;
  Program program_;
  std::unordered_map<Digest, ValueId, DigestHash> known_;
};

}  // namespace frit::graph
