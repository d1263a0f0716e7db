#include <array>
#include <numbers>

#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/special.h"
#include "ops/core/operands.h"
#include "ops/mathematical/taps.h"
#include "ops/special/shared.h"

namespace frit::special {
namespace {

using ops::constant;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// Euler and Maclaurin's formula for the sum of (k + q)^-s, with q > 0. `s_less_one` is given apart,
// since the pole would magnify its rounding.
Array hurwitz_sum(const Array& s, const Array& s_less_one, const Array& q) {
  constexpr int kTerms = 10;
  // B(2k) / (2k)!
  constexpr std::array kBernoulli = {
      0.08333333333333333,    -0.001388888888888889,   3.306878306878307e-05,
      -8.267195767195768e-07, 2.08767569878681e-08,    -5.284190138687493e-10,
      1.3382536530684679e-11, -3.3896802963225827e-13, 8.586062056277845e-15,
      -2.174868698558062e-16, 5.5090028283602295e-18,  -1.3954464685812522e-19};
  const Array end = q + constant(kTerms);
  const Array inverse_square = reciprocal(square(end));
  Array series = constant(0);
  for (std::size_t k = kBernoulli.size(); k-- > 0;)
    series = constant(kBernoulli[k]) +
             (series * (s + constant((2 * k) + 1)) * (s + constant((2 * k) + 2)) * inverse_square);
  const Array last = power(end, -s);
  const Array tail =
      (power(end, -s_less_one) / s_less_one) +
      where(last == constant(0), constant(0), last * (constant(0.5) + (s / end * series)));
  const auto add_term = [&](const Array& k, const ops::Totals& total) {
    return ops::Totals{total[0] + power(q + (constant(kTerms - 1) - k).astype(q.dtype()), -s)};
  };
  return ops::repeat(kTerms, {tail}, add_term)[0];
}

// The terms with a negative base are the difference of two more sums, and need a whole `s`.
Array hurwitz(const Array& s, const Array& q) {
  const Array one = constant(1);
  const auto sum_from = [&](const Array& start) { return hurwitz_sum(s, s - one, start); };
  const Array is_negative = q < constant(0);
  const Array fraction = q - floor(q);
  const Array parity = where(s % constant(2) == constant(0), one, -ones_like(s));
  const Array below =
      where(s == rint(s), parity * (sum_from(ceil(q) - q) - sum_from(one - q)), constant(kNan));
  const Array total =
      sum_from(where(is_negative, fraction, q)) + where(is_negative, below, constant(0));
  const Array is_pole = (s == one) | ((q <= constant(0)) & (fraction == constant(0)));
  return where(s < one, constant(kNan), where(is_pole, constant(kInfinity), total));
}

}  // namespace

Array zeta(const Array& x, const Array& q) {
  const ops::Composition composition;
  const auto [s, start] = as_real("zeta", x, q);
  return composition.finish(hurwitz(s, start));
}

// Riemann's functional equation serves the negative numbers.
Array zeta(const Array& x) {
  const ops::Composition composition;
  const Array s = as_real("zeta", x);
  const Array one = constant(1);
  const Array reflects = s < constant(0);
  const Array direct =
      hurwitz_sum(where(reflects, one - s, s), where(reflects, -s, s - one), ones_like(s));
  const Array size = gamma(one - s) * power(constant(2 * std::numbers::pi), s - one);
  const Array large_size = exp(gammaln(one - s) + ((s - one) * constant(2 * kLogRootTwoPi)));
  const Array wave = constant(2) * sin_pi(constant(0.5) * s);
  const Array reflected = where(isfinite(size), wave * size,
                                where(wave == constant(0), constant(0), wave * large_size)) *
                          direct;
  return composition.finish(where(reflects, reflected, direct));
}

Array polygamma(const Array& n, const Array& x) {
  const ops::Composition composition;
  const Array point = is_inexact(x.dtype()) ? as_real("polygamma", x) : x.astype(DType::Float64);
  const Array order = asarray(n, point.dtype());
  const Array signs = where(order % constant(2) == constant(0), constant(-1), ones_like(order));
  const Array higher = signs * gamma(order + constant(1)) * hurwitz(order + constant(1), point);
  const Array is_order = (order >= constant(0)) & (order == rint(order));
  return composition.finish(
      where(order == constant(0), digamma(point), where(is_order, higher, constant(kNan))));
}

}  // namespace frit::special
