#pragma once

#include "frit/array.h"

namespace frit::random {

/// The weights that NumPy's `pvals` stand for: the last category gets what the others leave of 1.
/// Lines that NumPy refuses, since they are no probabilities, stay as they are.
Array with_remainder(const Array& pvals);

}  // namespace frit::random
