#pragma once

#include <span>
#include <vector>

#include "device/argument.h"
#include "graph/program.h"

namespace frit::runtime {

/// Rough times for a program, good enough to tell microseconds from milliseconds.
class Cost {
 public:
  /// They differ where the length of a loop depends on values.
  struct Seconds {
    double least = 0;
    double most = 0;
  };

  explicit Cost(const graph::Program& program);

  /// In the reference engine. Loops whose bounds are arguments on the host count with their real
  /// lengths.
  Seconds reference_seconds(std::span<const device::Argument> arguments) const;
  /// What streaming the inputs through reductions and products takes any engine.
  double traffic_seconds() const { return traffic_seconds_; }
  double compile_seconds() const { return compile_seconds_; }
  /// False for a program of views and library calls, which no engine runs faster than another.
  bool gains_from_compiling() const { return gains_from_compiling_; }
  /// Whether BLAS or LAPACK computes a part, so that the bits depend on the device.
  bool calls_library() const { return calls_library_; }

 private:
  struct Bound {
    int argument = -1;
    std::int64_t constant = 0;
  };
  struct OpenLoop {
    Bound lower;
    Bound upper;
    Seconds step;
    bool stops_early;
  };

  Seconds fixed_;
  double traffic_seconds_ = 0;
  double compile_seconds_ = 0;
  bool gains_from_compiling_ = false;
  bool calls_library_;
  std::vector<OpenLoop> open_loops_;
};

}  // namespace frit::runtime
