#pragma once

#include <bit>
#include <cstdint>

#include "base/function_ref.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "ops/core/operands.h"

namespace frit::ops {

/// For each element, the greatest count in [0, limit] that `holds`, which must be true up to some
/// count and false from there on. It is taken to hold for 0, and may be asked about counts beyond
/// `limit`. The steps are unrolled and free of branches, so they vectorise.
inline Array bisect(std::int64_t limit, const Type& type, FunctionRef<Array(const Array&)> holds) {
  Array count = zeros(type.shape, type.dtype);
  for (auto stride = std::bit_floor(static_cast<std::uint64_t>(limit)); stride > 0; stride /= 2) {
    const Array candidate = count + constant(stride);
    count = where(holds(candidate), candidate, count);
  }
  return minimum(count, constant(limit));
}

}  // namespace frit::ops
