#pragma once

#include <optional>

#include "ops/python_numbers/ranges.h"

/// What intervals alone cannot show about traced ints: that `i + k < n` in a loop over
/// `range(n - i)`, or that `min(n, i + 3) - i` is at most 3.
namespace frit::ops {

/// The values of x - y, for integer scalars whose checks pass.
Range range_of_difference(const Array& x, const Array& y);

/// Like `range_of`, and often narrower, but it takes longer.
Range narrow_range_of(const Array& x);

/// x - y with wrapping, if that is the same in every run.
std::optional<std::int64_t> fixed_difference(const Array& x, const Array& y);

/// Tells the open trace what a Bool scalar of this value says about the Python ints that it
/// compares. The trace must be that of a branch.
void assume_condition(const graph::NodePtr& flag, bool value);

}  // namespace frit::ops
