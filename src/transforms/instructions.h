#pragma once

#include <optional>

#include "transforms/dataflow.h"

/// For the rewrites that prepare a program for its derivative.
namespace frit::transforms {

inline bool is_scalar_op(const graph::Instruction& instruction, ScalarOp op) {
  return instruction.primitive() == Primitive::Elementwise && instruction.operation.scalar == op;
}

/// Without a `dtype`, the result has that of the last operand, unless it is a comparison's.
inline ValueId add_elementwise(Program& program, ScalarOp op, graph::ValueIds operands,
                               std::optional<DType> dtype = {}) {
  Type type{
      dtype.value_or(graph::is_comparison(op) ? DType::Bool : program.type(operands.back()).dtype)};
  for (const ValueId operand : operands) {
    if (type.shape.empty()) type.shape = program.type(operand).shape;
  }
  return program.add(
      {{.primitive = Primitive::Elementwise, .scalar = op}, type, std::move(operands)});
}

inline ValueId add_number(Program& program, ValueId like, double value) {
  const DType dtype = program.type(like).dtype;
  return program.add({{.primitive = Primitive::Constant, .bits = encode(dtype, value)}, {dtype}});
}

}  // namespace frit::transforms
