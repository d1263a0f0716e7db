#pragma once

#include <string_view>

#include "frit/array.h"

namespace frit::ops {

/// `weights` with the shape of `x`. They have that shape already, or the shape of the named axes.
Array aligned_weights(std::string_view operation, const Array& x, const Axes& axes,
                      const Array& weights);

}  // namespace frit::ops
