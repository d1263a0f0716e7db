#include "lower/batches/masks.h"

#include <algorithm>
#include <map>

#include "lower/views.h"

namespace frit::compiler {
namespace {

using namespace graph;

// What is known of a value when some inputs are filled with known elements.
struct Known {
  /// The earliest value with the same elements in row-major order.
  ValueId same = kNoValue;
  /// The element that fills it.
  std::optional<Bits> fill;
};

class PartialEvaluation {
 public:
  PartialEvaluation(const Program& body, const std::vector<std::optional<Bits>>& input_fills)
      : body_(body), input_fills_(input_fills) {
    for (ValueId value = 0; value < body.size(); ++value) known_.push_back(evaluate(value));
  }

  std::vector<bool> unchanged_carries() const {
    std::vector<bool> is_unchanged;
    for (const ValueId output : body_.outputs) {
      const Known& before = known_[body_.inputs[kFirstCarryInput + is_unchanged.size()]];
      is_unchanged.push_back(known_[output].same == before.same ||
                             (before.fill && known_[output].fill == before.fill));
    }
    return is_unchanged;
  }

 private:
  Known evaluate(ValueId value) {
    const auto& [operation, type, operands] = body_[value];
    const Primitive primitive = operation.primitive;
    if (primitive == Primitive::Input) return {value, input_fills_[operation.position()]};
    if (primitive == Primitive::Constant) return {value, operation.bits()};
    if (primitive == Primitive::Reshape) return known_[operands[0]];
    if (is_view(primitive) ||
        (primitive == Primitive::Reduce && operation.combine == Combine::Maximum)) {
      return {value, known_[operands[0]].fill};
    }
    if (primitive == Primitive::Loop) unchanged_[value] = unchanged_by_loop(value);
    const ValueId kept = kept_operand(value);
    return kept == kNoValue ? Known{value} : as_value(known_[kept], value);
  }

  // A scalar operand stands for a whole array only through its fill.
  Known as_value(Known operand, ValueId value) const {
    if (body_.type(operand.same).size() != body_.type(value).size()) operand.same = value;
    return operand;
  }

  ValueId kept_operand(ValueId value) const {
    const auto& [operation, type, operands] = body_[value];
    const auto is_negative = [&](ValueId index) {
      return from_bits<std::int64_t>(known_[index].fill.value_or(0)) < 0;
    };
    switch (operation.primitive) {
      case Primitive::Elementwise: return kept_by_elementwise(body_[value]);
      case Primitive::Scatter:
        return std::any_of(operands.begin() + 2, operands.end(), is_negative) ? operands[0]
                                                                              : kNoValue;
      case Primitive::UpdateSlice: return writes_back(body_[value]) ? operands[0] : kNoValue;
      case Primitive::Result: {
        const auto loop = unchanged_.find(operands[0]);
        if (loop == unchanged_.end() || !loop->second[operation.position()]) return kNoValue;
        return body_[operands[0]].operands[kFirstCarryOperand + operation.position()];
      }
      default: return kNoValue;
    }
  }

  ValueId kept_by_elementwise(const Instruction& instruction) const {
    const auto& [operation, type, operands] = instruction;
    const ScalarOp op = operation.scalar;
    if (op == ScalarOp::Select && known_[operands[0]].fill)
      return operands[*known_[operands[0]].fill != 0 ? 1 : 2];
    for (std::size_t i = 0; operands.size() == 2 && !is_float(type.dtype) && i < 2; ++i) {
      const std::optional<Bits>& fill = known_[operands[i]].fill;
      if (op == ScalarOp::And && fill == 0) return operands[i];
      if ((op == ScalarOp::Or && fill == 0) ||
          (op == ScalarOp::Maximum && fill == lowest(type.dtype))) {
        return operands[1 - i];
      }
    }
    return kNoValue;
  }

  bool writes_back(const Instruction& update) const {
    const Instruction& read = body_[known_[update.operands[1]].same];
    return read.primitive() == Primitive::Slice && read.type == body_.type(update.operands[1]) &&
           body_.type(read.operands[0]) == update.type &&
           known_[read.operands[0]].same == known_[update.operands[0]].same &&
           read.operation.window().starts() == update.operation.window().starts() &&
           read.operation.window().steps() == update.operation.window().steps();
  }

  std::vector<bool> unchanged_by_loop(ValueId loop) const {
    const auto& [operation, type, operands] = body_[loop];
    const std::size_t carries = operation.result_types().size();
    if (operation.stops_early() && known_[operands[kFirstCarryOperand]].fill == 0)
      return std::vector(carries, true);
    std::vector<std::optional<Bits>> fills(kFirstCarryInput + carries);
    for (const ValueId invariant : std::span(operands).subspan(kFirstCarryOperand + carries))
      fills.push_back(known_[invariant].fill);
    return PartialEvaluation(operation.body(), fills).unchanged_carries();
  }

  const Program& body_;
  const std::vector<std::optional<Bits>>& input_fills_;
  std::vector<Known> known_;
  std::map<ValueId, std::vector<bool>> unchanged_;
};

bool is_any_of(const Program& program, ValueId flag, ValueId mask) {
  const Instruction& reduce = program[flag];
  return reduce.primitive() == Primitive::Reduce && reduce.operation.combine == Combine::Maximum &&
         unreshaped(program, reduce.operands[0]) == unreshaped(program, mask);
}

}  // namespace

std::optional<LoopMask> find_mask(const Operation& loop) {
  const Program& body = loop.body();
  for (std::size_t carry = 1; loop.stops_early() && carry < body.outputs.size(); ++carry) {
    if (!is_any_of(body, body.outputs[0], body.outputs[carry])) continue;
    std::vector<std::optional<Bits>> fills(body.inputs.size());
    fills[kFirstCarryInput + carry] = 0;
    return {{carry, PartialEvaluation(body, fills).unchanged_carries()}};
  }
  return std::nullopt;
}

bool starts_with_mask(const Program& program, ValueId loop, std::size_t mask) {
  const ValueId* carries = program[loop].operands.begin() + kFirstCarryOperand;
  return is_any_of(program, carries[0], carries[mask]);
}

}  // namespace frit::compiler
