#pragma once

#include <cstdint>

#include "base/function_ref.h"

namespace frit::reference {

/// Runs `task(begin, end)` on ranges that cover [0, count), each unit of which is worth `work`
/// elements. Large work is shared among the threads, and a task that gets only a part must not
/// throw.
void in_pieces(std::int64_t count, std::int64_t work,
               FunctionRef<void(std::int64_t, std::int64_t)> task);

}  // namespace frit::reference
