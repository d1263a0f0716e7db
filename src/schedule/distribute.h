#pragma once

#include "schedule/kernel_pass.h"

namespace frit::schedule {

/// Loop distribution. Reductions along rows go into a nest of their own, so that lanes can run
/// along the rows there, and across them in what remains.
std::vector<Nests> distribute(const Nest& nest, const Target& target, Scratch& scratch);

}  // namespace frit::schedule
