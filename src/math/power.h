#pragma once

// Powers and roots.

#include "math/exponential.h"
#include "math/logarithm.h"

namespace frit::math {

/// |x|^y
template <Float F>
F magnitude_power(F x, F y) {
  const F base = abs(x);
  const Pair<F> logarithm = precise_log(base);
  const Pair<F> product =
      multiply(Pair<F>{with_log_limits(base, logarithm.high), logarithm.low}, y);
  const Pair<F> bounded = {clamp(product.high, -kExpLimit<F>, kExpLimit<F>),
                           select(abs(product.high) < kExpLimit<F>, product.low, 0)};
  return select((base == 1) | (y == 0), 1, scaled_exp(bounded, F(1)));
}

template <Float F>
F power(F x, F y) {
  const auto is_whole = floor(y) == y;
  const auto is_odd = is_whole & (floor(0.5 * y) != 0.5 * y);
  const auto is_complex = (x < 0) & (x > -kInfinity<F>)&~is_whole;
  const F magnitude = magnitude_power(x, y);
  const F general = select(is_complex, kNan<F>, select(is_odd, copysign(magnitude, x), magnitude));
  // This exponent becomes an exact operation when it is a constant, and the two must agree.
  return select(y == 0.5, sqrt(x), general);
}

/// Whole exponents whose size is below 2^kShortExponentBits need no loop, and no logarithm.
inline constexpr int kShortExponentBits = 4;

template <Float F>
Pair<F> precise_reciprocal(F x) {
  const F high = 1 / x;
  return {high, fma(-high, x, 1) * high};
}

/// The low part means nothing beside a zero, an infinity or a NaN.
template <Float F>
F rounded_power(Pair<F> x) {
  return select(abs(x.low) < abs(x.high), x.high + x.low, x.high);
}

/// Squares and multiplies in twice the precision. shortcuts.cpp takes the same steps for a
/// constant.
template <Float F>
F short_power(F x, F y) {
  const Pair<F> reciprocal = precise_reciprocal(x);
  Pair<F> base = choose(y < 0, reciprocal, Pair<F>{x, 0});
  F exponent = abs(y);
  const auto take_lowest_bit = [&] {
    const F half = 0.5 * exponent;
    exponent = floor(half);
    return exponent != half;
  };
  Pair<F> product = choose(take_lowest_bit(), base, Pair<F>{1, 0});
#pragma GCC unroll 4
  for (int i = 1; i < kShortExponentBits; ++i) {
    base = multiply(base, base);
    product = choose(take_lowest_bit(), multiply(product, base), product);
  }
  // These exponents become exact operations when they are constants, and the two must agree.
  return select(y == 2, x * x, select(y == -1, reciprocal.high, rounded_power(product)));
}

/// Takes the lowest bit of the exponent into the product.
template <Integer I>
void square_and_multiply(I& product, I& base, I& exponent) {
  product = select((exponent & 1) != 0, product * base, product);
  base = base * base;
  exponent = exponent >> 1;
}

template <Integer I>
I power(I x, I y) {
  I product = 1;
  I base = x;
  I exponent = y;
#pragma GCC unroll 4
  for (int i = 0; i < kShortExponentBits; ++i) square_and_multiply(product, base, exponent);
  if constexpr (Signed<I>) {
    // Only 1 and -1 have whole reciprocals, and their powers depend on the lowest bit alone.
    return select((y >= 0) | (x == 1) | (x == -1), product, 0);
  }
  return product;
}

template <Integer I>
I long_power(I base, I exponent) {
  I product = 1;
  repeat_while([&] { return exponent != 0; }, [&] { square_and_multiply(product, base, exponent); },
               product, base, exponent);
  return product;
}

template <Float F>
F hypot(F x, F y) {
  const F larger = at_least(abs(x), abs(y));
  const F smaller = at_most(abs(y), abs(x));
  // Scaling by a power of two keeps the larger square away from overflow and from denormals.
  constexpr ElementOf<F> kSafe = by_precision<F>(0x1p50, 0x1p450);
  constexpr ElementOf<F> kUp = by_precision<F>(0x1p100, 0x1p700);
  const auto scale = [&](F when_large, F when_small) {
    return select(larger > kSafe, when_large, select(larger < 1 / kSafe, when_small, 1));
  };
  const F a = larger * scale(1 / kUp, kUp);
  const F b = smaller * scale(1 / kUp, kUp);
  const F length = sqrt(fma(a, a, b * b)) * scale(kUp, 1 / kUp);
  return select((abs(x) == kInfinity<F>) | (abs(y) == kInfinity<F>), kInfinity<F>, length);
}

template <Float F>
F cbrt(F x) {
  const auto [exponent, mantissa] = decompose(abs(x));
  const F shifted = fma(exponent, 1.0 / 3, kRounder<F> + kExponentBias<F>);
  const F left_over = fma(shifted - (kRounder<F> + kExponentBias<F>), -3, exponent);
  const auto by_left_over = [&](F below, F above) {
    return select(left_over < 0, below, select(left_over > 0, above, 1));
  };
  const F cube = mantissa * by_left_over(0.5, 2);
  const F guess = polynomial(mantissa - 1, kCbrt<ElementOf<F>>) *
                  by_left_over(0.79370052598409974, 1.2599210498948732);
  const Pair<F> square = exact_product(guess, guess);
  const F excess = fma(square.low, guess, fma(square.high, guess, -cube));
  const F root = guess - excess / (3 * square.high);
  const F magnitude = root * from_word<F>(word_of(shifted) << kMantissaBits<F>);
  return select((x != 0) & (abs(x) < kInfinity<F>), copysign(magnitude, x), x);
}

template <>
inline constexpr auto kDefinition<ScalarOp::Power> =
    WithRarePath{.is_rare = []<Integer I>(I /*x*/, I y) { return y >= (1 << kShortExponentBits); },
                 .common = []<Number V>(V x, V y) { return power(x, y); },
                 .rare = []<Integer I>(I x, I y) { return long_power(x, y); }};
template <>
inline constexpr auto kSpecialCase<ScalarOp::Power> = SpecialCase{
    .applies = []<Float F>(F /*x*/,
                           F y) { return (floor(y) == y) & (abs(y) < (1 << kShortExponentBits)); },
    .formula = []<Float F>(F x, F y) { return short_power(x, y); }};
template <>
inline constexpr auto kDefinition<ScalarOp::Hypot> = []<Float F>(F x, F y) { return hypot(x, y); };
template <>
inline constexpr auto kDefinition<ScalarOp::Cbrt> = [](Float auto x) { return cbrt(x); };

}  // namespace frit::math
