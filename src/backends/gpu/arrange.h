#pragma once

#include "backends/gpu/settings.h"
#include "loops/plan.h"

namespace frit::gpu {

/// The plan with its launches and the forms of its loops chosen for a GPU. A launch is a step that
/// `starts_launch` and those that continue it. Either they are parallel nests that run side by
/// side, or one block runs them in turn, or it is a loop whose tasks each get a block.
compiler::Plan arrange(compiler::Plan plan, const Settings& settings);

/// The launch at the front of `steps`, which is empty if the host does the first step.
std::span<const compiler::Step> first_launch(std::span<const compiler::Step> steps);

}  // namespace frit::gpu
