#pragma once

#include "loops/plan.h"
#include "passes/target.h"

namespace frit::gpu {

/// A running kernel cannot be stopped, so a launch that may take long runs in strips: it pauses
/// after `strip_work`, and the host polls and launches it again.
///
/// Such a Launch gets a `poll_interval` of 1. The Loops and the outermost Maps at which it can
/// pause get the number of their steps that fill a strip, not counting the inner ones that have an
/// interval of their own. So does every loop of the host's.
void poll_between_strips(compiler::Plan& plan, const compiler::GpuLimits& limits);

/// Whether any of a kernel's statements has an interval.
bool has_pauses(const loops::Nest& nest);

}  // namespace frit::gpu
