#pragma once

#include <string_view>

#include "frit/array.h"
#include "graph/node.h"

/// The primitives that mix the parts of complex numbers, composed from primitives on floats.
namespace frit::ops {

/// `op` on complex operands of one dtype, each of which has the result's shape or is a scalar.
Array record_complex(std::string_view operation, graph::ScalarOp op, const graph::Nodes& operands);

/// `x` with the ascending `axes` merged into one, which comes last.
Array as_last_axis(const Array& x, const Dims& axes);

/// Reduces the ascending `axes`, which vanish.
Array reduce_complex(graph::Combine combine, const Array& x, const Dims& axes);

/// abs(x) squared, for real or complex `x`.
Array squared_magnitude(const Array& x);

/// Running sums, products or extremes along the last axis.
Array accumulate_complex(graph::Combine combine, const Array& x);

}  // namespace frit::ops
