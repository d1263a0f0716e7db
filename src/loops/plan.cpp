#include "loops/plan.h"

#include <algorithm>

#include "loops/queries.h"
#include "loops/step_builder.h"

namespace frit::compiler {

using loops::Id;
using loops::Kind;

namespace {

void replace_in_block(Plan& plan, loops::BlockId block, std::vector<Kernel>& originals,
                      KernelReplacer replace) {
  StepBuilder steps(plan);
  for (const Id step : std::exchange(plan.control.blocks[block].statements, {})) {
    if (has_body(plan.kind(step)))
      replace_in_block(plan, plan.control[step].body, originals, replace);
    if (plan.kind(step) != Kind::Kernel) {
      steps.keep(step);
      continue;
    }
    std::vector<Kernel> parts = replace(step, std::move(originals[plan.control[step].number]));
    if (parts.empty()) continue;
    plan.control.statements[step].number = std::ssize(plan.kernels);
    plan.kernels.push_back(std::move(parts[0]));
    steps.keep(step);
    for (Kernel& part : std::span(parts).subspan(1)) steps.kernel(std::move(part));
  }
  plan.control.blocks[block].statements = steps.take();
}

}  // namespace

BufferId Plan::add_buffer(DType dtype, std::int64_t count) {
  buffers.push_back({.bytes = count * item_size(dtype), .dtype = dtype});
  return static_cast<BufferId>(buffers.size()) - 1;
}

void visit_own_uses(const Plan& plan, Id step, UseVisitor visit) {
  const auto visit_access = [&](const loops::Statement& access) {
    if (access.kind == Kind::Load || access.kind == Kind::Store)
      visit(access.buffer, access.kind == Kind::Store);
  };
  const loops::Statement& statement = plan.control[step];
  visit_access(statement);
  if (const Kernel* kernel = plan.kernel(step)) {
    const loops::Nest& nest = kernel->nest;
    visit_statements(nest, nest.blocks[0].statements, [&](Id id) { visit_access(nest[id]); });
  } else if (statement.kind == Kind::Call) {
    const LibraryCall& call = plan.calls[statement.number];
    for (const LibraryCall::Operand& operand : call.operands) visit(operand.buffer, false);
    for (const BufferId result : call.results) visit(result, true);
  } else if (statement.kind == Kind::Swap) {
    visit(statement.buffer, true);
    visit(statement.other_buffer, true);
  }
}

void visit_uses(const Plan& plan, Steps steps, UseVisitor visit) {
  visit_statements(plan.control, steps, [&](Id step) { visit_own_uses(plan, step, visit); });
}

std::vector<BufferId> private_buffers(const Plan& plan, Id map) {
  std::vector<BufferId> buffers;
  for (const Id step : plan.body(map)) {
    if (plan.kind(step) == Kind::Alloc) buffers.push_back(plan.control[step].buffer);
  }
  return buffers;
}

std::size_t count_pieces(const Plan& plan, Steps steps) {
  const auto is_further_piece = [&](Id step) {
    const Kernel* kernel = plan.kernel(step);
    return kernel != nullptr && kernel->nest.is_further_piece;
  };
  if (plan.kind(steps[0]) != Kind::Kernel) return 1;
  return std::ranges::find_if_not(steps.subspan(1), is_further_piece) - steps.begin();
}

void replace_kernels(Plan& plan, KernelReplacer replace) {
  std::vector<Kernel> originals = std::exchange(plan.kernels, {});
  replace_in_block(plan, 0, originals, replace);
}

}  // namespace frit::compiler
