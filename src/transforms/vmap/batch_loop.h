#pragma once

#include "transforms/vmap/batch.h"

namespace frit::transforms {

/// One loop for the whole batch. If members stop at different steps, it runs until the last one
/// has, and a mask keeps the others' carries as they are. If it `is_guarded`, the members that
/// are not active at the start also keep their large carries, wherever those are updated by index.
BatchedList batch_loop(const Operation& loop, const Batch& batch, BatchedSpan operands,
                       bool is_guarded);

}  // namespace frit::transforms
