// The formulas for tanh and the inverse functions are from W. Kahan, "Branch cuts for complex
// elementary functions" (1987). Special values follow C99's annex G.
#include <cmath>
#include <numbers>

#include "frit/creation.h"
#include "ops/complex/parts.h"

namespace frit {
namespace {

using ops::constant;
using std::numbers::ln2;
using std::numbers::pi;

// From here on, exp(x) may overflow although its product with a sine does not. It is then taken as
// two factors.
constexpr double kLargeExponent = 80;
// From here on, the slope of tanh keeps its digits only if it comes from the distance to 1.
constexpr double kLevel = 3;
// From here on, z * z + 1 rounds to z * z.
constexpr double kFar = 1e9;

Array halved(const Array& x) { return x * constant(0.5); }

// x * y, but a zero stays a zero beside an infinity or NaN.
Array times(const Array& x, const Array& y) {
  const Array product = x * y;
  const Array is_first = x == constant(0);
  const Array zero = where(is_first, x, y);
  return where(isnan(product) & (zero == constant(0)),
               where(where(is_first, y, x) < constant(0), -zero, zero), product);
}

// cos(y) + i sin(y), to be multiplied by a function of x. An infinite product has an infinite real
// part even if its angle is unknown.
Complex turn(const Complex& z) {
  return {where(isinf(z.real) & ~isfinite(z.imag), constant(1), cos(z.imag)), sin(z.imag)};
}

Complex exponential(const Complex& z, Array (*magnitude)(const Array&)) {
  const Array is_large = z.real > constant(kLargeExponent);
  // Taking off a whole number keeps exp2 exact for whole numbers.
  const Array taken = where(is_large & isfinite(z.real), floor(halved(z.real)), constant(0));
  const Array first = magnitude(z.real - taken);
  const Array second = magnitude(taken);
  const auto [cosine, sine] = turn(z);
  const Complex result = {times(first * cosine, second), times(times(first, sine), second)};
  // Only -infinity, and no underflow, makes the angle irrelevant.
  return where(isfinite(z.real) & ~isfinite(z.imag), Complex{sine, sine}, result);
}

// along(x) cos(y) + i across(x) sin(y), where those two are sinh and cosh in either order.
Complex hyperbolic(const Complex& z, bool is_sine) {
  const Array is_large = abs(z.real) > constant(kLargeExponent);
  const Array x = where(is_large, halved(z.real), z.real);
  const Array odd = sinh(x);
  const Array even = cosh(x);
  const Array rest = where(is_large, even + even, constant(1));
  const auto [cosine, sine] = turn(z);
  return {times(is_sine ? odd : even, cosine) * rest,
          times(times(is_sine ? even : odd, sine), rest)};
}

Array is_far(const Complex& z) {
  return (abs(z.real) > constant(kFar)) | (abs(z.imag) > constant(kFar));
}

Array half_length(const Complex& z) { return hypot(halved(z.real), halved(z.imag)); }

// What asin and acos share.
struct Arc {
  explicit Arc(const Complex& z)
      : below(sqrt(Complex{constant(1) - z.real, -z.imag})),
        above(sqrt(Complex{constant(1) + z.real, z.imag})),
        far(is_far(z)),
        height(asinh(where(far, flipped(half_length(z), z.imag),
                           (below.real * above.imag) - (below.imag * above.real)))) {
    height = where(far, height + flipped(constant(ln2).astype(z.dtype()), z.imag), height);
  }

