#include "loops/step_builder.h"

namespace frit::compiler {

using loops::Id;
using loops::Kind;

Id StepBuilder::define(loops::Statement statement) {
  plan_.control.statements.push_back(std::move(statement));
  return static_cast<Id>(plan_.control.statements.size()) - 1;
}

Id StepBuilder::add(loops::Statement statement) {
  return steps_.emplace_back(define(std::move(statement)));
}

Id StepBuilder::number(std::int64_t value) {
  return add({.bits = to_bits(value), .range = {value, value}});
}

Id StepBuilder::load(BufferId buffer, DType dtype) {
  return add({.kind = Kind::Load, .dtype = dtype, .buffer = buffer, .operands = {number(0)}});
}

void StepBuilder::store(BufferId buffer, Id value) {
  add({.kind = Kind::Store,
       .dtype = plan_.control[value].dtype,
       .buffer = buffer,
       .operands = {number(0), value},
       .combines = {graph::Combine::Replace}});
}

Id StepBuilder::kernel(Kernel kernel) {
  plan_.kernels.push_back(std::move(kernel));
  return add({.kind = Kind::Kernel, .number = std::ssize(plan_.kernels) - 1});
}

void StepBuilder::call(LibraryCall call) {
  plan_.calls.push_back(std::move(call));
  add({.kind = Kind::Call, .number = std::ssize(plan_.calls) - 1});
}

void StepBuilder::swap_buffers(BufferId first, BufferId second) {
  add({.kind = Kind::Swap, .buffer = first, .other_buffer = second});
}

Id StepBuilder::variable(DType dtype, loops::Range range) {
  return define({.kind = Kind::Variable, .dtype = dtype, .range = range});
}

Id StepBuilder::enclose(loops::Statement owner, loops::Block body) {
  owner.body = static_cast<loops::BlockId>(plan_.control.blocks.size());
  plan_.control.blocks.push_back(std::move(body));
  return add(std::move(owner));
}

}  // namespace frit::compiler
