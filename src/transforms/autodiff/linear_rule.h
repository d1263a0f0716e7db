#pragma once

#include "transforms/dataflow.h"

namespace frit::transforms {

/// Raises unless the program is linear in the marked inputs, as a `custom_jvp` rule must be for
/// reverse mode. Returns it with the custom calls on those inputs made plain: a linear function is
/// its own derivative.
graph::ProgramPtr as_linear(const graph::ProgramPtr& program, const Mask& inputs);

}  // namespace frit::transforms
