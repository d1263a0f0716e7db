#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "frit/array.h"

/// Sorting along one axis, or the flat array if there is none. Equal elements keep their order, and
/// -0 equals +0. NaN comes last in both directions. Complex numbers sort by their real parts, and
/// then by their imaginary ones.
namespace frit {

Array sort(const Array& x, std::optional<int> axis = -1, bool descending = false);
/// The positions that `sort` takes its elements from.
Array argsort(const Array& x, std::optional<int> axis = -1, bool descending = false);
/// The positions that sort by the last key, then by the one before it, and so on.
Array lexsort(const std::vector<Array>& keys, int axis = -1);

/// The elements at the positions `kth` are where `sort` puts them, with no greater one before them
/// and no lesser one after. NumPy leaves the order of the others open, and frit sorts them too.
Array partition(const Array& x, const Dims& kth, std::optional<int> axis = -1);
Array argpartition(const Array& x, const Dims& kth, std::optional<int> axis = -1);

/// The k greatest elements along an axis, from the greatest down, and then their positions.
std::vector<Array> top_k(const Array& x, std::int64_t k, int axis = -1);

}  // namespace frit
