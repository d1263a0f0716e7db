#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

namespace frit {

/// The type of an array's elements. A Bool is stored as one byte, 0 or 1.
enum class DType : std::uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float32,
  Float64,
  Float16,
  BFloat16,
  Complex64,
  Complex128,
};
/// The types that kernels compute in. To them, a complex array is a pair of float arrays, and a
/// float of 16 bits is an integer.
inline constexpr int kDTypeCount = 11;
inline constexpr int kDTypeCountInAll = 15;

constexpr bool is_float(DType dtype) { return dtype >= DType::Float32 && dtype <= DType::BFloat16; }
/// Stored in 16 bits, and computed in float32.
constexpr bool is_half(DType dtype) { return dtype == DType::Float16 || dtype == DType::BFloat16; }
constexpr bool is_signed(DType dtype) { return dtype >= DType::Int8 && dtype <= DType::Int64; }
constexpr bool is_unsigned(DType dtype) { return dtype >= DType::UInt8 && dtype <= DType::UInt64; }
constexpr bool is_integer(DType dtype) { return is_signed(dtype) || is_unsigned(dtype); }
constexpr bool is_complex(DType dtype) { return dtype >= DType::Complex64; }
/// Float or complex.
constexpr bool is_inexact(DType dtype) { return dtype >= DType::Float32; }

/// The type of a complex type's two parts. Any other type is its own.
constexpr DType real_dtype(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
}

/// The type that arithmetic on `dtype` is done in.
constexpr DType wide_dtype(DType dtype) { return is_half(dtype) ? DType::Float32 : dtype; }

/// Bytes per element.
constexpr int item_size(DType dtype) {
  switch (dtype) {
    case DType::Bool:
    case DType::Int8:
    case DType::UInt8: return 1;
    case DType::Int16:
    case DType::UInt16:
    case DType::Float16:
    case DType::BFloat16: return 2;
    case DType::Int32:
    case DType::UInt32:
    case DType::Float32: return 4;
    case DType::Int64:
    case DType::UInt64:
    case DType::Float64:
    case DType::Complex64: return 8;
    case DType::Complex128: return 16;
  }
  return 1;
}

/// The integer type that is `bytes` wide: 1, 2, 4 or 8.
constexpr DType integer_dtype(int bytes, bool with_sign) {
  switch (bytes) {
    case 1: return with_sign ? DType::Int8 : DType::UInt8;
    case 2: return with_sign ? DType::Int16 : DType::UInt16;
    case 4: return with_sign ? DType::Int32 : DType::UInt32;
    default: return with_sign ? DType::Int64 : DType::UInt64;
  }
}

/// `std::complex` of float or double, recognised without its heavy header.
template <class T>
concept ComplexNumber = std::is_floating_point_v<typename T::value_type> && sizeof(T) <= 16 &&
                        requires(const T& number) { number.imag(); };

/// A C++ type that an array's elements can have.
template <class T>
concept ElementType = (std::is_arithmetic_v<T> && sizeof(T) <= 8) || ComplexNumber<T>;

/// The element type that matches the C++ type T.
template <ElementType T>
constexpr DType dtype_of() {
  if constexpr (ComplexNumber<T>) {
    return sizeof(T) == 8 ? DType::Complex64 : DType::Complex128;
  } else if constexpr (std::is_same_v<T, bool>) {
    return DType::Bool;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::Float32 : DType::Float64;
  } else {
    return integer_dtype(sizeof(T), std::is_signed_v<T>);
  }
}

/// NumPy's name for the type, such as "float32".
std::string_view name(DType dtype);

/// The type that NumPy 2 gives to an operation on arrays of these two types.
DType promote_types(DType first, DType second);

}  // namespace frit
