#include "graph/verify.h"

#include <algorithm>
#include <functional>

#include "base/fail.h"
#include "base/shape_math.h"

namespace frit::graph {
namespace {

bool is_index_scalar(const Type& type) { return type.dtype == DType::Int64 && type.rank() == 0; }

bool valid_elementwise(ScalarOp op, const Type& type, const OperandTypes& operands) {
  if (std::ssize(operands) != info(op).arity) return false;
  const DType dtype = operands.back()->dtype;
  bool gives_shape = type.rank() == 0;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const bool is_condition = op == ScalarOp::Select && i == 0;
    if (operands[i]->dtype != (is_condition ? DType::Bool : dtype)) return false;
    if (operands[i]->rank() == 0) continue;
    if (operands[i]->shape != type.shape) return false;
    gives_shape = true;
  }
  if (!gives_shape || !accepts(info(op).domain, dtype)) return false;
  if (op == ScalarOp::Convert) return true;
  if (op == ScalarOp::Bitcast) {
    return type.dtype != DType::Bool && item_size(type.dtype) == item_size(dtype);
  }
  return type.dtype == (is_comparison(op) ? DType::Bool : dtype);
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](std::int64_t have, std::int64_t want) { return have == want || have == 1; });
}

bool valid_window(const Operation& operation, const Shape& part, const Shape& whole) {
  if (part.size() != whole.size() || operation.window().rank() != part.size()) return false;
  for (std::size_t axis = 0; axis < part.size(); ++axis) {
    if (part[axis] == 0) continue;
    const std::int64_t first = operation.start(axis);
    const std::int64_t last = first + ((part[axis] - 1) * operation.step(axis));
    if (operation.step(axis) == 0) return false;
    if (std::min(first, last) < 0 || std::max(first, last) >= whole[axis]) return false;
  }
  return true;
}

bool valid_concatenate(std::int64_t axis, const Type& type, const OperandTypes& parts) {
  if (axis < 0 || axis >= type.rank()) return false;
  Type expected = type;
  std::int64_t total = 0;
  for (const Type* part : parts) {
    if (part->rank() != type.rank()) return false;
    expected.shape[axis] = part->shape[axis];
    total += part->shape[axis];
    if (*part != expected) return false;
  }
  return total == type.shape[axis];
}

// Whether the operands from `first` on pick an array of type `picked` out of the first operand.
bool valid_indices(const OperandTypes& operands, std::size_t first, const Type& picked) {
  if (operands.size() <= first) return false;
  const Type& x = *operands[0];
  const Type& index = *operands[first];
  const std::size_t count = operands.size() - first;
  return count <= x.shape.size() && index.dtype == DType::Int64 && picked.dtype == x.dtype &&
         std::all_of(operands.begin() + first, operands.end(),
                     [&](const Type* other) { return *other == index; }) &&
         picked.shape == concatenated(index.shape, drop_leading(x.shape, count));
}

bool valid_combine(Combine combine, DType dtype) {
  return combine == Combine::Replace || accepts(info(scalar_op(combine)).domain, dtype);
}

bool valid_reduce(const Operation& operation, const Type& type, const Type& x) {
  const Dims& axes = operation.axes();
  return operation.combine != Combine::Replace && valid_combine(operation.combine, type.dtype) &&
         std::ranges::is_sorted(axes) && type.rank() + std::ssize(axes) == x.rank() &&
         type.shape == select_axes(x.shape, other_axes(x.rank(), axes));
}

bool valid_body(const Operation& operation, const OperandTypes& operands) {
  const Program& body = operation.body();
  const BodyLayout layout(operation);
  if (operands.size() != layout.operand_of(body.inputs.size()) ||
      layout.first_input + layout.carry_count > body.inputs.size()) {
    return false;
  }
  for (std::size_t i = 0; i < body.inputs.size(); ++i) {
    if (*operands[layout.operand_of(i)] != body.type(body.inputs[i])) return false;
  }
  for (std::size_t i = 0; i < layout.carry_count; ++i) {
    if (*operands[layout.first_operand + i] != body.type(body.outputs[i])) return false;
  }
  return true;
}

