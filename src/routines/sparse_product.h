#pragma once

#include <span>

#include "base/strided_view.h"

namespace frit::routines {

/// Routine::SparseProduct.
void sparse_product(std::span<const StridedView> operands, std::byte* result);

}  // namespace frit::routines
