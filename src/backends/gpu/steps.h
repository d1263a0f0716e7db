#pragma once

#include <span>

#include "base/function_ref.h"
#include "loops/plan.h"

namespace frit::gpu {

using UseVisitor = FunctionRef<void(compiler::BufferId, bool is_written)>;

inline bool has_tasks(const compiler::Step& step) {
  const auto* loop = std::get_if<compiler::RepeatStep>(&step);
  return loop != nullptr && loop->tasks;
}

/// How many steps at the front are pieces of one nest, which are independent. It is at least 1.
std::size_t count_pieces(std::span<const compiler::Step> steps);

/// Visits the step, and then the steps in its body, at any depth.
void visit_steps(const compiler::Step& step, FunctionRef<void(const compiler::Step&)> visit);

/// Visits each place where the step names a buffer, leaving out a loop's body.
void visit_own_uses(const compiler::Step& step, UseVisitor visit);
/// The same with the bodies.
void visit_uses(std::span<const compiler::Step> steps, UseVisitor visit);

}  // namespace frit::gpu