  Complex below;
  Complex above;
  Array far;
  /// The imaginary part of asin.
  Array height;
};

Array is_zero_beside_nan(const Array& part, const Array& other) {
  return (part == constant(0)) & isnan(other);
}

}  // namespace

Complex exp(const Complex& z) { return exponential(z, exp); }

Complex exp2(const Complex& z) { return exponential({z.real, z.imag * constant(ln2)}, exp2); }

Complex expm1(const Complex& z) {
  const Complex whole = exp(z);
  const Array half_sine = sin(halved(z.imag));
  const Array near_zero = (expm1(z.real) * cos(z.imag)) - (constant(2) * half_sine * half_sine);
  // Adding 0 turns -0 into +0.
  return {where(abs(z.real) < constant(1), near_zero + constant(0.0), whole.real - constant(1)),
          whole.imag};
}

Complex log(const Complex& z) {
  const SafeScale scale(z);
  const Complex safe = scaled(z, scale.factor());
  const Array length = hypot(safe.real, safe.imag);
  const Array general =
      log(length) - scale.map([](double factor) { return std::ilogb(factor) * ln2; });
  const auto [greater, lesser] = where(abs(z.real) < abs(z.imag), {z.imag, z.real}, z);
  const Array excess = fma(lesser, lesser, (greater - constant(1)) * (greater + constant(1)));
  return {where(abs(excess) < constant(0.5), halved(log1p(excess)), general),
          atan2(z.imag, z.real)};
}

Complex log1p(const Complex& z) {
  const Complex general = log(Complex{z.real + constant(1), z.imag});
  const Array excess = fma(z.imag, z.imag, z.real * (z.real + constant(2)));
  return {where(abs(excess) < constant(0.5), halved(log1p(excess)), general.real), general.imag};
}

Complex sinh(const Complex& z) { return hyperbolic(z, true); }

Complex cosh(const Complex& z) { return hyperbolic(z, false); }

Complex tanh(const Complex& z) {
  const auto& [x, y] = z;
  const Array tangent = tan(y);
  const Array secant_squared = constant(1) + (tangent * tangent);
  const Array sine = sinh(x);
  const Array cosine = sqrt(constant(1) + (sine * sine));
  const Array divisor = constant(1) + (secant_squared * sine * sine);
  const Complex general = {
      where(is_zero_beside_nan(x, tangent), x, secant_squared * cosine * sine / divisor),
      where(is_zero_beside_nan(y, x), y, tangent / divisor)};
  // There it is 1 - 2 w / (1 + w), for w = exp(-2z).
  const Array size = exp(constant(-2) * abs(x));
  const Array decay = (size + size) / secant_squared;
  const Array twice_real = (constant(2) - secant_squared) * decay;
  const Array norm = constant(1) + (twice_real + (size * size));
  const Complex rest = where(
      isinf(x), Complex{zeros_like(x), flipped(zeros_like(y), y)},
      {(twice_real + (constant(2) * size * size)) / norm, (tangent + tangent) * decay / norm});
  const Complex saturated = {flipped(constant(1) - rest.real, x), rest.imag};
  return where((abs(x) > constant(kLevel)) & (isinf(x) | isfinite(y)), saturated, general);
}

Complex asin(const Complex& z) {
  const Arc arc(z);
  const Array cosine = (arc.below.real * arc.above.real) - (arc.below.imag * arc.above.imag);
  const Array angle = atan2(z.real, where(arc.far, unsigned_part(z.imag), cosine));
  return {where(is_zero_beside_nan(z.real, z.imag), z.real, angle), arc.height};
}

Complex acos(const Complex& z) {
  const Arc arc(z);
  const Array angle = atan2(where(arc.far, unsigned_part(z.imag), arc.below.real),
                            where(arc.far, z.real, arc.above.real));
  return {where(is_zero_beside_nan(z.real, z.imag), constant(pi / 2),
                where(arc.far, angle, angle + angle)),
          -arc.height};
}

Complex acosh(const Complex& z) {
  const Complex arc = acos(z);
  return {flipped(-arc.imag, z.imag), flipped(arc.real, z.imag)};
}

Complex atanh(const Complex& z) {
  const Array x = unsigned_part(z.real);
  const Array& y = z.imag;
  const Array gap = constant(1) - x;
  const Array to_pole = hypot(gap, y);
  const Array growth =
      where(to_pole < constant(1 / kFar), halved(log(constant(1) + x) - log(to_pole)),
            constant(0.25) * log1p(constant(4) * x / ((gap * gap) + (y * y))));
  const Complex near = {where(is_zero_beside_nan(x, y), x, growth),
                        halved(atan2(y + y, (gap * (constant(1) + x)) - (y * y)))};

  // Far out, it is 1 / z + i pi / 2.
  const Array length = half_length(z);
  const auto over_square = [&](const Array& part) {
    return where(isinf(length), constant(0), constant(0.25) * part / length / length);
  };
  const Array quarter_turn = flipped(constant(pi / 2).astype(z.dtype()), y);
  const Complex far = {over_square(x), where(isnan(y), y, quarter_turn - over_square(y))};
  const Complex result = where(is_far(z), far, near);
  return {flipped(result.real, z.real), result.imag};
}

}  // namespace frit
