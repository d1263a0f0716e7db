#include "lower/members/axis_classes.h"

#include <algorithm>

namespace frit::compiler {
namespace {

using namespace graph;

// For each axis of `to`, the axis of `from` that a reshape leaves whole in its place, or -1.
Dims kept_axes(const Shape& from, const Shape& to) {
  std::map<std::int64_t, std::size_t> by_elements_before;
  std::int64_t before = 1;
  for (std::size_t axis = 0; axis < from.size(); before *= from[axis++])
    by_elements_before[before] = axis;
  Dims kept;
  before = 1;
  for (const std::int64_t length : to) {
    const auto found = by_elements_before.find(before);
    const bool is_kept = found != by_elements_before.end() && from[found->second] == length;
    kept.push_back(is_kept ? static_cast<std::int64_t>(found->second) : -1);
    before *= length;
  }
  return kept;
}

ValueId unviewed(const Program& program, ValueId value) {
  while (is_view(program[value].primitive())) value = program[value].operands[0];
  return value;
}

}  // namespace

AxisClasses::AxisClasses(const Operation& loop) { add_body(loop.body()); }

int AxisClasses::class_of(Scope scope, ValueId value, int axis) const {
  return root(first(scope, value) + axis);
}

int AxisClasses::root(int axis) const {
  while (parents_[axis] != axis) axis = parents_[axis] = parents_[parents_[axis]];
  return axis;
}

void AxisClasses::unite(int left, int right, int count) {
  for (int i = 0; i < count; ++i) {
    const int kept = root(left + i);
    const int joined = root(right + i);
    parents_[joined] = kept;
    if (is_mixed_[joined]) is_mixed_[kept] = true;
  }
}

void AxisClasses::mix(int axis, int count) {
  for (int i = 0; i < count; ++i) is_mixed_[root(axis + i)] = true;
}

AxisClasses::Scope AxisClasses::add_body(const Program& body) {
  const Scope scope = scopes_.size();
  scopes_.emplace_back();
  for (ValueId value = 0; value < body.size(); ++value) {
    scopes_[scope].first.push_back(static_cast<int>(parents_.size()));
    for (const std::int64_t length : body.type(value).shape) {
      parents_.push_back(static_cast<int>(parents_.size()));
      is_mixed_.push_back(length < 2);
    }
    relate(scope, body, value);
  }
  for (std::size_t carry = 0; carry < body.outputs.size(); ++carry) {
    const ValueId output = body.outputs[carry];
    unite(first(scope, body.inputs[kFirstCarryInput + carry]), first(scope, output),
          body.type(output).rank());
  }
  return scope;
}

void AxisClasses::relate(Scope scope, const Program& program, ValueId value) {
  const auto& [operation, type, operands] = program[value];
  const int own = first(scope, value);
  switch (operation.primitive) {
    case Primitive::Input:
    case Primitive::Constant:
    case Primitive::Iota: return;
    case Primitive::Elementwise:
    case Primitive::Concatenate:
      for (const ValueId operand : operands)
        unite(own, first(scope, operand), program.type(operand).rank());
      if (operation.primitive == Primitive::Concatenate) mix(own + operation.axis());
      return;
    case Primitive::Check: return mix(own, type.rank());
    case Primitive::Broadcast:
    case Primitive::Reshape:
    case Primitive::Transpose: return relate_view(scope, program, value);
    case Primitive::Slice:
    case Primitive::UpdateSlice: return relate_window(scope, program, value);
    case Primitive::Gather:
    case Primitive::Scatter: return relate_indexing(scope, program, value);
    case Primitive::Reduce: {
      const bool joins_later =
          operation.combine == Combine::Maximum && !is_float(type.dtype) && type.rank() == 0;
      for (int axis = 0, kept = 0; axis < program.type(operands[0]).rank(); ++axis) {
        if (std::ranges::count(operation.axes(), axis) == 0) {
          unite(own + kept++, first(scope, operands[0]) + axis);
        } else if (!joins_later) {
          mix(first(scope, operands[0]) + axis);
        }
      }
      return;
    }
    case Primitive::If:
    case Primitive::Call: internal_error("branches and calls must be gone before lowering");
    case Primitive::Loop: {
      const Scope body = add_body(operation.body());
      scopes_[scope].bodies[value] = body;
      for (std::size_t i = kFirstCarryOperand; i < operands.size(); ++i) {
        const ValueId input = operation.body().inputs[i - kFirstCarryOperand + kFirstCarryInput];
        unite(first(scope, operands[i]), first(body, input), program.type(operands[i]).rank());
      }
      return;
    }
    case Primitive::Library:
      for (const ValueId operand : operands) {
        const int batch_rank = std::max(program.type(operand).rank() - 2, 0);
        unite(first(scope, operands[0]), first(scope, operand), batch_rank);
        mix(first(scope, operand) + batch_rank, program.type(operand).rank() - batch_rank);
      }
      return;
    case Primitive::Result: return relate_result(scope, program, value);
  }
}

void AxisClasses::relate_view(Scope scope, const Program& program, ValueId value) {
  const auto& [operation, type, operands] = program[value];
  const Shape& from = program.type(operands[0]).shape;
  const int own = first(scope, value);
  const int source = first(scope, operands[0]);
  const auto source_rank = static_cast<int>(from.size());
  if (operation.primitive == Primitive::Broadcast) {
    const int added = type.rank() - source_rank;
    for (int axis = 0; axis < source_rank; ++axis) {
      if (from[axis] == type.shape[added + axis]) unite(own + added + axis, source + axis);
    }
    return;
  }
  const Dims kept =
      operation.primitive == Primitive::Transpose ? operation.axes() : kept_axes(from, type.shape);
  for (int axis = 0; axis < type.rank(); ++axis) {
    if (kept[axis] < 0) {
      mix(own + axis);
    } else {
      unite(own + axis, source + static_cast<int>(kept[axis]));
    }
  }
  for (int axis = 0; axis < source_rank; ++axis) {
    if (std::ranges::count(kept, axis) == 0) mix(source + axis);
  }
}

void AxisClasses::relate_window(Scope scope, const Program& program, ValueId value) {
  const auto& [operation, type, operands] = program[value];
  const bool updates = operation.primitive == Primitive::UpdateSlice;
  const ValueId window = updates ? operands[1] : value;
  const int whole = first(scope, operands[0]);
  if (updates) unite(first(scope, value), whole, type.rank());
  for (int axis = 0; axis < type.rank(); ++axis) {
    if (operation.step(axis) == 1 &&
        program.type(window).shape[axis] == program.type(operands[0]).shape[axis]) {
      unite(first(scope, window) + axis, whole + axis);
    } else {
      mix(first(scope, window) + axis);
      mix(whole + axis);
    }
  }
}

// An index that is a view of an Iota picks each position for itself.
void AxisClasses::relate_indexing(Scope scope, const Program& program, ValueId value) {
  const auto& [operation, type, operands] = program[value];
  const bool writes = operation.primitive == Primitive::Scatter;
  const auto indices = std::span<const ValueId>(operands).subspan(writes ? 2 : 1);
  const Shape& shape = program.type(operands[0]).shape;
  const int array = first(scope, operands[0]);
  const int picked = first(scope, writes ? operands[1] : value);
  const auto count = static_cast<int>(indices.size());
  const int index_rank = program.type(indices[0]).rank();
  if (writes) unite(first(scope, value), array, type.rank());
  unite(picked + index_rank, array + count, static_cast<int>(shape.size()) - count);
  for (int axis = 0; axis < count; ++axis) {
    unite(picked, first(scope, indices[axis]), index_rank);
    const ValueId source = unviewed(program, indices[axis]);
    if (program[source].primitive() == Primitive::Iota &&
        program.type(source).size() == shape[axis]) {
      unite(array + axis, first(scope, source));
    } else {
      mix(array + axis);
    }
  }
}

void AxisClasses::relate_result(Scope scope, const Program& program, ValueId value) {
  const auto& [operation, type, operands] = program[value];
  const Instruction& source = program[operands[0]];
  const int own = first(scope, value);
  if (source.primitive() == Primitive::Loop) {
    const ValueId output = source.operation.body().outputs[operation.position()];
    unite(own, first(body_of(scope, operands[0]), output), type.rank());
    return;
  }
  const int batch_rank = std::max(program.type(source.operands[0]).rank() - 2, 0);
  unite(own, first(scope, source.operands[0]), batch_rank);
  mix(own + batch_rank, type.rank() - batch_rank);
}

}  // namespace frit::compiler
