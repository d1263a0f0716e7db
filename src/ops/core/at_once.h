#pragma once

#include <cstdint>
#include <optional>

#include "frit/array.h"
#include "graph/operation.h"

/// The part of the immediate path for searches and selections, which take many primitives to record
/// and one pass to do. Each has the result of those primitives, and gives nothing where it does not
/// apply or where there is an error to report.
namespace frit::ops {

/// argmin or argmax of the flat array.
std::optional<Array> find_extreme_at_once(graph::Combine combine, const Array& x);

/// `float_product` of all of a few floats, if no partial product leaves the normal range.
std::optional<Array> multiply_at_once(const Array& x);

/// x[key], for a mask of x's shape, or for positions along the first axis that pick few elements.
std::optional<Array> select_at_once(const Array& x, const Array& key);

/// `searchsorted`, for values that are few or ascend.
std::optional<Array> search_at_once(const Array& sorted, const Array& values, bool counts_equals);

/// `isin`, for Int64 members that lie close enough together for a table.
std::optional<Array> look_up_at_once(const Array& x, const Array& members);

/// `count_nonzero` of all of a mask.
std::optional<Array> count_at_once(const Array& mask);

/// `any` or `all` of a whole mask, which ends at the first element that decides it.
std::optional<Array> decide_at_once(const Array& mask, bool is_any);

/// Whether these are few enough Int64 positions to look at, and all lie in [0, length).
bool are_seen_in_range(const Array& positions, std::int64_t length);

}  // namespace frit::ops
