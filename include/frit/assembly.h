#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "frit/array.h"

/// NumPy's shorthands for putting arrays together and taking them apart.
namespace frit {

/// `x`, with axes of length 1 added if it has too few. A vector becomes (1, n) or (1, n, 1).
Array atleast_1d(const Array& x);
Array atleast_2d(const Array& x);
Array atleast_3d(const Array& x);

/// Joins along the first axis, with vectors as rows.
Array vstack(const std::vector<Array>& arrays);
/// Joins along the second axis, or vectors end to end.
Array hstack(const std::vector<Array>& arrays);
/// Joins along the third axis.
Array dstack(const std::vector<Array>& arrays);
/// Joins along the second axis, with vectors as columns.
Array column_stack(const std::vector<Array>& arrays);

/// As `split`, but the first parts are one longer if the axis does not divide evenly.
std::vector<Array> array_split(const Array& x, std::int64_t parts, int axis = 0);

Array flipud(const Array& x);
Array fliplr(const Array& x);
/// Turns by `k` quarters, from the first of two axes towards the second.
Array rot90(const Array& x, int k = 1, const Dims& axes = {0, 1});

/// `roll`, by an integer or a vector of them that may be traced.
Array roll_by(const Array& x, const Array& shifts, const Axes& axes = {});

// Without an axis, these three work on the flat array. Positions may be traced where their values
// do not decide the length.
Array append(const Array& x, const Array& values, std::optional<int> axis = {});
/// `x` with `values` before each of `positions`.
Array insert(const Array& x, const Array& positions, const Array& values,
             std::optional<int> axis = {});
/// NumPy's `delete`, a name that C++ has taken: `x` without the positions, or without a mask's.
Array erase(const Array& x, const Array& positions, std::optional<int> axis = {});

}  // namespace frit
