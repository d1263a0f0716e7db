#pragma once

#include "frit/array.h"

namespace frit::transforms {

/// The derivative of the determinant of each square matrix in `a`, singular ones included.
/// `inverse` is the transposed inverse, or NaN where there is none.
Array cofactors(const Array& a, const Array& inverse);

}  // namespace frit::transforms
