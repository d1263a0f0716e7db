#pragma once

#include <span>

#include "loops/plan.h"
#include "schedule/kernel_pass.h"

namespace frit::schedule {

/// Replaces each kernel by the cheapest nests that the passes make of it, each once and in order.
void schedule_kernels(compiler::Plan& plan, const Target& target,
                      std::span<const NamedPass> passes);

}  // namespace frit::schedule
