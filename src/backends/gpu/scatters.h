#pragma once

#include "backends/gpu/settings.h"
#include "loops/plan.h"

/// An ordered nest is a scatter whose updates may meet. It has one Store at most.
namespace frit::gpu {

/// Whether one thread has to make the nest's runs, in order. Any other ordered nest uses atomics.
bool runs_in_turn(const loops::Nest& nest, const Settings& settings);

/// Turns each scatter in which the last update wins into three parallel nests. They clear a claim
/// on each updated element, raise it to the number of the last run that updates the element, and
/// let that run store.
void settle_by_claims(compiler::Plan& plan, const Settings& settings);

}  // namespace frit::gpu
