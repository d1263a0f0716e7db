#pragma once

#include "frit/array.h"
#include "graph/build.h"
#include "graph/complex.h"

namespace frit::ops {

/// `stop_gradient`, for the folders before transforms. Bits have no derivative, and the compiler
/// drops the round trip.
inline Array without_derivative(const Array& x) {
  if (!is_inexact(x.dtype()) || x.node()->trace == 0) return x;
  const auto through_bits = [](const graph::NodePtr& part) {
    const DType bits = integer_dtype(item_size(part->dtype()), false);
    return graph::bitcast(graph::bitcast(part, bits), part->dtype());
  };
  return Array(graph::map_parts(x.node(), through_bits), x.weak());
}

}  // namespace frit::ops
