#pragma once

#include "loops/nest.h"

namespace frit::loops {

/// A value from outside a Reduce from which on its elements are all the identity, as when a length
/// is known only at run time. It is kNoId if there is none, or if the Reduce has several variables.
Id end_of_live_steps(const Nest& nest, Id reduce);

}  // namespace frit::loops
