#include "frit/dtype.h"

#include <array>
#include <utility>

namespace frit {

std::string_view name(DType dtype) {
  constexpr std::array<std::string_view, kDTypeCountInAll> kNames = {
      "bool",   "int8",    "int16",   "int32",   "int64",    "uint8",     "uint16",    "uint32",
      "uint64", "float32", "float64", "float16", "bfloat16", "complex64", "complex128"};
  return kNames[static_cast<int>(dtype)];
}

DType promote_types(DType first, DType second) {
  if (first > second) std::swap(first, second);
  if (first == DType::Bool || first == second) return second;
  if (is_complex(second)) {
    const DType part = promote_types(real_dtype(first), real_dtype(second));
    return part == DType::Float32 ? DType::Complex64 : DType::Complex128;
  }
  if (is_half(second))
    return item_size(first) == 1 ? second : promote_types(wide_dtype(first), DType::Float32);
  if (is_float(second)) return item_size(first) <= 2 ? second : DType::Float64;
  if (is_signed(first) == is_signed(second)) return second;
  // A signed and an unsigned type meet in the narrowest type that holds both.
  if (item_size(first) > item_size(second)) return first;
  return second == DType::UInt64 ? DType::Float64 : integer_dtype(2 * item_size(second), true);
}

}  // namespace frit
