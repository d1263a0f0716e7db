#include "lower/batches/flat_axis.h"

#include <algorithm>

#include "base/shape_math.h"
#include "lower/fuse/lane_layout.h"
#include "lower/views.h"

namespace frit::compiler {
namespace {

using namespace graph;

// In place of a stride: the axis has no like one in the operand.
constexpr std::int64_t kMixed = -1;

// Whether no axis of the shape ends in the middle of a coordinate.
bool fits(const Shape& shape, const FlatAxis& axis) {
  const auto divides = [](std::int64_t a, std::int64_t b) { return a % b == 0 || b % a == 0; };
  std::int64_t boundary = 1;
  for (std::size_t i = shape.size(); i-- > 0;) {
    boundary *= shape[i];
    if (!divides(boundary, axis.stride) || !divides(boundary, axis.span())) return false;
  }
  return axis.span() <= boundary;
}

// `strides` gives each axis of `shape` its stride in an operand.
std::int64_t stride_through(const Shape& shape, const Dims& strides, const FlatAxis& axis) {
  std::int64_t found = kMixed;
  std::int64_t next = 0;
  for (std::size_t i = shape.size(), inside = 1; i-- > 0; inside *= shape[i]) {
    const FlatAxis own{shape[i], static_cast<std::int64_t>(inside)};
    if (own.length == 1 || !own.overlaps(axis)) continue;
    if (strides[i] == kMixed || (found != kMixed && strides[i] != next)) return kMixed;
    if (found == kMixed) found = strides[i] * (axis.stride / own.stride);
    next = strides[i] * shape[i];
  }
  return found;
}

// The strides of `other` along the axes that it shares whole with `shape`.
Dims shared_strides(const Shape& shape, const Shape& other, const Operation* window = nullptr) {
  Dims strides = row_major_strides(other);
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] != other[i] || (window != nullptr && window->step(i) != 1)) strides[i] = kMixed;
  }
  return strides;
}

std::int64_t row_length(const Program& program, const Instruction& access) {
  return element_count(
      drop_leading(program.type(access.operands[0]).shape, indices_of(access).size()));
}

Dims gather_strides(const Program& program, ValueId gather, const FlatAxis& axis) {
  const ValueIds& operands = program[gather].operands;
  const std::int64_t row = row_length(program, program[gather]);
  if (axis.stride < row && axis.span() > row) return {kMixed};
  Dims strides(operands.size(), axis.stride / row);
  if (axis.stride < row) {
    strides[0] = axis.stride;
  } else {
    const auto own = own_index(program, gather, {axis.length, axis.stride / row});
    strides[0] = own ? flat_axis(program.type(operands[0]).shape, *own).stride : 0;
  }
  return strides;
}

Dims scatter_strides(const Program& program, ValueId scatter, const FlatAxis& axis) {
  const auto& [operation, type, operands] = program[scatter];
  const std::int64_t row = row_length(program, program[scatter]);
  Dims strides(operands.size(), 0);
  strides[0] = strides[1] = axis.stride;
  if (axis.span() <= row) return strides;
  const Shape& index_shape = program.type(operands[2]).shape;
  for (std::size_t i = 0; i < index_shape.size(); ++i) {
    const FlatAxis along = flat_axis(index_shape, i);
    const auto own = own_index(program, scatter, along);
    if (!own || flat_axis(type.shape, *own) != axis) continue;
    std::fill(strides.begin() + 2, strides.end(), along.stride);
    strides[1] = along.stride * row;
    return strides;
  }
  return {kMixed};
}

std::int64_t elements_per_matrix(const Program& program, ValueId call, ValueId value) {
  return program.type(value).size() / element_count(batch_shape(program, call));
}

