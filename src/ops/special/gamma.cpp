#include <array>
#include <cmath>
#include <numbers>

#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/special.h"
#include "ops/core/operands.h"
#include "ops/core/without_derivative.h"
#include "ops/special/incomplete.h"
#include "ops/special/shared.h"

namespace frit::special {
namespace {

using ops::constant;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
// Up to here, the recurrence gives each factorial that a float64 holds exactly.
constexpr int kMostFactors = 23;

// Taylor's series of 1 / gamma(1 + z), for |z| <= 1/2.
Array reciprocal_gamma_near_one(const Array& z) {
  constexpr std::array kCoefficients = {
      5.100370287454476e-13,   -3.696805618642206e-12, 7.782263439905071e-12,
      1.0434267116911005e-10,  -1.18127457048702e-09,  5.002007644469223e-09,
      6.116095104481416e-09,   -2.056338416977607e-07, 1.133027231981696e-06,
      -1.2504934821426706e-06, -2.013485478078824e-05, 0.0001280502823881162,
      -0.00021524167411495098, -0.0011651675918590652, 0.0072189432466631,
      -0.009621971527876973,   -0.04219773455554433,   0.16653861138229148,
      -0.04200263503409524,    -0.6558780715202539,    0.5772156649015329};
  Array series = constant(0);
  for (const double coefficient : kCoefficients) series = (series + constant(coefficient)) * z;
  return series + constant(1);
}

// For x >= -1/2. Stirling's power is taken in two halves, so that it overflows only with the
// result.
Array gamma_without_reflection(const Array& x) {
  const Array whole = rint(x);
  Array product = where(whole == constant(0), reciprocal(x), constant(1));
  for (int k = 1; k < kMostFactors; ++k)
    product = where(whole > constant(k), product * (x - constant(k)), product);
  const Array capped = minimum(x, constant(x.dtype() == DType::Float32 ? 36 : 172));
  const Array root = power(capped, (constant(0.5) * capped) - constant(0.25));
  const Array far =
      root * exp(-capped) * (constant(2.5066282746310007) * exp(stirling_remainder(capped))) * root;
  return where(whole > constant(kMostFactors), far, product / reciprocal_gamma_near_one(x - whole));
}

Array gamma_of_real(const Array& x) {
  const Array reflects = x < constant(-0.5);
  const Array direct = gamma_without_reflection(where(reflects, -x, x));
  const Array reflected =
      where(x == rint(x), constant(kNan), constant(-std::numbers::pi) / (x * sin_pi(x)) / direct);
  return where(reflects, reflected, direct);
}

// `value`, differentiated through the logarithm of its size. The derivative in one factor of a
// product can overflow or vanish long before the product does.
Array with_logarithm(const Array& value, const Array& logarithm) {
  const Array fixed = ops::without_derivative(logarithm);
  return where(isfinite(fixed), ops::without_derivative(value) * exp(logarithm - fixed), value);
}

// At 0, only the upper tail has a derivative in x.
Array lower_tail(const Tails& tails, const Array& x) {
  return where(x == constant(0), constant(0) - expm1(tails.above), exp(tails.below));
}

Array gamma_sign(const Array& x) { return where(x > constant(0), constant(1), sign(sin_pi(x))); }

Array tail_of_gamma(std::string_view operation, const Array& a, const Array& x, bool is_upper) {
  const ops::Composition composition;
  const auto [shape, point] = as_real(operation, a, x);
  const Array full_point = broadcast_to(point, broadcast_shapes(shape.shape(), point.shape()));
  const Tails tails =
      gamma_tails(broadcast_to(shape, full_point.shape()), full_point, log(full_point));
  const Array at_zero =
      where(point > constant(0), constant(is_upper ? 0.0 : 1.0), full({}, kNan, point.dtype()));
  const Array value =
      where(shape == constant(0), at_zero, is_upper ? exp(tails.above) : lower_tail(tails, point));
  return composition.finish(
      where((shape >= constant(0)) & (point >= constant(0)), value, constant(kNan)));
}

}  // namespace

Array sin_pi(const Array& x) {
  const Array whole = rint(x);
  const Array near = sin(constant(std::numbers::pi) * (x - whole));
  return where(floor(constant(0.5) * whole) * constant(2) == whole, near, -near);
}

Array gamma(const Array& x) {
  const ops::Composition composition;
  const Array y = as_real("gamma", x);
  const Array value = gamma_of_real(y);
  return composition.finish(y.node()->trace == 0 ? value : with_logarithm(value, gammaln(y)));
}

Array factorial(const Array& n) {
  const ops::Composition composition;
  const Array count = is_inexact(n.dtype()) ? as_real("factorial", n) : n.astype(DType::Float64);
  return composition.finish(where(count < constant(0), constant(0), gamma(count + constant(1))));
}

Array beta(const Array& a, const Array& b) {
  const ops::Composition composition;
  const auto [first, second] = as_real("beta", a, b);
  const Array cancels = poles_cancel(first, second);
  const Array count = maximum(first, second);
  const Array x = where(cancels, constant(1) - (first + second), first);
  const Array y = where(cancels, count, second);
  const Array parity = where(cancels & (remainder(count, constant(2)) == constant(1)), constant(-1),
                             ones_like(count));
  const Array total = x + y;
  const Array direct = parity * gamma_of_real(x) / gamma_of_real(total) * gamma_of_real(y);
  const Array signs = parity * gamma_sign(x) * gamma_sign(y) * gamma_sign(total);
  const Array logarithm = betaln(first, second);
  const Array by_logarithm =
      where(signs < constant(0), constant(-1), ones_like(total)) * exp(logarithm);
  return composition.finish(with_logarithm(
      where(isfinite(direct) & (direct != constant(0)), direct, by_logarithm), logarithm));
}

Array comb(const Array& n, const Array& k) {
  const ops::Composition composition;
  const bool are_integers = !is_inexact(ops::promote(n, k));
  const auto [all, some] = as_real("comb", are_integers ? asarray(n, DType::Float64) : n, k);
  const Array one = constant(1);
  const Array others = all - some + one;
  const Array ways = reciprocal((all + one) * beta(others, some + one));
  const Array is_count = (all == rint(all)) & (some == rint(some));
  const Array rounded =
      with_logarithm(where(is_count, rint(ways), ways), -log1p(all) - betaln(others, some + one));
  return composition.finish(where((some < constant(0)) | (some > all), constant(0), rounded));
}

Array gammainc(const Array& a, const Array& x) { return tail_of_gamma("gammainc", a, x, false); }
Array gammaincc(const Array& a, const Array& x) { return tail_of_gamma("gammaincc", a, x, true); }

Array betainc(const Array& a, const Array& b, const Array& x) {
  const ops::Composition composition;
  const DType dtype = as_real("betainc", zeros({}, result_type(std::vector{a, b, x}))).dtype();
  const std::vector<Array> all =
      broadcast_arrays({asarray(a, dtype), asarray(b, dtype), asarray(x, dtype)});
  const Array& point = all[2];
  const Array value = lower_tail(
      beta_tails(all[0], all[1], {point, constant(1) - point, log(point), log1p(-point)}), point);
  const Array is_valid = (all[0] > constant(0)) & (all[1] > constant(0)) & (point >= constant(0)) &
                         (point <= constant(1));
  return composition.finish(where(is_valid, value, constant(kNan)));
}

}  // namespace frit::special