bool valid_loop(const Operation& loop, const OperandTypes& operands) {
  return valid_body(loop, operands) && is_index_scalar(*operands[0]) &&
         is_index_scalar(*operands[1]) &&
         (!loop.stops_early() || (!loop.result_types().empty() &&
                                  *operands[kFirstCarryOperand] == Type{.dtype = DType::Bool}));
}

bool valid(const Operation& operation, const Type& type, const OperandTypes& operands) {
  const auto takes = [&](std::size_t count) {
    return operands.size() == count && operands[0]->dtype == type.dtype;
  };
  switch (operation.primitive) {
    case Primitive::Input: return operands.empty();
    case Primitive::Constant: return operands.empty() && type.rank() == 0;
    case Primitive::Iota: return operands.empty() && type.rank() == 1 && type.dtype == DType::Int64;
    case Primitive::Elementwise: return valid_elementwise(operation.scalar, type, operands);
    case Primitive::Broadcast: return takes(1) && broadcasts_to(operands[0]->shape, type.shape);
    case Primitive::Reshape: return takes(1) && operands[0]->size() == type.size();
    case Primitive::Transpose:
      return takes(1) && operation.axes().size() == operands[0]->shape.size() &&
             other_axes(type.rank(), operation.axes()).empty() &&
             type.shape == select_axes(operands[0]->shape, operation.axes());
    case Primitive::Slice:
      return takes(1) && valid_window(operation, type.shape, operands[0]->shape);
    case Primitive::Concatenate: return valid_concatenate(operation.axis(), type, operands);
    case Primitive::UpdateSlice:
      return takes(2) && *operands[0] == type && operands[1]->dtype == type.dtype &&
             valid_window(operation, operands[1]->shape, type.shape);
    case Primitive::Gather:
      return valid_indices(operands, 1, type) && (type.size() == 0 || operands[0]->size() > 0);
    case Primitive::Scatter:
      return operands.size() > 2 && *operands[0] == type &&
             valid_indices(operands, 2, *operands[1]) &&
             valid_combine(operation.combine, type.dtype);
    case Primitive::Reduce: return takes(1) && valid_reduce(operation, type, *operands[0]);
    case Primitive::Check:
      return takes(2) && *operands[0] == type && operands[1]->dtype == DType::Int64;
    case Primitive::Loop: return valid_loop(operation, operands);
    case Primitive::If: return valid_body(operation, operands) && operands[0]->dtype == DType::Bool;
    case Primitive::Call: return valid_body(operation, operands);
    case Primitive::Library: return !operation.result_types().empty();
    case Primitive::Result: return operands.size() == 1;
  }
  return false;
}

}  // namespace

void verify(const Operation& operation, const Type& type, const OperandTypes& operands) {
  if (valid(operation, type, operands)) return;
  internal_error(concat(title(operation, type), " cannot make ", type, " from ",
                        join(operands, ", ", [](const Type* operand) { return *operand; })));
}

void verify(const Program& program) {
  for (ValueId value = 0; value < program.size(); ++value) {
    const auto& [operation, type, operands] = program[value];
    const bool is_result = operation.primitive == Primitive::Result;
    OperandTypes types;
    for (const ValueId operand : operands) {
      ensure(operand >= 0 && operand < value, "an operand does not come before its user");
      ensure(has_several_results(program[operand].primitive()) == is_result,
             "only a Result may use an operation with several results");
      types.push_back(&program.type(operand));
    }
    verify(operation, type, types);
    if (is_result) {
      ensure(program[operands[0]].operation.result_types().at(operation.position()) == type,
             "a Result has the wrong type");
    }
    if (has_body(operation.primitive)) verify(operation.body());
  }
}

}  // namespace frit::graph
