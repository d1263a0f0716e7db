#pragma once

#include "loops/plan.h"
#include "passes/target.h"
#include "schedule/gpu/nest_shape.h"

/// An ordered nest is a scatter whose updates may meet. It has one Store at most.
namespace frit::gpu {

/// Whether one thread has to make the nest's runs, in order. Any other ordered nest uses atomics.
bool runs_in_turn(const Nest& nest, const compiler::GpuLimits& limits);

/// On a GPU, turns each scatter in which the last update wins into three parallel nests. They clear
/// a claim on each updated element, raise it to the number of the last run that updates the
/// element, and let that run store.
void settle_by_claims(compiler::Plan& plan, const compiler::Target& target);

}  // namespace frit::gpu
