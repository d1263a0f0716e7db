#include "lower/fuse/lane_layout.h"

#include <algorithm>

#include "lower/views.h"
#include "math/small_matrices.h"

namespace frit::compiler {
namespace {

using namespace graph;
using Share = LaneLayout::Share;

bool is_any_of(const Program& program, ValueId flag, ValueId mask) {
  const Instruction& reduce = program[flag];
  return reduce.primitive() == Primitive::Reduce && reduce.operation.combine == Combine::Maximum &&
         unreshaped(program, reduce.operands[0]) == unreshaped(program, mask);
}

std::optional<std::size_t> find_mask(const Operation& loop) {
  const Program& body = loop.body();
  for (std::size_t carry = 1; loop.stops_early() && carry < body.outputs.size(); ++carry) {
    const ValueId mask = body.outputs[carry];
    if (body.type(mask).size() > 1 && is_any_of(body, body.outputs[0], mask)) return carry;
  }
  return std::nullopt;
}

std::optional<LaneLayout::Carry> share_of(const Shape& carry, const Shape& lanes, Share preferred) {
  const std::int64_t size = element_count(carry);
  const std::int64_t count = size / element_count(lanes);
  if (!lanes.empty() && carry.size() >= lanes.size() && count <= kUnrolledSize) {
    const bool can_trail = std::equal(lanes.begin(), lanes.end(), carry.begin());
    const bool can_lead = std::equal(lanes.begin(), lanes.end(), carry.end() - lanes.size());
    if (can_trail && can_lead) return {{preferred, count}};
    if (can_trail || can_lead) return {{can_trail ? Share::Trailing : Share::Leading, count}};
  }
  if (!lanes.empty() && size == element_count(lanes)) return {{Share::Trailing, 1}};
  if (size <= kUnrolledSize) return {{Share::Common, size}};
  return std::nullopt;
}

// For each carry, the Scatter of one row that is the body's only use of it, or null.
std::vector<const Instruction*> find_row_writes(const Program& body) {
  std::vector<int> uses(body.size());
  for (const Instruction& instruction : body.instructions) {
    for (const ValueId operand : instruction.operands) ++uses[operand];
  }
  for (const ValueId output : body.outputs) ++uses[output];
  std::vector<const Instruction*> writes;
  for (const ValueId output : body.outputs) {
    const Instruction& last = body[output];
    const ValueId input = body.inputs[kFirstCarryInput + writes.size()];
    const bool writes_row = last.primitive() == Primitive::Scatter && last.operands[0] == input &&
                            body.type(last.operands[2]).size() == 1;
    writes.push_back(writes_row && uses[input] == 1 && uses[output] == 1 ? &last : nullptr);
  }
  return writes;
}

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

std::vector<LaneLayout> candidate_layouts(const Operation& loop) {
  const std::vector<const Instruction*> row_writes = find_row_writes(loop.body());
  std::vector<Type> types = loop.result_types();
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (row_writes[i] != nullptr) types[i] = loop.body().type(row_writes[i]->operands[1]);
  }
  const std::optional<std::size_t> mask = find_mask(loop);
  std::vector<LaneLayout> layouts;
  const auto propose = [&](const Shape& lanes, Share preferred) {
    LaneLayout layout{.shape = lanes};
    if (mask && !lanes.empty()) {
      if (types[*mask].size() != layout.lanes()) return;
      layout.mask = mask;
    }
    for (const Type& type : types) {
      auto carry = share_of(squeezed(type.shape), lanes, preferred);
      if (!carry) return;
      if (const Instruction* write = row_writes[layout.carries.size()]) {
        const bool is_repeated = carry->share == Share::Common && !lanes.empty();
        if (layout.mask || (is_repeated && write->operation.combine != Combine::Replace)) return;
        carry->is_written = true;
      }
      layout.carries.push_back(*carry);
    }
    layouts.push_back(std::move(layout));
  };
  const Shape largest = squeezed(std::ranges::max_element(types, {}, &Type::size)->shape);
  for (std::size_t kept = largest.size(); kept > 0; --kept) {
    propose({largest.begin(), largest.begin() + kept}, Share::Trailing);
    if (kept < largest.size()) propose({largest.end() - kept, largest.end()}, Share::Leading);
  }
  propose({}, Share::Common);
  return layouts;
}

bool flag_follows_mask(const Program& program, ValueId loop, const LaneLayout& layout) {
  const ValueId* carries = program[loop].operands.begin() + kFirstCarryOperand;
  return layout.mask && is_any_of(program, carries[0], carries[*layout.mask]);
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
  const Shape& matrices = program.type(program[call].operands[0]).shape;
  return {matrices.begin(), matrices.end() - 2};
}

}  // namespace frit::compiler
