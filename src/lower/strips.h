#pragma once

#include <vector>

#include "loops/nest.h"
#include "lower/domain.h"

namespace frit::compiler {

/// If `nest`, lowered over `domain`, reads a large array down its columns: the domain as strips of
/// its last axis, so narrow that each cache line is still there for the next column, and what is
/// left over. Otherwise nothing.
std::vector<Domain> strips_for_transposes(const loops::Nest& nest, const Domain& domain);

}  // namespace frit::compiler
