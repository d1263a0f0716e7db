#pragma once

#include <cstdint>
#include <vector>

#include "graph/trace.h"

namespace frit::transforms {

/// Remembers the constants of one function's last trace. Those that change from trace to trace
/// become arguments, so that the traces share one program and its compiled code.
class VaryingConstants {
 public:
  /// The closure, with a further capture for each constant that has been changing.
  graph::Closure generalise(graph::Closure closure);

 private:
  graph::ProgramPtr last_;
  /// How often each instruction's value has changed, up to a limit.
  std::vector<std::uint8_t> changes_;
};

}  // namespace frit::transforms
