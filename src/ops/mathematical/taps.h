#pragma once

#include <vector>

#include "base/function_ref.h"
#include "frit/array.h"

/// Sliding a window over an array, one position of the window, or tap, at a time.
namespace frit::ops {

using Totals = std::vector<Array>;

/// `totals = step(counter, totals)`, as a loop.
Totals repeat(std::int64_t steps, const Totals& initial,
              FunctionRef<Totals(const Array&, const Totals&)> step);

/// Element i along each axis is element start + i * step of x. The starts are Int64 scalars, and in
/// range.
Array shifted(const Array& x, const std::vector<Array>& starts, const Shape& shape,
              const Dims& steps = {});

/// The position of tap number `tap` along each axis of a window, in row-major order.
std::vector<Array> tap_position(const Array& tap, const Shape& window);

/// The element of a vector at an Int64 scalar, which is in range.
Array element_at(const Array& vector, const Array& position);

/// `totals = add(totals, tap)` for each of `count` taps. Up to `most_unrolled` fuse into one pass.
/// More make a loop, whose compile time does not grow with their number.
Totals over_taps(std::int64_t count, std::int64_t most_unrolled, Totals totals,
                 FunctionRef<Totals(const Totals&, const Array& tap)> add);

}  // namespace frit::ops
