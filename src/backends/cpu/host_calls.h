#pragma once

#include <exception>
#include <optional>
#include <span>
#include <string_view>

#include "backends/cpu/sweep/sweep.h"
#include "base/interrupts.h"
#include "loops/plan.h"

namespace frit::cpu {

/// What the functions that generated code calls need to know about one run of a plan.
struct Call {
  std::span<const compiler::LibraryCall> library_calls;
  std::span<const SweptNest> swept_nests;
  std::optional<Sweep> sweep;
  /// An exception cannot pass through generated code, so it waits here.
  std::exception_ptr failure;
  /// Whether a result takes a donated input's memory. If so, the run commits before it writes
  /// there.
  bool overwrites_input = false;
  std::optional<Uninterruptible> commitment;
};

/// The address of a function that generated code, or LLVM on its behalf, may call.
void* host_function(std::string_view name);

}  // namespace frit::cpu
