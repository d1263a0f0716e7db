#pragma once

#include <optional>
#include <vector>

#include "graph/program.h"

namespace frit::compiler {

/// The carry of a loop that says which members are still running, so that the loop goes on while
/// any of its elements is true.
struct LoopMask {
  std::size_t carry = 0;
  /// For each carry, whether a step is sure to leave it as it is once the mask is all false.
  std::vector<bool> is_frozen;
};

std::optional<LoopMask> find_mask(const graph::Operation& loop);

/// Whether a loop's initial flag only says that some element of its initial `mask` is true.
bool starts_with_mask(const graph::Program& program, graph::ValueId loop, std::size_t mask);

}  // namespace frit::compiler
