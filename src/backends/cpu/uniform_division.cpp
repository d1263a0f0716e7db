#include "backends/cpu/uniform_division.h"

namespace frit::cpu {
namespace {

// The upper half of the product of unsigned vectors.
Value multiply_high(FunctionWriter& function, const Value& a, const Value& b) {
  const int bits = 8 * item_size(a.dtype);
  const auto wide = [&](Bits value) { return function.constant(DType::UInt64, value, a.width); };
  if (bits < 64) {
    const Value product = function.binary("mul", function.cast("zext", a, DType::UInt64),
                                          function.cast("zext", b, DType::UInt64));
    return function.cast("trunc", function.binary("lshr", product, wide(bits)), a.dtype);
  }
  const auto high = [&](const Value& x) { return function.binary("lshr", x, wide(32)); };
  const auto low = [&](const Value& x) { return function.binary("and", x, wide(0xffffffff)); };
  const auto multiply_add = [&](const Value& x, const Value& y, const Value& z) {
    return function.binary("add", function.binary("mul", x, y), z);
  };
  const Value a_low = low(a);
  const Value a_high = high(a);
  const Value b_low = low(b);
  const Value b_high = high(b);
  const Value first = multiply_add(a_high, b_low, high(function.binary("mul", a_low, b_low)));
  const Value second = high(multiply_add(a_low, b_high, low(first)));
  return function.binary("add", multiply_add(a_high, b_high, high(first)), second);
}

// The reciprocal is rounded down, so the estimate is the quotient or one less.
Value divide_unsigned(FunctionWriter& function, const Value& dividend, const Value& divisor) {
  const Value reciprocal =
      function.binary("udiv", {"-1", divisor.dtype}, function.lane(divisor, number(0)));
  const Value estimate =
      multiply_high(function, dividend, function.splat(reciprocal, dividend.width));
  const Value rest = function.binary("sub", dividend, function.binary("mul", estimate, divisor));
  const Value is_short = function.binary("icmp uge", rest, divisor);
  return function.binary("add", estimate, function.cast("zext", is_short, dividend.dtype));
}

}  // namespace

Value divide_by_uniform(FunctionWriter& function, const Value& dividend, const Value& divisor) {
  if (!is_signed(dividend.dtype)) return divide_unsigned(function, dividend, divisor);
  const Value zero = function.constant(dividend.dtype, 0, dividend.width);
  const auto with_sign_of = [&](const Value& x, const Value& sign) {
    const Value is_negative = function.binary("icmp slt", sign, zero);
    return function.select(is_negative, function.binary("sub", zero, x), x);
  };
  const Value size = with_sign_of(dividend, dividend);
  const Value quotient = divide_unsigned(function, size, with_sign_of(divisor, divisor));
  return with_sign_of(quotient, function.binary("xor", dividend, divisor));
}

}  // namespace frit::cpu
