#pragma once

#include <map>
#include <span>
#include <vector>

#include "loops/nest.h"

namespace frit::loops {

/// Every vector unit transposes cheaply within this many bytes.
inline constexpr int kSegmentBytes = 16;

/// Loads or stores of consecutive elements, in the order of their addresses, where each lane has
/// such a run of its own: the fields of a row. Short vector accesses and shuffles serve them all.
/// A group fills one segment, or else it is a whole row that is shorter than a segment.
using InterleavedGroup = Ids;

/// For each access in a group, the groups that take place there: a group of loads at the first of
/// them, and a group of stores at the last.
using InterleavedGroups = std::map<Id, std::vector<InterleavedGroup>>;

/// `strides` are from `lane_strides`.
InterleavedGroups find_interleaved_groups(const Nest& nest, std::span<const std::int64_t> strides);

}  // namespace frit::loops
