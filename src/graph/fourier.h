#pragma once

#include "graph/complex.h"

/// The calls of the Fourier routines, which routine.h defines. `axis` is counted from the front.
namespace frit::graph {

Parts fourier(const Parts& x, int axis, bool is_inverse);
Parts real_fourier(const NodePtr& x, int axis);
NodePtr inverse_real_fourier(const Parts& terms, int axis, std::int64_t length);

}  // namespace frit::graph
