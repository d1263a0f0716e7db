#pragma once

#include <vector>

#include "transforms/dataflow.h"

namespace frit::transforms {

/// One step of a loop or a branch, forward and backward. Its inputs are known values, the sums and
/// then captures. Its outputs are the sums before the step, and then the state after it.
struct TransposedStep {
  /// A carry of the forward step that is not linear, by its places among those.
  struct State {
    std::size_t input;
    std::size_t output;
  };

  graph::Closure closure;
  /// The known inputs before this one are had without the forward step, as a counter is.
  std::size_t first_kept = 0;
  std::size_t first_sum = 0;
  std::size_t sum_count = 0;
  std::vector<State> states;
  /// Which states the backward step carries too, from their value after the step to the one before
  /// it, as undo.h describes. They count as the last of the sums.
  Mask is_undone;

  const Program& program() const { return *closure.program; }
  std::span<const ValueId> next_sums() const {
    return std::span(program().outputs).first(sum_count);
  }
};

/// What the backward run of a body takes from the forward one.
struct Residuals {
  std::vector<ValueId> values;
  std::int64_t bytes = 0;
  /// How many times larger the state is that they stand for.
  std::int64_t saving = 1;
};

/// The known inputs that the sums need. Where they need only a little of a large array, as when a
/// loop fills one, the residuals are what was read.
Residuals choose_residuals(const TransposedStep& step);

/// Whether a part of an array is worth storing in the array's place.
bool is_narrow(const Type& part, const Type& whole);

/// A mask of `count` places from `first` on.
Mask marked_range(std::size_t first, std::size_t count);

}  // namespace frit::transforms
