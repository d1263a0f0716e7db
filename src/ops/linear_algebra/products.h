#pragma once

#include <cstdint>

#include "frit/dtype.h"

namespace frit::ops {

/// Whether a product of matrices is recorded as a sum of elementwise products, and not left to
/// BLAS.
bool is_inlined_product(DType dtype, std::int64_t rows, std::int64_t inner, std::int64_t columns);

}  // namespace frit::ops
