#pragma once

#include "frit/array.h"

namespace frit::ops {

/// The sums of x * y over `axes`, which both have in full. The two have one rank and one precision.
Array sum_products(const Array& x, const Array& y, const Dims& axes);

}  // namespace frit::ops
