#include <algorithm>

#include "base/shape_math.h"
#include "loops/queries.h"
#include "lower/element_lowering.h"

namespace frit::compiler {

using namespace graph;
using loops::Id;
using loops::Ids;
using loops::Index;
using loops::Kind;
using loops::kNoId;

namespace {

// A carry's positions as axes, each of which counts either lanes or the elements of one lane.
struct CarryAxes {
  Shape shape;
  Dims lane_strides;
  Dims element_strides;

  CarryAxes(const LaneLayout& layout, std::size_t carry) {
    const Dims& strides = layout.carries[carry].strides;
    const Dims among_lanes = row_major_strides(layout.shape);
    Dims order = other_axes(static_cast<int>(strides.size()), {});
    std::ranges::sort(order, {}, [&](std::int64_t axis) { return strides[axis]; });
    std::int64_t elements = 1;
    for (const std::int64_t axis : order) {
      if (strides[axis] == 0) continue;
      const std::int64_t between = strides[axis] / element_count(shape);
      add_outer(between, 0, std::exchange(elements, elements * between));
      add_outer(layout.shape[axis], among_lanes[axis], 0);
    }
    add_outer(layout.carries[carry].count / elements, 0, elements);
  }

  void add_outer(std::int64_t length, std::int64_t lane_stride, std::int64_t element_stride) {
    shape.insert(shape.begin(), length);
    lane_strides.insert(lane_strides.begin(), lane_stride);
    element_strides.insert(element_strides.begin(), element_stride);
  }
};

}  // namespace

const LaneLayout& ElementLowering::layout_of(const Scope& scope, ValueId loop) const {
  if (&scope != &top_) return scope.layout->loops.at(loop);
  return *context_.verdicts.at(loop_key(scope.program[loop].operation)).layout;
}

Index ElementLowering::carry_position(const LaneLayout& layout, std::size_t carry,
                                      const Index& lane, std::int64_t element) {
  const CarryAxes axes(layout, carry);
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < axes.shape.size(); ++axis) {
    offset *= axes.shape[axis];
    if (const std::int64_t stride = axes.element_strides[axis]; stride > 0)
      offset += element / stride % axes.shape[axis];
  }
  return positions_.through_strides(lane, layout.shape, layout.carries[carry].strides) + offset;
}

Id ElementLowering::any_in_lane(Scope& scope, ValueId mask, const LaneLayout& layout,
                                const Index& lane) {
  Id any = builder_.constant(DType::Bool, 0);
  for (std::int64_t k = 0; k < layout.carries[*layout.mask].count; ++k) {
    const Id each = lower(scope, mask, carry_position(layout, *layout.mask, lane, k));
    any = builder_.scalar(ScalarOp::Or, DType::Bool, {any, each});
  }
  return any;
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
  if (std::ranges::count(elements, kNoId) > 0) return {};
  if (layout.mask) {
    const Id any = any_in_lane(scope, operands[kFirstCarryOperand + *layout.mask], layout, lane);
    Id& flag = elements[kFirstCarryOperand];
    flag = builder_.scalar(ScalarOp::And, DType::Bool, {flag, any});
  }
  return elements;
}

void ElementLowering::write_rows(Scope& body) {
  const LaneLayout& layout = *body.layout;
  for (const ValueId result : context_.fusion.results[body.loop]) {
    const std::size_t carry = top_.program[result].operation.position();
    if (!layout.carries[carry].is_written) continue;
    for (std::int64_t k = 0; k < layout.carries[carry].count; ++k) {
      scatter(body, body.program.outputs[carry], carry_position(layout, carry, body.lane, k),
              result);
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

  Scope body{.program = program, .outer = &scope, .loop = loop, .layout = &layout, .lane = lane};
  builder_.open_block();
  const loops::Range counted =
      loops::counter_range(builder_[operands[0]].range, builder_[operands[1]].range);
  body.elements[{program.inputs[0], builder_.number(0)}] = builder_.variable(DType::Int64, counted);
  for_each_element([&](std::size_t carry, const Index& position) {
    const ValueId input = program.inputs[kFirstCarryInput + carry];
    const Id variable = builder_.variable(program.type(input).dtype);
    if (carry != 0 || !layout.mask) body.elements[{input, builder_.affine(position)}] = variable;
  });

  Ids yields;
  for_each_element([&](std::size_t carry, const Index& position) {
    yields.push_back(carry == 0 && layout.mask
                         ? any_in_lane(body, program.outputs[*layout.mask], layout, lane)
                         : lower(body, program.outputs[carry], position));
  });
  if (layout.writes_rows()) write_rows(body);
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
  const CarryAxes axes(layout, carry);
  const Index position = builder_.index(request.position);
  const Index k = positions_.through_strides(position, axes.shape, axes.element_strides);
  const Index lane = &scope != &top_
                         ? scope.lane
                         : positions_.through_strides(position, axes.shape, axes.lane_strides);
  const bool is_own =
      k.is_constant() &&
      (&scope == &top_ ||
       builder_.affine(carry_position(layout, carry, lane, k.constant)) == request.position);
  if (!is_own || layout.carries[carry].is_written || (carry == 0 && layout.mask))
    throw CannotInline{outermost(scope, loop), "a result belongs to no one element"};
  const std::vector<Ids>* carries = run_loop(scope, loop, lane);
  return carries == nullptr ? kNoId : (*carries)[carry][k.constant];
}

std::vector<std::pair<Id, Id>> ElementLowering::lane_results(ValueId result, const Index& lane) {
  const ValueId loop = top_.program[result].operands[0];
  const LaneLayout& layout = layout_of(top_, loop);
  const std::size_t carry = top_.program[result].operation.position();
  if (layout.carries[carry].is_common() && layout.mask) {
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
