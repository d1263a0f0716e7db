#pragma once

#include "schedule/kernel_pass.h"

namespace frit::schedule {

/// Cuts the last axis into strips, and interchanges them with an axis whose steps come back to the
/// same lines of memory. Those then stay in the cache. It serves transposes and contractions.
std::vector<Nests> tile(const Nest& nest, const Target& target, Scratch& scratch);

}  // namespace frit::schedule
