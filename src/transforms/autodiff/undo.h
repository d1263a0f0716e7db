#pragma once

#include "transforms/autodiff/residuals.h"

/// A backward step may need a whole array as it was at that step, because a loop in it reads the
/// array at positions that only the run decides. Where a step writes few elements, it is cheaper to
/// keep what they replaced and to put that back than to keep the array.
namespace frit::transforms {

/// The step with those arrays undone that its backward part needs whole. A loop around it may need
/// any of them, so if `is_in_loop`, all are. The arrays that cannot be undone stay as they are.
/// `step` must have all the results of its bodies, and the result has only those that it needs.
TransposedStep with_undo(TransposedStep step, bool is_in_loop);

}  // namespace frit::transforms
