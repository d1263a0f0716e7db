#include "ops/python_numbers/integers.h"

#include <algorithm>
#include <cmath>

#include "frit/elementwise.h"
#include "ops/core/operands.h"
#include "ops/python_numbers/residues.h"

namespace frit::ops {
namespace {

using enum graph::ScalarOp;

// Powers up to this are products, which have a tight range and cheap checks.
constexpr long double kLongestProduct = 64;

constexpr const char* kIntegerDivision =
    "integer division or modulo by zero, in traced Python ints";

Integer not_zero(const Integer& x, ErrorKind kind, const char* message) {
  Integer narrow = narrowed(x);
  const Range& range = range_of(narrow);
  if (!range.holds(0)) return narrow;
  const Array word = word_of(narrow);
  return integer_in(unless(word, word == constant(0), {kind, message}), range);
}

Integer not_negative(const Integer& x, const char* message) {
  Integer narrow = narrowed(x);
  const Range& range = range_of(narrow);
  if (range.low >= 0) return narrow;
  const Array word = word_of(narrow);
  return integer_in(unless(word, word < constant(0), {ErrorKind::Value, message}),
                    {0, std::max(range.high, 0.0L)});
}

std::optional<int> exponent_of_two(const Integer& x) {
  const Range& range = range_of(x);
  if (!range.is_point() || range.low < 1) return std::nullopt;
  const int exponent = std::ilogb(range.low);
  return range.low == std::ldexp(1.0L, exponent) ? std::optional(exponent) : std::nullopt;
}

// The word that holds both integers, if one does.
std::optional<DType> common_word(const Integer& x, const Integer& y) {
  for (const DType dtype : {DType::Int64, DType::UInt64}) {
    if (range_of(dtype).holds(hull(range_of(x), range_of(y))) && !x->overflowed) return dtype;
  }
  return std::nullopt;
}

Array quotient_across_signs(const Array& x, const Array& y) {
  const Array dividend = abs(x).astype(DType::UInt64);
  const Array divisor = abs(y).astype(DType::UInt64);
  const Array whole = floor_divide(dividend, divisor);
  const Array is_negative = (x < constant(0)) != (y < constant(0));
  const Array rounded_down = where(whole * divisor == dividend, -whole, ~whole);
  const Array quotient = where(is_negative, rounded_down, whole).astype(x.dtype());
  return is_signed(x.dtype()) ? quotient
                              : unless_overflowed(quotient, is_negative & (x != constant(0)));
}

}  // namespace

Integer shift(graph::ScalarOp op, const Integer& x, const Integer& count) {
  return combine(op, x, not_negative(count, "negative shift count, in traced Python ints"));
}

Integer floor_quotient(const Integer& x, const Integer& y) {
  if (const auto bits = exponent_of_two(y)) return combine(ShiftRight, x, integer_constant(*bits));
  const Integer dividend = narrowed(x);
  const Integer divisor = not_zero(y, ErrorKind::ZeroDivision, kIntegerDivision);
  const Range& above = range_of(dividend);
  const Range& below = range_of(divisor);
  const long double least = std::max(below.low, 1.0L);
  const Range range = below.low < 0 ? Range{-magnitude(above), magnitude(above)}
                                    : Range{std::min(std::floor(above.low / least), 0.0L),
                                            std::max(std::floor(above.high / least), 0.0L)};
  const Array a = word_of(dividend);
  const Array b = word_of(divisor);
  const std::optional<DType> dtype = common_word(dividend, divisor);
  if (!dtype) return integer_in(quotient_across_signs(a, b), range);
  const Array quotient = floor_divide(a.astype(*dtype), b.astype(*dtype));
  if (range_of(*dtype).holds(range) || !below.holds(-1)) return integer_in(quotient, range);
  const Array is_least = a == constant(std::numeric_limits<std::int64_t>::min());
  return integer_in(unless_overflowed(quotient, is_least & (b == constant(-1))), range);
}

Integer floor_remainder(const Integer& x, const Integer& y) {
  if (exponent_of_two(y)) return combine(And, x, combine(Subtract, y, integer_constant(1)));
  const Integer divisor = not_zero(y, ErrorKind::ZeroDivision, kIntegerDivision);
  const std::optional<DType> dtype = common_word(x, divisor);
  if (!dtype) return exact_remainder(x, divisor);
  const Range& below = range_of(divisor);
  return integer_in(word_of(x).astype(*dtype) % word_of(divisor).astype(*dtype),
                    {std::min(below.low + 1, 0.0L), std::max(below.high - 1, 0.0L)});
}

Integer absolute_value(const Integer& x) {
  if (range_of(x).low >= 0) return x;
  const Integer narrow = narrowed(x);
  const Range range = {0, magnitude(range_of(narrow))};
  const Array word = abs(word_of(narrow));
  return integer_in(
      range_of(DType::Int64).holds(range) ? word : unless_overflowed(word, word < constant(0)),
      range);
}

Integer whole_power(const Integer& x, const Integer& exponent) {
  const Range& range = range_of(exponent);
  if (!range.is_point() || !Range{0, kLongestProduct}.holds(range)) {
    return combine(Power, x,
                   not_negative(exponent,
                                "a traced Python int to a negative power would be a float. Write "
                                "the base as a float, as in 10.0 ** n"));
  }
  const auto count = static_cast<std::int64_t>(range.low);
  if (count <= 1) return count == 1 ? x : integer_constant(1);
  const Integer half = whole_power(x, integer_constant(count / 2));
  const Integer square = combine(Multiply, half, half);
  return count % 2 == 0 ? square : combine(Multiply, square, x);
}

Integer whole_power(const Integer& x, const Integer& exponent, const Integer& modulus) {
  return modular_power(
      x,
      not_negative(exponent,
                   "pow: a traced exponent cannot be negative. For the inverse modulo a prime p, "
                   "use pow(x, p - 2, p)"),
      not_zero(modulus, ErrorKind::Value, "pow: the modulus cannot be 0"));
}

bool fits_in_float(const Integer& x) { return magnitude(range_of(x)) <= 0x1p53L; }

SplitInteger split(const Integer& x) {
  if (const Range& range = range_of(x); x->overflowed && range.is_point()) {
    const auto high = static_cast<double>(range.low);
    if (std::isfinite(high))
      return {constant(high), constant(static_cast<double>(range.low - high))};
  }
  const Array word = word_of(x);
  if (fits_in_float(x)) return {word.astype(DType::Float64), constant(0.0)};
  const Array bottom = word & constant(0xffffffff);
  const Array upper = (word - bottom).astype(DType::Float64);
  const Array lower = bottom.astype(DType::Float64);
  const Array high = upper + lower;
  return {high, lower - (high - upper)};
}

Array true_quotient(const Integer& x, const Integer& y) {
  const SplitInteger a = split(x);
  SplitInteger b = split(y);
  if (range_of(y).holds(0)) {
    b.high = unless(b.high, b.high == constant(0),
                    {ErrorKind::ZeroDivision, "division by zero, in traced Python ints"});
  }
  Array quotient = divide(a.high, b.high);
  if (fits_in_float(x) && fits_in_float(y)) return quotient;
  const Array rest = fma(-quotient, b.high, a.high) + (a.low - (quotient * b.low));
  return quotient + (rest / b.high);
}

}  // namespace frit::ops
