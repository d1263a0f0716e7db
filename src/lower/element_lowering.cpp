#include "lower/element_lowering.h"

#include <algorithm>

#include "base/fail.h"
#include "base/shape_math.h"
#include "lower/views.h"

namespace frit::compiler {

using namespace graph;
using loops::Id;
using loops::Ids;
using loops::Index;
using loops::kNoId;

ElementLowering::ElementLowering(const LoweringContext& context, int group,
                                 ReduceDomains& reduce_domains)
    : context_(context), group_(group), reduce_domains_(reduce_domains), top_{context.program} {}

Id ElementLowering::element(ValueId value, const Index& position) {
  return lower(top_, value, position);
}

void ElementLowering::define(ValueId value, const Index& position, Id id) {
  top_.elements[{value, builder_.affine(position)}] = id;
}

ValueId ElementLowering::outermost(const Scope& scope, ValueId value) {
  for (const Scope* inner = &scope; inner->outer != nullptr; inner = inner->outer)
    value = inner->loop;
  return value;
}

Id ElementLowering::need(Scope& scope, ValueId value, const Index& position) {
  const Id at = builder_.affine(scope.program.type(value).size() == 1 ? Index{} : position);
  const auto known = scope.elements.find({value, at});
  if (known != scope.elements.end()) return known->second;
  requests_.push_back({&scope, value, at});
  return kNoId;
}

Id ElementLowering::lower(Scope& scope, ValueId value, const Index& position) {
  const std::size_t floor = requests_.size();
  need(scope, value, position);
  while (requests_.size() > floor) {
    const std::size_t top = requests_.size() - 1;
    const Request request = requests_[top];
    auto& elements = request.scope->elements;
    if (!elements.contains({request.value, request.position})) {
      const Id id = attempt(request);
      if (id == kNoId) {
        std::reverse(requests_.begin() + static_cast<std::ptrdiff_t>(top) + 1, requests_.end());
        continue;
      }
      elements[{request.value, request.position}] = id;
    }
    requests_.resize(top);
    // Gathers of gathers can outgrow the estimate by which the layout was chosen.
    if (request.scope != &top_ && std::ssize(elements) > 2 * kMaxLoopElements) {
      throw CannotInline{outermost(*request.scope, request.value), "its body is too large"};
    }
  }
  return need(scope, value, position);
}

void ElementLowering::lower_requests() {
  for (const Request& request : std::exchange(requests_, {})) {
    lower(*request.scope, request.value, builder_.index(request.position));
  }
}

Id ElementLowering::attempt(const Request& request) {
  Scope& scope = *request.scope;
  const ValueId value = request.value;
  const auto& [operation, type, operands] = scope.program[value];
  if (operation.primitive == Primitive::Constant)
    return builder_.constant(type.dtype, operation.bits());
  if (&scope == &top_) {
    const int group = context_.fusion.group_of[value];
    if (operation.primitive == Primitive::Input || (group != kNoGroup && group != group_)) {
      const auto range = context_.ranges.find(value);
      return builder_.load(value, type.dtype, request.position,
                           range == context_.ranges.end() ? loops::Range{} : range->second);
    }
  }
  const Index position = builder_.index(request.position);
  switch (operation.primitive) {
    case Primitive::Input: return body_input(request);
    case Primitive::Iota: return request.position;
    case Primitive::Elementwise: return elementwise(request);
    case Primitive::Reshape: return need(scope, operands[0], position);
    case Primitive::Broadcast:
    case Primitive::Transpose:
    case Primitive::Slice: {
      const auto [source, offset, strides] = view_in_operand(scope.program, value);
      return need(scope, source,
                  positions_.through_strides(position, type.shape, strides) + offset);
    }
    case Primitive::Concatenate: return concatenate(request);
    case Primitive::UpdateSlice: return update_slice(request);
    case Primitive::Gather: return gather(request);
    case Primitive::Reduce: return reduce(request);
    case Primitive::Result:
      return scope.program[operands[0]].primitive() == Primitive::Loop ? loop_result(request)
                                                                       : routine_result(request);
    case Primitive::Scatter:
      throw CannotInline{outermost(scope, value), "its body updates an array at computed indices"};
    case Primitive::Constant:
    case Primitive::Check:
    case Primitive::Loop:
    case Primitive::If:
    case Primitive::Call:
    case Primitive::Library: break;
  }
  internal_error("lowering met a primitive that has no elements");
}

// The counter and this lane's part of the carries are defined in advance.
Id ElementLowering::body_input(const Request& request) {
  const Scope& body = *request.scope;
  const std::size_t input = body.program[request.value].operation.position();
  if (input < kFirstCarryInput + body.program.outputs.size()) {
    throw CannotInline{outermost(body, request.value),
                       "an element of its state depends on other elements"};
  }
  const ValueId invariant = body.outer->program[body.loop].operands[input + 1];
  return need(*body.outer, invariant, builder_.index(request.position));
}

Id ElementLowering::elementwise(const Request& request) {
  const auto& [operation, type, operands] = request.scope->program[request.value];
  const Index position = builder_.index(request.position);
  Ids elements;
  for (const ValueId operand : operands)
    elements.push_back(need(*request.scope, operand, position));
  if (std::ranges::count(elements, kNoId) > 0) return kNoId;
  return builder_.scalar(operation.scalar, type.dtype, elements);
}

Id ElementLowering::concatenate(const Request& request) {
  Scope& scope = *request.scope;
  const auto& [operation, type, parts] = scope.program[request.value];
  const auto row_length = [&](const Type& of) {
    return element_count(drop_leading(of.shape, operation.axis()));
  };
  Dims& starts = context_.part_starts[&scope.program[request.value]];
  for (std::size_t i = starts.size(); i < parts.size(); ++i)
    starts.push_back(i == 0 ? 0 : starts.back() + row_length(scope.program.type(parts[i - 1])));
  const std::int64_t end = row_length(type);
  const auto [row, within] = positions_.divide(builder_.index(request.position), end);
  const std::size_t part =
      positions_.locate(within, std::span(starts).subspan(1), outermost(scope, request.value));
  return need(scope, parts[part],
              (row * row_length(scope.program.type(parts[part]))) + within + -starts[part]);
}

Id ElementLowering::update_slice(const Request& request) {
  Scope& scope = *request.scope;
  const auto& [operation, type, operands] = scope.program[request.value];
  const Shape& window = scope.program.type(operands[1]).shape;
  const ValueId blamed = outermost(scope, request.value);
  const Index position = builder_.index(request.position);
  const std::vector<Index> coordinates = positions_.coordinates(position, type.shape);
  Index in_update;
  for (std::size_t axis = 0; axis < window.size(); ++axis) {
    Index within = coordinates[axis] + -operation.start(axis);
    if (const std::int64_t step = operation.step(axis); step != 1) {
      if (!within.is_constant()) throw CannotInline{blamed, "its body updates a strided slice"};
      within.constant = within.constant % step == 0 ? within.constant / step : -1;
    }
    const std::array<std::int64_t, 2> edges = {0, window[axis]};
    if (positions_.locate(within, edges, blamed) != 1) return need(scope, operands[0], position);
    in_update = (in_update * window[axis]) + within;
  }
  return need(scope, operands[1], in_update);
}

Id ElementLowering::gather(const Request& request) {
  Scope& scope = *request.scope;
  const ValueIds& operands = scope.program[request.value].operands;
  const Shape& shape = scope.program.type(operands[0]).shape;
  const std::size_t count = operands.size() - 1;
  const auto [pick, within] = positions_.divide(builder_.index(request.position),
                                                element_count(drop_leading(shape, count)));
  Ids indices;
  for (std::size_t axis = 0; axis < count; ++axis)
    indices.push_back(need(scope, operands[axis + 1], pick));
  if (std::ranges::count(indices, kNoId) > 0) return kNoId;

  const Dims strides = row_major_strides(shape);
  Index source = within;
  for (std::size_t axis = 0; axis < count; ++axis) {
    const Id not_below =
        builder_.scalar(ScalarOp::Maximum, DType::Int64, {indices[axis], builder_.number(0)});
    const Id clamped = builder_.scalar(ScalarOp::Minimum, DType::Int64,
                                       {not_below, builder_.number(shape[axis] - 1)});
    source = source + (builder_.index(clamped) * strides[axis]);
  }
  return need(scope, operands[0], source);
}

void ElementLowering::scatter(ValueId value, const Index& position) {
  scatter(top_, value, position, value);
}

void ElementLowering::scatter(Scope& scope, ValueId value, const Index& position,
                              loops::BufferId buffer) {
  const auto& [operation, type, operands] = scope.program[value];
  const std::size_t count = operands.size() - 2;
  const auto [pick, within] =
      positions_.divide(position, element_count(drop_leading(type.shape, count)));
  const auto logical = [&](ScalarOp op, Id left, Id right) {
    return builder_.scalar(op, DType::Bool, {left, right});
  };
  const Dims strides = row_major_strides(type.shape);
  Id is_inside = builder_.constant(DType::Bool, 1);
  Id target = builder_.affine(within);
  for (std::size_t axis = 0; axis < count; ++axis) {
    const Id index = lower(scope, operands[axis + 2], pick);
    const Id fits = logical(ScalarOp::And, logical(ScalarOp::LessEqual, builder_.number(0), index),
                            logical(ScalarOp::Less, index, builder_.number(type.shape[axis])));
    is_inside = logical(ScalarOp::And, is_inside, fits);
    // An index that is out of range may wrap here, but then nothing is stored.
    const Id offset =
        builder_.scalar(ScalarOp::Multiply, DType::Int64, {index, builder_.number(strides[axis])});
    target = builder_.scalar(ScalarOp::Add, DType::Int64, {offset, target});
  }
  builder_.store(buffer, target, lower(scope, operands[1], position), operation.combine, is_inside);
}

}  // namespace frit::compiler
