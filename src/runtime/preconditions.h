#pragma once

#include <span>

#include "device/argument.h"
#include "graph/program.h"

namespace frit::runtime {

/// Whether the checks of a program are sure to pass, which can be seen before it runs if they are
/// arithmetic on scalar arguments. `checked` is from `lift_checks`, and has its flags after
/// `output_count` outputs.
bool will_pass(const graph::Program& checked, std::size_t output_count,
               std::span<const device::Argument> arguments);

}  // namespace frit::runtime
