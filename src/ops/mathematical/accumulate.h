#pragma once

#include "frit/dtype.h"
#include "graph/operation.h"

namespace frit::ops {

/// The type that NumPy sums and multiplies elements of `dtype` in.
constexpr DType accumulator_dtype(DType dtype) {
  if (is_inexact(dtype)) return dtype;
  return is_unsigned(dtype) ? DType::UInt64 : DType::Int64;
}

/// For bools, adding is "or" and multiplying is "and".
constexpr graph::Combine combine_for(graph::Combine combine, DType dtype) {
  using enum graph::Combine;
  if (dtype != DType::Bool) return combine;
  if (combine == Add) return Maximum;
  return combine == Multiply ? Minimum : combine;
}

}  // namespace frit::ops
