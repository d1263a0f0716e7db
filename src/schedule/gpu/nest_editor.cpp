#include "schedule/gpu/nest_editor.h"

#include <algorithm>

#include "schedule/gpu/nest_shape.h"

namespace frit::gpu {

NestEditor::NestEditor(Nest& nest)
    : nest_(nest), statements_(nest.blocks[innermost_block(nest)].statements) {}

Id NestEditor::add(loops::Statement statement) {
  const auto id = static_cast<Id>(nest_.statements.size());
  nest_.statements.push_back(std::move(statement));
  statements_.push_back(id);
  return id;
}

Id NestEditor::number(std::int64_t value) {
  return add({.bits = to_bits(value), .range = {value, value}});
}

Id NestEditor::scalar(graph::ScalarOp op, DType dtype, const loops::Ids& operands) {
  return add({.kind = Kind::Scalar, .dtype = dtype, .scalar = op, .operands = operands});
}

Id NestEditor::load(loops::BufferId buffer, DType dtype, Id position) {
  return add({.kind = Kind::Load, .dtype = dtype, .buffer = buffer, .operands = {position}});
}

void NestEditor::store(loops::BufferId buffer, Id position, Id value, Id condition,
                       graph::Combine combine) {
  loops::Ids operands = {position, value};
  if (condition != loops::kNoId) operands.push_back(condition);
  add({.kind = Kind::Store,
       .dtype = nest_[value].dtype,
       .buffer = buffer,
       .operands = operands,
       .combines = {combine}});
}

Id NestEditor::run() {
  std::int64_t stride = runs_of(nest_);
  loops::Statement sum{.kind = Kind::Affine, .range = {0, stride - 1}};
  for (const Id map : maps_of(nest_)) {
    sum.operands.push_back(variable_of(nest_, map));
    stride /= nest_.extent(sum.operands.back());
    sum.coefficients.push_back(stride);
  }
  return add(std::move(sum));
}

void NestEditor::remove(Id id) { std::erase(statements_, id); }

}  // namespace frit::gpu
