#include "lower/views.h"

#include <optional>

#include "base/shape_math.h"

namespace frit::compiler {
namespace {

using namespace graph;

Strided windowed(Strided whole, const Operation& window) {
  for (std::size_t axis = 0; axis < whole.strides.size(); ++axis) {
    whole.offset += window.start(axis) * whole.strides[axis];
    whole.strides[axis] *= window.step(axis);
  }
  return whole;
}

Strided whole(const Program& program, ValueId value) {
  return {.source = value, .strides = row_major_strides(program.type(value).shape)};
}

// They exist if each new axis falls inside one evenly spaced run of the old ones.
std::optional<Dims> reshaped_strides(const Shape& from, const Dims& strides, const Shape& to) {
  if (element_count(to) == 0) return row_major_strides(to);
  Dims reshaped(to.size(), 0);
  std::size_t next = from.size();
  std::int64_t length = 1;
  std::int64_t stride = 0;
  for (std::size_t axis = to.size(); axis-- > 0;) {
    for (; length % to[axis] != 0; length *= from[next]) {
      --next;
      if (length == 1) stride = strides[next];
      if (from[next] != 1 && strides[next] != stride * length) return std::nullopt;
    }
    reshaped[axis] = stride;
    stride *= to[axis];
    length /= to[axis];
  }
  return reshaped;
}

Strided viewed(const Program& program, const Instruction& view, Strided operand) {
  const Shape& from = program.type(view.operands[0]).shape;
  const Shape& to = view.type.shape;
  if (view.primitive() == Primitive::Slice) return windowed(std::move(operand), view.operation);
  Dims strides(to.size(), 0);
  if (view.primitive() == Primitive::Transpose) {
    strides = select_axes(operand.strides, view.operation.axes());
  } else if (view.primitive() == Primitive::Broadcast) {
    for (std::size_t axis = 0; axis < from.size(); ++axis) {
      if (from[axis] != 1) strides[to.size() - from.size() + axis] = operand.strides[axis];
    }
  } else if (const std::optional<Dims> kept = reshaped_strides(from, operand.strides, to)) {
    strides = *kept;
  } else {
    return {.source = view.operands[0], .strides = row_major_strides(to)};
  }
  operand.strides = std::move(strides);
  return operand;
}

}  // namespace

Strided view_in_operand(const Program& program, ValueId view) {
  return viewed(program, program[view], whole(program, program[view].operands[0]));
}

Strided window_of_update(const Program& program, ValueId update) {
  return windowed(whole(program, program[update].operands[0]), program[update].operation);
}

Strided strided_source(const Program& program, ValueId value) {
  ValueIds views;
  for (; is_view(program[value].primitive()); value = program[value].operands[0]) {
    views.push_back(value);
  }
  Strided strided = whole(program, value);
  for (; !views.empty(); views.pop_back())
    strided = viewed(program, program[views.back()], strided);
  strided.source = unreshaped(program, strided.source);
  return strided;
}

ValueId unreshaped(const Program& program, ValueId value) {
  while (program[value].primitive() == Primitive::Reshape) value = program[value].operands[0];
  return value;
}

Shape squeezed(const Shape& shape) {
  Shape result;
  for (const std::int64_t length : shape) {
    if (length != 1) result.push_back(length);
  }
  return result;
}

}  // namespace frit::compiler
