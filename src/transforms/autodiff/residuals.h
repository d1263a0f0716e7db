#pragma once

#include <vector>

#include "transforms/dataflow.h"

namespace frit::transforms {

/// What the backward run of a body takes from the forward one.
struct Residuals {
  std::vector<ValueId> values;
  std::int64_t bytes = 0;
  /// How many times larger the state is that they stand for.
  std::int64_t saving = 1;
};

/// `step` computes the `wanted` values from its inputs, of which some are `state` and some linear
/// `sums`. The residuals are the state that it needs. Where it reads only a little of a large
/// array, as when a loop fills one, they are what was read.
Residuals choose_residuals(const Program& step, std::span<const ValueId> wanted, const Mask& state,
                           const Mask& sums);

/// A mask of `count` places from `first` on.
Mask marked_range(std::size_t first, std::size_t count);

}  // namespace frit::transforms
