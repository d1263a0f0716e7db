#include "lower/fuse/lane_layout.h"

#include "lower/batches/masks.h"
#include "math/small_matrices.h"

namespace frit::compiler {
namespace {

using namespace graph;

bool is_constant(const Program& program, ValueId value, std::int64_t number) {
  return program[value].primitive() == Primitive::Constant &&
         program[value].operation.bits() == to_bits(number);
}

}  // namespace

Digest loop_key(const Operation& loop) {
  Hasher hasher;
  hasher.add(loop.body().digest);
  hasher.add(loop.stops_early() ? 1 : 0);
  return hasher.finish();
}

bool flag_follows_mask(const Program& program, ValueId loop, const LaneLayout& layout) {
  return layout.mask && starts_with_mask(program, loop, *layout.mask);
}

bool writes_every_row(const Program& program, ValueId loop, std::size_t carry) {
  const auto& [operation, type, operands] = program[loop];
  const Program& body = operation.body();
  const Instruction& write = body[body.outputs[carry]];
  const std::int64_t rows = write.type.shape[0];
  if (operation.stops_early() || !is_constant(program, operands[0], 0) ||
      !is_constant(program, operands[1], rows) || write.operands.size() != 3 ||
      write.operation.combine != Combine::Replace) {
    return false;
  }
  const ValueId counter = body.inputs[0];
  const Instruction& row = body[write.operands[2]];
  return write.operands[2] == counter ||
         (row.primitive() == Primitive::Elementwise && row.operation.scalar == ScalarOp::Subtract &&
          is_constant(body, row.operands[0], rows - 1) && row.operands[1] == counter);
}

bool is_inlined_routine(const Program& program, ValueId value) {
  const Instruction& call = program[value];
  return call.primitive() == Primitive::Library &&
         math::is_small_routine(call.operation, program.type(call.operands[0]));
}

Shape batch_shape(const Program& program, ValueId call) {
  if (!is_inlined_routine(program, call)) return {};
  const Shape& matrices = program.type(program[call].operands[0]).shape;
  return {matrices.begin(), matrices.end() - 2};
}

}  // namespace frit::compiler
