#pragma once

#include <optional>
#include <vector>

#include "lower/members/axis_classes.h"

namespace frit::compiler {

/// The members of a batch inside a loop, and how many of them one task takes.
struct Members {
  const AxisClasses& axes;
  /// The classes of the batch's axes. None is mixed.
  std::vector<int> classes;
  std::int64_t per_task = 1;

  /// The axes of a value that run over the members.
  Dims axes_of(AxisClasses::Scope scope, const graph::Program& program, graph::ValueId value) const;
};

struct NarrowLoop {
  /// Its last invariant is new: the number of the task's first member.
  graph::Operation operation;
  /// Which results are maxima over the task's own members. The whole is the greatest of them.
  std::vector<bool> is_partial;
};

/// The loop for one task's members, unless the members depend on each other after all.
std::optional<NarrowLoop> narrow_loop(const graph::Operation& loop, const Members& members);

}  // namespace frit::compiler
