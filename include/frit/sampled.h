#pragma once

#include <cstdint>
#include <numbers>
#include <optional>

#include "frit/array.h"

/// Functions that are known by their samples, or by their coefficients.
namespace frit {

/// The broken line through the points (xp, fp) at `x`, in float64. `xp` ascends. Beyond its ends
/// the value is `left` or `right`, by default that of the end.
Array interp(const Array& x, const Array& xp, const Array& fp,
             const std::optional<Array>& left = {}, const std::optional<Array>& right = {});

/// The same for a function with this period. The points may come in any order.
Array interp_periodic(const Array& x, const Array& xp, const Array& fp, const Array& period);

/// The derivative along one axis: central differences inside, and one-sided ones of order 1 or 2
/// at the ends. `spacing` is the distance between samples, or a vector of their coordinates.
Array gradient(const Array& samples, const Array& spacing, int axis, int edge_order = 1);

/// The integral along one axis by the trapezoidal rule, over coordinates `x` or steps of `dx`.
Array trapezoid(const Array& samples, const std::optional<Array>& x = {}, const Array& dx = 1.0,
                int axis = -1);

/// Adds multiples of `period` along an axis, to shorten each jump that is longer than both half of
/// it and `discontinuity`. Integers with an integer period stay integers.
Array unwrap(const Array& phases, const std::optional<Array>& discontinuity = {}, int axis = -1,
             const Array& period = 2 * std::numbers::pi);

/// Which shifts of two vectors count: all that overlap, as many as the longer one has elements, or
/// those that overlap completely.
enum class Overlap : std::uint8_t { Full, Same, Valid };
Array convolve(const Array& x, const Array& y, Overlap overlap = Overlap::Full);
Array correlate(const Array& x, const Array& y, Overlap overlap = Overlap::Valid);

/// The polynomial with these coefficients, the highest power's first, by Horner's rule.
Array polyval(const Array& coefficients, const Array& x);

}  // namespace frit
