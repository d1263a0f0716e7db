#pragma once

#include <cstdint>

#include "frit/array.h"

/// Reading an array as if it were a block of memory in row-major order.
namespace frit {

/// Element (i, j, ...) of the result is element `offset + i * strides[0] + j * strides[1] + ...` of
/// the flat array. A position outside it is a value error.
Array as_strided(const Array& x, const Shape& shape, const Dims& strides, std::int64_t offset = 0);

/// The same bytes as another dtype. If the widths differ, the length of the last axis changes.
Array view_as(const Array& x, DType dtype);

}  // namespace frit
