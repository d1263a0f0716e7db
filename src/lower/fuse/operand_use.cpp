#include "lower/fuse/operand_use.h"

#include <algorithm>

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

}  // namespace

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
