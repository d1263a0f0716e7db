#pragma once

#include "loops/plan.h"
#include "passes/target.h"

namespace frit::gpu {

/// A running kernel cannot be stopped, so long work is queued in parts, and the host polls between.
///
/// This puts each loop that would keep one kernel running for long into a loop of the host's, each
/// step of which does a strip of it. That needs constant bounds. Every loop of the host's gets as
/// its `poll_interval` the number of steps that take no longer than a strip.
void poll_between_strips(compiler::Plan& plan, const compiler::GpuLimits& limits);

}  // namespace frit::gpu
