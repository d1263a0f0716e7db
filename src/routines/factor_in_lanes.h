#pragma once

#include <cstddef>
#include <span>

#include "base/strided_view.h"
#include "graph/operation.h"

namespace frit::routines {

/// Whether a Library operation with this first operand is left to `factor_in_lanes`. Up to 16 x 16
/// the batch plays no part in that. Beyond, it is whichever of that and LAPACK costs less.
bool factors_in_lanes(const graph::Operation& operation, const StridedView& matrices);

/// As `blas::run`, for the routines of math/small_matrices.h, with a member in each vector lane.
void factor_in_lanes(const graph::Operation& operation, std::span<const StridedView> operands,
                     std::span<std::byte* const> results);

}  // namespace frit::routines
