#pragma once

#include <span>
#include <vector>

#include "lower/fuse/fuse.h"

namespace frit::compiler {

/// Fusion computes each value as late as it can. A small value, such as one mean in a list of them,
/// then keeps the large temporary that it reads alive until the end.
///
/// If such values keep too much alive, this gives for each of them the stage by which it has to be
/// computed, and 0 for the others. Otherwise it is empty. `stages` has the last stage in which each
/// value is computed, counted back from the end.
std::vector<int> stages_for_early_readers(const graph::Program& program, const Fusion& fusion,
                                          std::span<const int> stages);

}  // namespace frit::compiler
