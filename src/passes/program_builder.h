#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "graph/program.h"

namespace frit::compiler {

/// `values` as they are numbered in another program.
graph::ValueIds translated(std::span<const graph::ValueId> values,
                           std::span<const graph::ValueId> translation);

/// Assembles a program for a pass. Equal instructions become one, and unused ones are dropped.
class ProgramBuilder {
 public:
  using ValueId = graph::ValueId;

  const graph::Instruction& operator[](ValueId value) const { return program_[value]; }
  const Type& type(ValueId value) const { return program_.type(value); }
  std::span<const ValueId> inputs() const { return program_.inputs; }

  ValueId input(Type type);
  ValueId add(graph::Instruction instruction);

  ValueId constant(DType dtype, Bits bits);
  ValueId index(std::int64_t value) { return constant(DType::Int64, to_bits(value)); }
  ValueId filled(const Type& type, Bits bits);
  /// Any scalar operation but Convert and Bitcast.
  ValueId elementwise(graph::ScalarOp op, const graph::ValueIds& operands);
  ValueId broadcast(ValueId x, const Shape& shape);
  ValueId reshape(ValueId x, const Shape& shape);
  ValueId reduce_all(graph::Combine combine, ValueId x);
  ValueId result(ValueId source, std::size_t position);

  /// Adds the instructions of `program` on `arguments`, and returns its outputs.
  graph::ValueIds inline_program(const graph::Program& program, std::span<const ValueId> arguments);

  /// The sealed program from `inputs`, in that order, to `outputs`. Inputs come first in it,
  /// then constants.
  graph::ProgramPtr finish(std::span<const ValueId> inputs, std::span<const ValueId> outputs) const;
  graph::ProgramPtr finish(std::span<const ValueId> outputs) const {
    return finish(inputs(), outputs);
  }

 private:
  graph::Program program_;
  std::unordered_map<Digest, ValueId, DigestHash> known_;
};

}  // namespace frit::compiler
