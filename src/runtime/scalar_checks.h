#pragma once

#include <span>
#include <vector>

#include "device/argument.h"
#include "passes/lift_checks.h"

/// The checks that are plain arithmetic on a run's scalar arguments. The host computes them.
namespace frit::runtime {

using ScalarFlags = SmallVector<std::int64_t, 8>;

/// False also if they need an argument that is on a device.
bool scalar_checks_pass(const compiler::CheckedProgram& checked,
                        std::span<const device::Argument> arguments);

/// Keeps the scalars of a run, so that its checks can be computed later.
class ScalarChecks {
 public:
  ScalarChecks() = default;
  ScalarChecks(const compiler::CheckedProgram& checked,
               std::span<const device::Argument> arguments);

  /// Waits for the scalars that are on a device.
  ScalarFlags flags() const;

 private:
  graph::ProgramPtr program_;
  std::vector<Storage> scalars_;
};

}  // namespace frit::runtime
