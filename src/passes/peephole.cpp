#include "passes/peephole.h"

#include <algorithm>
#include <optional>

#include "base/shape_math.h"
#include "math/element_loop.h"

namespace frit::compiler {
namespace {

using namespace graph;
using Rewritten = std::optional<ValueId>;

// The scalar that fills `value`, if one does.
Rewritten filling(const ProgramBuilder& builder, ValueId value) {
  if (builder[value].primitive() == Primitive::Broadcast) value = builder[value].operands[0];
  return builder.type(value).rank() == 0 ? Rewritten(value) : std::nullopt;
}

bool is_constant(const ProgramBuilder& builder, ValueId value) {
  return builder[value].primitive() == Primitive::Constant;
}

Rewritten fold(ProgramBuilder& builder, const Instruction& instruction) {
  SmallVector<Bits, 4> bits;
  for (const ValueId operand : instruction.operands) {
    if (!is_constant(builder, operand)) return std::nullopt;
    bits.push_back(builder[operand].operation.bits());
  }
  const DType dtype = instruction.type.dtype;
  const DType operand_dtype = builder.type(instruction.operands.back()).dtype;
  return builder.constant(dtype,
                          math::evaluate(instruction.operation.scalar, operand_dtype, dtype, bits));
}

// The operand that the operation leaves as it is.
Rewritten unchanged_operand(const ProgramBuilder& builder, const Instruction& instruction) {
  const ValueIds& operands = instruction.operands;
  const auto equals = [&](std::size_t position, double number) {
    const Instruction& operand = builder[operands[position]];
    return operand.primitive() == Primitive::Constant &&
           operand.operation.bits() == encode(operand.type.dtype, number);
  };
  const auto beside = [&](double identity) -> Rewritten {
    if (equals(1, identity)) return operands[0];
    return equals(0, identity) ? Rewritten(operands[1]) : std::nullopt;
  };
  const ScalarOp op = instruction.operation.scalar;
  // +0 is no identity of a float sum: it turns -0 into +0.
  if (op == ScalarOp::Add) return beside(-0.0);
  if (op == ScalarOp::Multiply) return beside(1);
  if (op == ScalarOp::Or || op == ScalarOp::Xor) return beside(0);
  if (op == ScalarOp::And && instruction.type.dtype == DType::Bool) return beside(1);
  if (op == ScalarOp::Subtract && equals(1, 0)) return operands[0];
  if (op == ScalarOp::Divide && equals(1, 1)) return operands[0];
  if (op == ScalarOp::Select && (equals(0, 1) || operands[1] == operands[2])) return operands[1];
  if (op == ScalarOp::Select && equals(0, 0)) return operands[2];
  const Instruction& first = builder[operands[0]];
  if (op == ScalarOp::Bitcast && first.primitive() == Primitive::Elementwise &&
      first.operation.scalar == op && builder.type(first.operands[0]) == instruction.type) {
    return first.operands[0];
  }
  return std::nullopt;
}

// Computes before broadcasting, wherever every operand allows it.
ValueId simplify_elementwise(ProgramBuilder& builder, Instruction instruction) {
  const Shape shape = instruction.type.shape;
  std::optional<Shape> source_shape;
  for (ValueId& operand : instruction.operands) {
    operand = filling(builder, operand).value_or(operand);
    if (builder.type(operand).rank() == 0) continue;
    const bool is_broadcast = builder[operand].primitive() == Primitive::Broadcast;
    const Shape& source = is_broadcast ? builder.type(builder[operand].operands[0]).shape : shape;
    source_shape = !source_shape || *source_shape == source ? source : shape;
  }
  instruction.type.shape = source_shape.value_or(Shape{});
  for (ValueId& operand : instruction.operands) {
    const Type& type = builder.type(operand);
    if (type.rank() > 0 && type.shape != instruction.type.shape)
      operand = builder[operand].operands[0];
  }

  const Instruction& first = builder[instruction.operands[0]];
  if (instruction.operation.scalar == ScalarOp::Scale && first.primitive() == Primitive::Constant &&
      decode<double>(first.type.dtype, first.operation.bits()) != 0) {
    instruction.operation.scalar = ScalarOp::Multiply;
  }
  Rewritten value = fold(builder, instruction);
  if (!value) value = unchanged_operand(builder, instruction);
  if (!value) value = builder.add(std::move(instruction));
  if (builder[*value].primitive() == Primitive::Broadcast) value = builder[*value].operands[0];
  return builder.broadcast(*value, shape);
}

// The same part of what a Reshape reads, if that only adds and drops axes of length 1.
Instruction slice_before(const Instruction& slice, const Shape& reshaped, ValueId source,
                         Type type) {
  Dims starts(type.shape.size(), 0);
  Dims steps(type.shape.size(), 1);
  for (std::size_t axis = 0, own = 0; axis < starts.size(); ++axis) {
    if (type.shape[axis] == 1) continue;
    while (reshaped[own] == 1) ++own;
    starts[axis] = slice.operation.start(own);
    steps[axis] = slice.operation.step(own);
    type.shape[axis] = slice.type.shape[own++];
  }
  return {slice_operation({starts, steps}), std::move(type), {source}};
}

ValueId simplify_view(ProgramBuilder& builder, Instruction view) {
  const ValueId operand = view.operands[0];
  if (const Rewritten scalar = filling(builder, operand)) {
    return builder.broadcast(*scalar, view.type.shape);
  }
  const Instruction inner = builder[operand];
  // Part of a column is one slice, so that only that part is copied before an update in place.
  if (view.primitive() == Primitive::Slice && inner.primitive() == Primitive::Reshape) {
    const Instruction column = builder[inner.operands[0]];
    if (column.primitive() == Primitive::Slice &&
        only_moves_unit_axes(column.type.shape, inner.type.shape)) {
      const ValueId part = simplify_view(
          builder, slice_before(view, inner.type.shape, inner.operands[0], column.type));
      return simplify_view(builder, {inner.operation, view.type, {part}});
    }
  }
  if (inner.primitive() != view.primitive()) return builder.add(std::move(view));
  const ValueId source = view.operands[0] = inner.operands[0];
  Operation& operation = view.operation;
  if (view.primitive() == Primitive::Transpose) {
    Dims axes = select_axes(inner.operation.axes(), operation.axes());
    if (std::ranges::is_sorted(axes)) return source;
    operation = transpose_operation(std::move(axes));
  } else if (view.primitive() == Primitive::Slice) {
    Dims starts;
    Dims steps;
    for (int axis = 0; axis < view.type.rank(); ++axis) {
      const std::int64_t step = inner.operation.step(axis);
      starts.push_back(inner.operation.start(axis) + (operation.start(axis) * step));
      steps.push_back(operation.step(axis) * step);
    }
    operation = slice_operation({starts, steps});
  } else if (builder.type(source) == view.type) {
    return source;
  }
  return builder.add(std::move(view));
}

Rewritten without_empty_operands(ProgramBuilder& builder, Instruction& instruction) {
  const auto is_empty = [&](ValueId value) { return builder.type(value).size() == 0; };
  ValueIds& operands = instruction.operands;
  const Primitive primitive = instruction.primitive();
  if (primitive == Primitive::Reduce && is_empty(operands[0])) {
    return builder.filled(instruction.type,
                          identity(instruction.operation.combine, instruction.type.dtype));
  }
  const bool updates = primitive == Primitive::Scatter || primitive == Primitive::UpdateSlice;
  if (updates && is_empty(operands[1])) return operands[0];
  if (primitive == Primitive::Concatenate) {
    operands.resize(std::ranges::remove_if(operands, is_empty).begin() - operands.begin());
    if (operands.size() == 1) return operands[0];
  }
  return std::nullopt;
}

}  // namespace

ValueId add_simplified(ProgramBuilder& builder, Instruction instruction) {
  if (instruction.type.size() == 0) return builder.filled(instruction.type, 0);
  if (instruction.primitive() == Primitive::Elementwise) {
    return simplify_elementwise(builder, std::move(instruction));
  }
  if (is_view(instruction.primitive())) return simplify_view(builder, std::move(instruction));
  if (const Rewritten value = without_empty_operands(builder, instruction)) return *value;
  return builder.add(std::move(instruction));
}

}  // namespace frit::compiler
