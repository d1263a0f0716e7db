#pragma once

#include "loops/plan.h"
#include "passes/target.h"

namespace frit::compiler {

/// Joins neighbouring pieces of one nest that have no loops, such as the elements of a stack of
/// scalars. Each kernel costs compile time, however little it does.
void merge_pieces(Plan& plan, const Target& target);

}  // namespace frit::compiler
