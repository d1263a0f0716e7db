#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace frit {

enum class LoopForm : std::uint8_t {
  LaneWise,       ///< Inside a kernel, with each element's state in registers.
  SingleKernel,   ///< One native function that runs every step.
  KernelPerStep,  ///< A native loop over parallel kernels.
};

struct LoopReport {
  LoopForm form = LoopForm::LaneWise;
  /// Why the loop has this form and not a better one.
  std::string reason;
};

struct KernelReport {
  std::string description;
  /// How often one call launches it. A loop with traced bounds counts as one step.
  std::int64_t launches = 1;
  std::int64_t bytes_read = 0;
  std::int64_t bytes_written = 0;
};

/// What the compiler makes of a function.
struct Report {
  std::string device;
  /// Why `device="auto"` chose it, with the times that were measured. Otherwise empty.
  std::string placement;
  std::vector<KernelReport> kernels;
  std::vector<LoopReport> loops;
  /// From a front end: what became of each loop in the function's source, and why.
  std::vector<std::string> source_loops;
  /// Kernel launches and library calls in one call.
  std::int64_t launches = 0;
  std::int64_t bytes_moved = 0;
  std::int64_t temporary_bytes = 0;
  /// The stages of compilation, as text.
  std::string graph;
  std::string kernel_ir;
  std::string source;
  std::string assembly;
};

/// A summary for people: kernels, loop forms with their reasons, bytes moved and the device.
std::string to_string(const Report& report);

}  // namespace frit