Dims routine_strides(const Program& program, ValueId value, const FlatAxis& axis) {
  const ValueIds& operands = program[value].operands;
  const bool is_result = program[value].primitive() == Primitive::Result;
  const ValueId call = is_result ? operands[0] : value;
  if (!is_inlined_routine(program, call)) return {kMixed};
  if (is_result) {
    const std::int64_t each = elements_per_matrix(program, call, value);
    return {axis.stride % each == 0 ? axis.stride / each : kMixed};
  }
  Dims strides;
  for (const ValueId operand : operands)
    strides.push_back(axis.stride * elements_per_matrix(program, call, operand));
  return strides;
}

Dims strides_or_mixed(const Program& program, ValueId value, const FlatAxis& axis) {
  const auto& [operation, type, operands] = program[value];
  const auto through = [&, &type = type](const Dims& strides) {
    return stride_through(type.shape, strides, axis);
  };
  const auto shape_of = [&](ValueId operand) { return program.type(operand).shape; };
  Dims strides;
  switch (operation.primitive) {
    case Primitive::Input:
    case Primitive::Constant:
    case Primitive::Iota: return {};
    case Primitive::Elementwise:
    case Primitive::Reshape:
      for (const ValueId operand : operands)
        strides.push_back(shape_of(operand).empty() ? 0 : axis.stride);
      return strides;
    case Primitive::Broadcast:
    case Primitive::Transpose: return {through(view_in_operand(program, value).strides)};
    case Primitive::Slice:
      return {through(shared_strides(type.shape, shape_of(operands[0]), &operation))};
    case Primitive::UpdateSlice:
      return {axis.stride, through(shared_strides(type.shape, shape_of(operands[1]), &operation))};
    case Primitive::Concatenate:
      for (const ValueId part : operands)
        strides.push_back(through(shared_strides(type.shape, shape_of(part))));
      return strides;
    case Primitive::Reduce: {
      const Shape from = shape_of(operands[0]);
      const Dims kept = other_axes(static_cast<int>(from.size()), operation.axes());
      return {through(select_axes(row_major_strides(from), kept))};
    }
    case Primitive::Gather: return gather_strides(program, value, axis);
    case Primitive::Scatter: return scatter_strides(program, value, axis);
    case Primitive::Library:
    case Primitive::Result: return routine_strides(program, value, axis);
    case Primitive::Check:
    case Primitive::Loop:
    case Primitive::If:
    case Primitive::Call: break;
  }
  return {kMixed};
}

}  // namespace

FlatAxis flat_axis(const Shape& shape, std::size_t axis) {
  return {shape[axis], element_count(drop_leading(shape, axis + 1))};
}

Shape member_shape(const Shape& shape, const FlatAxis& axis) {
  Shape member = shape;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const FlatAxis own = flat_axis(shape, i);
    if (own.overlaps(axis))
      member[i] /= std::min(own.span(), axis.span()) / std::max(own.stride, axis.stride);
  }
  return member;
}

std::optional<Dims> operand_strides(const Program& program, ValueId value, const FlatAxis& axis) {
  const bool is_call = program[value].primitive() == Primitive::Library;
  if (!fits(is_call ? batch_shape(program, value) : program.type(value).shape, axis))
    return std::nullopt;
  Dims strides = strides_or_mixed(program, value, axis);
  if (std::ranges::count(strides, kMixed) > 0) return std::nullopt;
  return strides;
}

std::optional<std::size_t> own_index(const Program& program, ValueId access, const FlatAxis& axis) {
  const Shape& shape = program.type(program[access].operands[0]).shape;
  const std::span<const ValueId> indices = indices_of(program[access]);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    ValueId source = indices[i];
    FlatAxis along = axis;
    while (along.stride > 0 && is_view(program[source].primitive())) {
      along.stride = operand_strides(program, source, along).value_or(Dims{0})[0];
      source = program[source].operands[0];
    }
    if (program[source].primitive() == Primitive::Iota && along.stride == 1 &&
        program.type(source).size() == axis.length && shape[i] == axis.length) {
      return i;
    }
  }
  return std::nullopt;
}

std::span<const ValueId> indices_of(const Instruction& access) {
  return std::span(access.operands).subspan(access.primitive() == Primitive::Scatter ? 2 : 1);
}

}  // namespace frit::compiler
