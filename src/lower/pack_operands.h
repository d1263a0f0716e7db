#pragma once

#include "lower/lower_group.h"

namespace frit::compiler {

/// Where inner loops read the same scattered elements again and again, such as the coordinates of
/// all the other points, a first nest copies them side by side into scratch, and the loops read
/// them as whole vectors. `first_scratch` is the number of the group's first scratch buffer.
void pack_operands(LoweredGroup& group, loops::BufferId first_scratch);

}  // namespace frit::compiler
