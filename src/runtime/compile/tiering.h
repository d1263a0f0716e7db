#pragma once

#include <atomic>
#include <span>

#include "runtime/call.h"
#include "runtime/compile/variants.h"
#include "runtime/cost.h"

namespace frit::runtime {

/// Decides when a program moves from the reference engine to compiled code on the CPU.
class Tiering {
 public:
  /// All three outlive it.
  Tiering(const graph::Program& program, const Cost& cost, Variants& variants)
      : program_(program), cost_(cost), variants_(variants) {}

  /// Runs a program that has no code yet, and is estimated to take at least `seconds` in the
  /// reference engine. It starts a compile once that can pay, and waits for it only briefly. If the
  /// code arrives during the run, the run starts again in it.
  device::Outputs run(std::span<const device::Argument> arguments, double seconds, Caller caller);

 private:
  double patience_for(double seconds, Caller caller) const;
  bool is_worth_compiling(double seconds, Caller caller) const;

  const graph::Program& program_;
  const Cost& cost_;
  Variants& variants_;
  /// In the reference engine.
  std::atomic<double> seconds_spent_ = 0;
};

/// While it lives, this thread's calls of jitted functions compile at once, and its other work
/// waits for any compile that it starts. For measuring the speed that a program settles at.
class WaitForCompiles {
 public:
  WaitForCompiles();
  ~WaitForCompiles();
  WaitForCompiles(const WaitForCompiles&) = delete;
  WaitForCompiles& operator=(const WaitForCompiles&) = delete;

 private:
  bool was_waiting_;
};

}  // namespace frit::runtime
