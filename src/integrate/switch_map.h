#pragma once

#include "transforms/dataflow.h"

/// A switch is one choice that a function makes: an element of a comparison or a rounding, or a
/// comparison inside an operation such as `maximum`. Its result is its level. The level changes as
/// a smooth quantity, its gap, goes by.
namespace frit::integrate {

/// A jump that moves changes the first derivative of an integral, and a bend only the second.
enum class Watch : std::uint8_t { Jumps, JumpsAndBends };

/// Where a program has switches that depend on its arguments, and whose gaps may have derivatives.
struct SwitchMap {
  /// How many each instruction has, with those of its body at every step.
  std::vector<std::int64_t> counts;
  /// For an instruction whose body is searched, the most times that the body runs, and else 0.
  std::vector<std::int64_t> steps;
  /// The maps of those bodies, in the program's order.
  std::vector<SwitchMap> bodies;
  std::int64_t count = 0;
};

/// `moving` marks the arguments that may be differentiated, as traced captures may.
SwitchMap find_switches(const graph::Closure& closure, transforms::Mask moving, Watch watch);

}  // namespace frit::integrate
