#pragma once

#include <cstdint>
#include <optional>

#include "frit/array.h"
#include "graph/operation.h"

/// Searches, selections and small sorts, which take longer to record as primitives than to do. If
/// their operands are already computed on the host, they are done at the call, with the same
/// result. Each gives nothing where it does not apply, or where there is an error to report.
namespace frit::ops {

/// argmin or argmax of the flat array.
std::optional<Array> find_extreme_at_once(graph::Combine combine, const Array& x);

/// `float_product` of all of a few floats, if no partial product leaves the normal range.
std::optional<Array> multiply_at_once(const Array& x);

/// x[key], for a mask of x's shape, or for positions along the first axis that pick few elements.
std::optional<Array> select_at_once(const Array& x, const Array& key);

/// `searchsorted`, for few values.
std::optional<Array> search_at_once(const Array& sorted, const Array& values, bool counts_equals);

/// `sort`, for an array of few elements.
std::optional<Array> sort_at_once(const Array& x, int axis, bool descending);

/// Whether these are few enough Int64 positions to look at, and all lie in [0, length).
bool are_seen_in_range(const Array& positions, std::int64_t length);

}  // namespace frit::ops
