#include <algorithm>

#include "lower/element_lowering.h"

namespace frit::compiler {

using namespace graph;
using loops::Id;
using loops::Ids;
using loops::Index;
using loops::Kind;
using loops::kNoId;
using Share = LaneLayout::Share;

namespace {

// Beyond this, positions computed from a counter could overflow.
constexpr std::int64_t kKnownCounterBound = std::int64_t{1} << 40;

Index carry_position(const LaneLayout& layout, std::size_t carry, const Index& lane,
                     std::int64_t k) {
  const auto [share, count, is_written] = layout.carries[carry];
  switch (share) {
    case Share::Trailing: return (lane * count) + k;
    case Share::Leading: return lane + (k * layout.lanes());
    case Share::Common: break;
  }
  return {.constant = k};
}

loops::Range counter_range(const loops::Range& lower, const loops::Range& upper) {
  const loops::Range range{lower.low, std::max(upper.high, lower.low + 1) - 1};
  return range.is_within(-kKnownCounterBound, kKnownCounterBound) ? range : loops::Range{};
}

// A simpler name for `value` in a lane where `mask` is false. Such a lane's false is `mask` itself.
Id when_masked(const loops::NestBuilder& builder, Id value, Id mask, int depth = 4) {
  const loops::Statement& statement = builder[value];
  if (statement.kind != Kind::Scalar || depth == 0) return value;
  const auto operand = [&](int i) {
    return when_masked(builder, statement.operands[i], mask, depth - 1);
  };
  if (statement.scalar == ScalarOp::Select && operand(0) == mask) return operand(2);
  if (statement.scalar == ScalarOp::And && (operand(0) == mask || operand(1) == mask)) return mask;
  if (statement.scalar == ScalarOp::Maximum && statement.dtype == DType::Int64 &&
      builder[operand(1)].range.high == kNoFault) {
    return operand(0);
  }
  return value;
}

}  // namespace

const LaneLayout& ElementLowering::layout_of(const Scope& scope, ValueId loop) const {
  const Instruction& source = scope.program[loop];
  const auto& [layout, obstacle] = context_.verdicts.at(loop_key(source.operation));
  if (!layout) throw CannotInline{culprit(scope, loop), "it holds a loop that is not lane-wise"};
  if (layout->writes_rows() && &scope != &top_) {
    throw CannotInline{culprit(scope, loop), "it holds a loop that fills an array"};
  }
  return *layout;
}

// The bounds, then each lane's elements of each initial carry. A masked loop's flag is the lane's.
Ids ElementLowering::loop_operands(Scope& scope, ValueId loop, const Index& lane) {
  const LaneLayout& layout = layout_of(scope, loop);
  const ValueIds& operands = scope.program[loop].operands;
  const bool skips_flag = flag_follows_mask(scope.program, loop, layout);
  Ids elements = {need(scope, operands[0], {}), need(scope, operands[1], {})};
  for (std::size_t carry = 0; carry < layout.carries.size(); ++carry) {
    if (layout.carries[carry].is_written) continue;
    for (std::int64_t k = 0; k < layout.carries[carry].count; ++k) {
      elements.push_back(carry == 0 && skips_flag
                             ? builder_.constant(DType::Bool, 1)
                             : need(scope, operands[kFirstCarryOperand + carry],
                                    carry_position(layout, carry, lane, k)));
    }
  }
  const Id mask = layout.mask ? need(scope, operands[kFirstCarryOperand + *layout.mask], lane) : 0;
  if (mask == kNoId || std::ranges::count(elements, kNoId) > 0) return {};
  if (layout.mask) {
    Id& flag = elements[kFirstCarryOperand];
    flag = builder_.scalar(ScalarOp::And, DType::Bool, {flag, mask});
  }
  return elements;
}

void ElementLowering::write_rows(Scope& body, const Index& lane) {
  const LaneLayout& layout = layout_of(top_, body.loop);
  for (const ValueId result : context_.schedule.results[body.loop]) {
    const std::size_t carry = top_.program[result].operation.position();
    if (!layout.carries[carry].is_written) continue;
    for (std::int64_t k = 0; k < layout.carries[carry].count; ++k) {
      scatter(body, body.program.outputs[carry], carry_position(layout, carry, lane, k), result);
    }
  }
}

const std::vector<Ids>* ElementLowering::run_loop(Scope& scope, ValueId loop, const Index& lane) {
  const Key key{loop, builder_.affine(lane)};
  if (const auto known = scope.results.find(key); known != scope.results.end())
    return &known->second;
  const Ids operands = loop_operands(scope, loop, lane);
  if (operands.empty()) return nullptr;
  const LaneLayout& layout = layout_of(scope, loop);
  const Operation& operation = scope.program[loop].operation;
  const Program& program = operation.body();
  const auto for_each_element = [&](const auto& visit) {
    for (std::size_t carry = 0; carry < layout.carries.size(); ++carry) {
      if (layout.carries[carry].is_written) continue;
      for (std::int64_t k = 0; k < layout.carries[carry].count; ++k) {
        visit(carry, carry_position(layout, carry, lane, k));
      }
    }
  };

  Scope body{.program = program, .outer = &scope, .loop = loop, .lanes = layout.lanes()};
  builder_.open_block();
  const loops::Range counted =
      counter_range(builder_[operands[0]].range, builder_[operands[1]].range);
  body.elements[{program.inputs[0], builder_.number(0)}] = builder_.variable(DType::Int64, counted);
  Ids variables;
  for_each_element([&](std::size_t carry, const Index& position) {
    const ValueId input = program.inputs[kFirstCarryInput + carry];
    variables.push_back(builder_.variable(program.type(input).dtype));
    if (carry != 0 || !layout.mask)
      body.elements[{input, builder_.affine(position)}] = variables.back();
  });

  Ids yields;
  const Id mask =
      layout.mask ? lower(body, program.inputs[kFirstCarryInput + *layout.mask], lane) : 0;
  for_each_element([&](std::size_t carry, const Index& position) {
    const bool is_lane_flag = carry == 0 && layout.mask;
    yields.push_back(is_lane_flag ? lower(body, program.outputs[*layout.mask], lane)
                                  : lower(body, program.outputs[carry], position));
    if (layout.mask && layout.carries[carry].share != Share::Common &&
        when_masked(builder_, yields.back(), mask) != variables[yields.size() - 1]) {
      throw CannotInline{culprit(scope, loop),
                         "its elements keep changing until the last one stops"};
    }
  });
  if (layout.writes_rows()) write_rows(body, lane);
  const Ids results = builder_.close_block(
      {.kind = Kind::Loop, .number = operation.stops_early() ? 1 : 0, .operands = operands},
      yields);

  std::vector<Ids>& carries = scope.results[key];
  carries.resize(layout.carries.size());
  const Id* next = results.begin();
  for_each_element([&](std::size_t carry, const Index&) { carries[carry].push_back(*next++); });
  return &carries;
}

Id ElementLowering::loop_result(const Request& request) {
  Scope& scope = *request.scope;
  const ValueId loop = scope.program[request.value].operands[0];
  const LaneLayout& layout = layout_of(scope, loop);
  const std::size_t carry = scope.program[request.value].operation.position();
  const auto [share, count, is_written] = layout.carries[carry];
  const Index position = builder_.index(request.position);
  Positions::Division lane_and_k{.remainder = position};
  if (share == Share::Trailing) lane_and_k = positions_.divide(position, count);
  if (share == Share::Leading) {
    const auto [k, lane] = positions_.divide(position, layout.lanes());
    lane_and_k = {lane, k};
  }
  const auto& [lane, k] = lane_and_k;
  if (is_written || !k.is_constant() || (share == Share::Common && layout.mask)) {
    throw CannotInline{culprit(scope, loop), "a result belongs to no one element"};
  }
  const std::vector<Ids>* carries = run_loop(scope, loop, lane);
  return carries == nullptr ? kNoId : (*carries)[carry][k.constant];
}

std::vector<std::pair<Id, Id>> ElementLowering::lane_results(ValueId result, const Index& lane) {
  const ValueId loop = top_.program[result].operands[0];
  const LaneLayout& layout = layout_of(top_, loop);
  const std::size_t carry = top_.program[result].operation.position();
  if (layout.carries[carry].share == Share::Common && layout.mask) {
    throw CannotInline{loop, "a result depends on when the last element stops"};
  }
  while (run_loop(top_, loop, lane) == nullptr) lower_requests();
  std::vector<std::pair<Id, Id>> elements;
  for (const Id value : (*run_loop(top_, loop, lane))[carry]) {
    elements.emplace_back(
        builder_.affine(carry_position(layout, carry, lane, std::ssize(elements))), value);
  }
  return elements;
}

}  // namespace frit::compiler
