#pragma once

#include <optional>
#include <vector>

#include "frit/array.h"

/// Functions of each element that are short formulas in those of elementwise.h.
namespace frit {

Array deg2rad(const Array& x);
Array rad2deg(const Array& x);
/// The magnitude, as a float.
Array fabs(const Array& x);
/// `power` in float64.
Array float_power(const Array& x, const Array& y);
/// The remainder that has the sign of `x`, as in C.
Array fmod(const Array& x, const Array& y);
/// sin(pi x) / (pi x), and 1 at 0.
Array sinc(const Array& x);
/// log2(2^x + 2^y), without overflow.
Array logaddexp2(const Array& x, const Array& y);
/// 0 below 0, 1 above it, and `at_zero` there.
Array heaviside(const Array& x, const Array& at_zero);

/// As `minimum` and `maximum`, but a number wins over NaN.
Array fmin(const Array& x, const Array& y);
Array fmax(const Array& x, const Array& y);
Array isposinf(const Array& x);
Array isneginf(const Array& x);
/// Replaces NaN and the infinities, these by default with the largest finite numbers.
Array nan_to_num(const Array& x, const Array& nan = 0.0, const std::optional<Array>& posinf = {},
                 const std::optional<Array>& neginf = {});

/// `isclose`, for tolerances that are traced or differ between elements.
Array isclose(const Array& x, const Array& y, const Array& rtol, const Array& atol, bool equal_nan);

/// The choice whose condition is the first to hold, or `otherwise`.
Array select(const std::vector<Array>& conditions, const std::vector<Array>& choices,
             const Array& otherwise = 0);

}  // namespace frit
