#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "frit/array.h"
#include "frit/indexing.h"

/// Sequences, and arrays of positions.
namespace frit {

/// `base` to the power of `linspace(start, stop, num, endpoint)`.
Array logspace(const Array& start, const Array& stop, std::int64_t num = 50, bool endpoint = true,
               const Array& base = 10.0, std::optional<DType> dtype = {});
/// Values in a constant ratio, from exactly `start` to exactly `stop`. Neither may be 0.
Array geomspace(const Array& start, const Array& stop, std::int64_t num = 50, bool endpoint = true,
                std::optional<DType> dtype = {});
/// The powers of a vector as columns, by default from the highest down to 0.
Array vander(const Array& x, std::optional<std::int64_t> columns = {}, bool increasing = false);

/// Element (i, p...) is p[i].
Array indices(const Shape& shape, DType dtype = DType::Int64);
/// The positions along each axis of `shape`, from row-major positions.
std::vector<Array> unravel_index(const Array& flat, const Shape& shape);
/// The reverse. `modes` has one for each axis, or is empty. Raise refuses negative positions too.
Array ravel_multi_index(const std::vector<Array>& positions, const Shape& shape,
                        const std::vector<TakeMode>& modes = {});
/// The rows and the columns of the elements on and below, or on and above, diagonal `k`.
std::vector<Array> tril_indices(std::int64_t rows, std::int64_t k = 0,
                                std::optional<std::int64_t> columns = {});
std::vector<Array> triu_indices(std::int64_t rows, std::int64_t k = 0,
                                std::optional<std::int64_t> columns = {});

/// The positions of the elements that are not zero: in the flat array, or one row for each. Like
/// `nonzero`, they evaluate at once.
Array flatnonzero(const Array& x);
Array argwhere(const Array& x);

}  // namespace frit
