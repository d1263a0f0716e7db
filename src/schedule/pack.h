#pragma once

#include "schedule/kernel_pass.h"

namespace frit::schedule {

/// Copies the operands that are read many times into scratch, in the order in which they are read.
/// Lanes then load them as whole vectors, and they take up no more of the cache than their size.
std::vector<Nests> pack(const Nest& nest, const Target& target, Scratch& scratch);

}  // namespace frit::schedule
