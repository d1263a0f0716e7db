#pragma once

#include <span>

#include "loops/plan.h"
#include "passes/target.h"

namespace frit::compiler {

/// What is left of a device inside one task: nothing is worth spreading further.
Target within_task(Target target);

/// Whether the steps are all so small that one task should run them, with nothing in between.
bool fits_in_one_kernel(std::span<const Step> steps, const Target& target);

/// Makes each run of small steps one launch.
void merge_small_launches(std::span<Step> steps, const Target& target);

}  // namespace frit::compiler
