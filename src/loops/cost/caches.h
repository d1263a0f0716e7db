#pragma once

#include <map>

#include "loops/nest.h"

namespace frit::loops {

/// What one run of the nest waits for lines that are not in a core's caches, in instructions.
/// `lanes` is from `cheapest_vectorization`.
double cache_cost(const Nest& nest, const std::map<Id, int>& lanes);

}  // namespace frit::loops
