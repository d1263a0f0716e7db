#include "base/scalar.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/fail.h"
#include "base/text.h"

namespace frit {

static_assert(std::endian::native == std::endian::little);

Bits encode_half(DType dtype, double value) {
  const int fraction_bits = dtype == DType::Float16 ? 10 : 7;
  const int least_exponent = dtype == DType::Float16 ? -14 : -126;
  const Bits infinity = 0x7fffU >> fraction_bits << fraction_bits;
  const Bits sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return sign | infinity | (Bits{1} << (fraction_bits - 1));
  if (std::isinf(value)) return sign | infinity;
  const int exponent = value == 0 ? least_exponent : std::max(std::ilogb(value), least_exponent);
  const double units = std::ldexp(std::abs(value), fraction_bits - exponent);
  const auto rounded = static_cast<Bits>(units - std::remainder(units, 1));
  // The leading bit adds one to the exponent, and so does a carry.
  const Bits magnitude = (static_cast<Bits>(exponent - least_exponent) << fraction_bits) + rounded;
  return sign | std::min(magnitude, infinity);
}

double decode_half(DType dtype, Bits bits) {
  if (dtype == DType::BFloat16) return from_bits<float>(bits << 16);
  const int exponent = static_cast<int>(bits >> 10) & 31;
  const auto fraction = static_cast<double>(bits & 1023);
  double magnitude = std::ldexp(fraction + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  if (exponent == 31) magnitude = fraction == 0 ? HUGE_VAL : std::nan("");
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

void refuse_half(DType dtype) {
  fail(ErrorKind::Type, "this operation does not take ", dtype, ". Convert with astype(float32)");
}

Bits lowest(DType dtype) {
  if (is_float(dtype)) return encode(dtype, -std::numeric_limits<double>::infinity());
  return is_signed(dtype) ? Bits{1} << ((8 * item_size(dtype)) - 1) : 0;
}

Bits highest(DType dtype) {
  if (is_float(dtype)) return encode(dtype, std::numeric_limits<double>::infinity());
  return is_signed(dtype) ? lowest(dtype) - 1 : encode(dtype, ~Bits{0});
}

std::string scalar_text(DType dtype, Bits bits) {
  if (is_float(dtype)) return concat(decode<double>(dtype, bits));
  return is_signed(dtype) ? concat(decode<std::int64_t>(dtype, bits)) : concat(bits);
}

}  // namespace frit
