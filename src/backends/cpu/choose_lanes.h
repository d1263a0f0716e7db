#pragma once

#include <map>

#include "loops/nest.h"

namespace frit::cpu {

/// The Maps and Reduces whose last variable runs across lanes, with the number of lanes, often
/// several registers' worth. It is a power of two unless the lanes run loops alone, and vectors are
/// padded to one. What is inside such a statement runs in its lanes.
using LaneWidths = std::map<loops::Id, int>;

LaneWidths choose_lanes(const loops::Nest& nest, int vector_bytes);

}  // namespace frit::cpu
