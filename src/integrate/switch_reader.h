#pragma once

#include <optional>

#include "frit/array.h"
#include "integrate/switch_map.h"

namespace frit::integrate {

/// A program's outputs, and two vectors with an element for each of its switches.
struct SwitchReading {
  transforms::NodeList outputs;
  /// As the operands give them, also for a switch that is held.
  Array levels;
  Array gaps;
};

/// Records the program, with each switch held at its element of `held` unless that is NaN. Checks
/// are left out, since a held switch may lead where the function itself never goes.
SwitchReading read_switches(const graph::Program& program, const SwitchMap& map,
                            const transforms::NodeList& arguments, DType dtype,
                            const std::optional<Array>& held);

}  // namespace frit::integrate
