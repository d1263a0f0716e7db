#pragma once

#include "transforms/autodiff/custom_call.h"

namespace frit::transforms {

/// Reverse mode through the transpose of a loop, which maps its bounds, its known operands and the
/// sums for its linear ones to new sums. `is_linear` marks those among the carries and invariants.
///
/// Reversing the loops that manage checkpoints would triple their depth at each order. But
/// u . transpose(L)(c) is c . L(u), so it is enough to reverse the loop L itself, run on u.
/// The rule is null if L cannot be run, as when it calls a `custom_vjp`.
BackwardRule rule_of_transposed_loop(const Operation& loop, const Mask& is_linear);

}  // namespace frit::transforms
