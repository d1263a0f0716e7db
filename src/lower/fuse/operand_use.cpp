#include "lower/fuse/operand_use.h"

#include <algorithm>

#include "base/shape_math.h"
#include "lower/fuse/fuse.h"
#include "lower/views.h"

namespace frit::compiler {
namespace {

using namespace graph;

// What is broadcast along an inner axis this long moves out of the inner loop, and runs without
// vectors.
constexpr std::int64_t kHoistedFrom = 16;
// The cache lines of a column this long do not all stay for the next column.
constexpr std::int64_t kLongColumn = 512;
// Along a longer axis, a stored factor is read often enough to pay for its memory.
constexpr std::int64_t kLongestSharingAxis = 8;

// How many elements of an operand are computed for each element of the value.
double demand_ratio(const Program& program, ValueId value, std::size_t position) {
  const Instruction& instruction = program[value];
  const double share = static_cast<double>(program.type(instruction.operands[position]).size()) /
                       static_cast<double>(instruction.type.size());
  const Primitive primitive = instruction.primitive();
  if (primitive == Primitive::Reduce || primitive == Primitive::Concatenate) return share;
  if (primitive == Primitive::Gather && position > 0) return std::min(share * kScalarPenalty, 1.0);
  if (primitive != Primitive::Broadcast) return 1;
  const Dims strides = view_in_operand(program, value).strides;
  std::int64_t repeats = 1;
  for (std::size_t axes = strides.size(); axes > 0 && strides[axes - 1] == 0; --axes) {
    repeats *= instruction.type.shape[axes - 1];
  }
  return repeats >= kHoistedFrom ? kScalarPenalty / static_cast<double>(repeats) : 1;
}

// The strides of the operand along the axes of the value, where those say how it is read.
Dims operand_strides(const Program& program, ValueId value) {
  const Instruction& instruction = program[value];
  if (instruction.primitive() != Primitive::Reduce) return view_in_operand(program, value).strides;
  const Type& operand = program.type(instruction.operands[0]);
  Dims strides = row_major_strides(operand.shape);
  if (instruction.type.rank() == operand.rank()) return strides;
  return select_axes(strides, other_axes(operand.rank(), instruction.operation.axes()));
}

}  // namespace

UnrolledAxis unrolled_axis(const Program& program, ValueId reduce) {
  const Shape& shape = program.type(reduce).shape;
  const Dims strides = row_major_strides(shape);
  UnrolledAxis shortest;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t most = shortest.extent > 1 ? shortest.extent : kLongestSharingAxis;
    if (shape[axis] > 1 && shape[axis] <= most) shortest = {shape[axis], strides[axis]};
  }
  return shortest;
}

Demand operand_demand(const Program& program, ValueId value, std::size_t position,
                      const Demand& demand) {
  const Instruction& instruction = program[value];
  const Primitive primitive = instruction.primitive();
  const double ratio = demand_ratio(program, value, position);
  if (primitive == Primitive::Elementwise) return demand;
  if (demand.unrolled.extent == 1 || (!is_view(primitive) && primitive != Primitive::Reduce))
    return {demand.elements * ratio};
  const Shape& shape = instruction.type.shape;
  const Dims strides = row_major_strides(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != demand.unrolled.extent || strides[axis] != demand.unrolled.stride) continue;
    const std::int64_t stride = operand_strides(program, value)[axis];
    if (stride != 0) return {demand.elements * ratio, {shape[axis], stride}};
    return {demand.elements * std::min(ratio, 1 / static_cast<double>(shape[axis]))};
  }
  return {demand.elements * ratio};
}

Path operand_path(const Program& program, ValueId value, std::size_t position, Path path) {
  const Instruction& instruction = program[value];
  if (instruction.primitive() == Primitive::Elementwise) {
    return program.type(instruction.operands[position]).size() == instruction.type.size()
               ? path
               : kUnknownPositions;
  }
  if (instruction.primitive() == Primitive::Reduce) return mix(path, reduction_key(program, value));
  if (!is_view(instruction.primitive())) return mix(mix(~path, value), position);
  Hasher hasher;
  hash_operation(hasher, instruction.operation, {.shape = instruction.type.shape});
  return mix(path, hasher.finish().low);
}

bool reduces_across_transpose(const Program& program, ValueId reduce) {
  const Instruction& operand = program[program[reduce].operands[0]];
  const Dims& axes = program[reduce].operation.axes();
  const int last = operand.type.rank() - 1;
  return operand.primitive() == Primitive::Transpose && operand.operation.axes().back() != last &&
         axes.size() > 1 && axes.back() == last && operand.type.shape.back() >= kLongColumn &&
         operand.type.size() >= kLongColumn * kLongColumn;
}

}  // namespace frit::compiler
