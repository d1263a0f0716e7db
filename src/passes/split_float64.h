#pragma once

#include <vector>

#include "graph/program.h"

namespace frit::compiler {

/// A program in two parts, for a device that has no float64.
struct Float64Split {
  /// From the scalar inputs at `positions` to the scalars of other types that come from float64s.
  graph::ProgramPtr on_host;
  std::vector<std::size_t> positions;
  /// Takes the original's inputs, and then the outputs of `on_host`.
  graph::ProgramPtr on_device;
};

/// Python's numbers are float64 until they meet an array. This takes their arithmetic and their
/// conversions out of the program, which has no Checks. Any other use of float64 stays.
Float64Split split_float64(const graph::Program& original);

}  // namespace frit::compiler
