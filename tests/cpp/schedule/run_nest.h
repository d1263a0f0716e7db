#pragma once

#include <map>
#include <vector>

#include "loops/nest.h"

namespace frit::loops {

using Memory = std::map<BufferId, std::vector<Bits>>;

/// Runs a kernel element by element. An access outside its buffer throws.
void run_nest(const Nest& nest, Memory& memory);

}  // namespace frit::loops
