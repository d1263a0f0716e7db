#pragma once

#include <cstdint>
#include <cstring>
#include <string>

#include "frit/dtype.h"

namespace frit {

/// One element of any type: its little-endian bytes, then zeros. So the address of a Bits is also
/// the address of the element.
using Bits = std::uint64_t;

template <class T>
Bits to_bits(T value) {
  Bits bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  return bits;
}

template <class T>
T from_bits(Bits bits) {
  T value;
  std::memcpy(&value, &bits, sizeof(T));
  return value;
}

/// The nearest float of 16 bits, with ties to even, and the number that one stands for.
Bits encode_half(DType dtype, double value);
double decode_half(DType dtype, Bits bits);
[[noreturn]] void refuse_half(DType dtype);

/// Calls `visitor` with a zero of the C++ type that matches `dtype`, or its parts if it is complex.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, Visitor&& visitor) {
  switch (dtype) {
    case DType::Bool: return visitor(bool{});
    case DType::Int8: return visitor(std::int8_t{});
    case DType::Int16: return visitor(std::int16_t{});
    case DType::Int32: return visitor(std::int32_t{});
    case DType::Int64: return visitor(std::int64_t{});
    case DType::UInt8: return visitor(std::uint8_t{});
    case DType::UInt16: return visitor(std::uint16_t{});
    case DType::UInt32: return visitor(std::uint32_t{});
    case DType::UInt64: return visitor(std::uint64_t{});
    case DType::Float32:
    case DType::Complex64: return visitor(float{});
    case DType::Float16:
    case DType::BFloat16: refuse_half(dtype);
    case DType::Float64:
    case DType::Complex128: break;
  }
  return visitor(double{});
}

/// `value` as an element of `dtype`. Integers wrap; a float must be in an integer type's range.
template <class T>
Bits encode(DType dtype, T value) {
  // The engines round an integer to float32 first.
  using Wide = std::conditional_t<std::is_integral_v<T>, float, double>;
  if (is_half(dtype)) return encode_half(dtype, static_cast<Wide>(value));
  return visit_dtype(dtype, [&](auto zero) { return to_bits(static_cast<decltype(zero)>(value)); });
}

/// An element of `dtype` as a T, under the same conditions.
template <class T>
T decode(DType dtype, Bits bits) {
  if (is_half(dtype)) return static_cast<T>(decode_half(dtype, bits));
  return visit_dtype(dtype,
                     [&](auto zero) { return static_cast<T>(from_bits<decltype(zero)>(bits)); });
}

/// The least and greatest elements; for floats, the infinities.
Bits lowest(DType dtype);
Bits highest(DType dtype);

std::string scalar_text(DType dtype, Bits bits);

}  // namespace frit
