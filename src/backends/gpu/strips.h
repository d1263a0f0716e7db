#pragma once

#include "backends/gpu/settings.h"
#include "loops/plan.h"

/// A running kernel cannot be stopped, so long work is queued in parts, and the host polls between.
namespace frit::gpu {

/// Puts each loop that would keep one kernel running for long into a loop of the host's, each step
/// of which does a strip of it. This needs constant bounds, and the forms of the plan's loops.
void cut_into_strips(compiler::Plan& plan, const Settings& settings);

/// How many steps of a host's loop take no longer than a strip.
std::int64_t steps_in_batch(const compiler::RepeatStep& loop, const Settings& settings);

}  // namespace frit::gpu
