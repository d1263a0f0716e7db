#pragma once

#include <vector>

#include "loops/plan.h"
#include "passes/target.h"

namespace frit::cpu {

/// How a nest divides into independent units of work.
struct Division {
  /// The Map whose runs are shared out, if there is one.
  loops::Id map = loops::kNoId;
  /// Its runs in each unit.
  int width = 1;
  std::int64_t units = 1;
};

Division divide_into_units(const loops::Nest& nest);

/// The most tasks that would each still be worth their overhead.
std::int64_t worthwhile_shares(const compiler::Kernel& kernel, const compiler::Target& target);

/// The buffers of a nest, in the order of its task's table.
std::vector<loops::BufferId> buffers_of(const loops::Nest& nest);

}  // namespace frit::cpu
