#pragma once

#include <vector>

#include "loops/plan.h"

namespace frit::compiler {

/// The buffers of a loop whose steps run as tasks.
struct TaskBuffers {
  /// Those that the tasks only read, or of which each fills a row.
  std::vector<BufferId> shared;
  /// Those of which each running task needs a copy. They hold nothing before or after it.
  std::vector<BufferId> own;
};

TaskBuffers task_buffers(const RepeatStep& step);

/// Every loop that has `tasks`.
std::vector<const RepeatStep*> task_loops(const Plan& plan);

}  // namespace frit::compiler
