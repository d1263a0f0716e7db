#pragma once

#include "transforms/vmap/batch.h"

namespace frit::transforms {

/// One If for the whole batch. Where the members' conditions differ, it is taken if any is true,
/// and a mask keeps the others' carries as they are. `is_guarded` is as for `batch_loop`.
BatchedList batch_if(const Operation& branch, const Batch& batch, BatchedSpan operands,
                     bool is_guarded);

BatchedList batch_call(const Operation& call, const Batch& batch, BatchedSpan operands);

}  // namespace frit::transforms
