#pragma once

#include <cstddef>

#include "frit/shape.h"

namespace frit::ops {

Dims row_major_byte_strides(const Type& type);

/// Copies between two layouts of `type` that do not overlap. Strides count bytes, and may be 0,
/// negative or unaligned.
void copy_strided(const Type& type, const std::byte* from, const Dims& from_strides, std::byte* to,
                  const Dims& to_strides);

}  // namespace frit::ops
