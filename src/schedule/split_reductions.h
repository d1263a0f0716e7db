#pragma once

#include "schedule/kernel_pass.h"

namespace frit::schedule {

/// Spells the order of reduction_order.h out as nested loops, which finish one partial sum before
/// they start the next. Where lanes run across the results, each sum then stays in a register.
std::vector<Nests> split_reductions(const Nest& nest, const Target& target, Scratch& scratch);

}  // namespace frit::schedule
