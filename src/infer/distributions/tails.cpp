#include "infer/distributions/tails.h"

#include <numbers>

#include "frit/elementwise.h"
#include "frit/special.h"
#include "infer/distributions/log_space.h"

namespace frit::distributions {
namespace {

// -|z|, with a derivative of 1 at 0.
Array leftward(const Array& z) { return where(z > 0, -z, z); }

}  // namespace

Tails normal_tails(const Array& z) { return {special::log_ndtr(z), special::log_ndtr(-z)}; }

Tails cauchy_tails(const Array& z) {
  return from_one_tail(z <= 0, log(atan2(1, -leftward(z))) - kLogPi);
}

// 1 / (1 + z^2 / df) has a beta distribution, whose upper tail is the mass between -z and z.
Tails student_tails(const Array& df, const Array& z) {
  const Array w = leftward(z) / sqrt(df);
  const Array x = 1 / (1 + square(w));
  const special::Share share = {x, where(w > -1, square(w) * x, 1 - x), -log_one_plus_square(w),
                                -log_one_plus_square(1 / w)};
  const Array half_df = 0.5 * df;
  const auto [is_outer, log_factor] =
      special::beta_tail_by_fraction(half_df, scalar_like(z, 0.5), share);
  // The root of 1 - x is written so that it is smooth at the centre.
  const Array both_sides =
      where(is_outer, (half_df * share.log) + log_factor, log1p(w * sqrt(x) * exp(log_factor)));
  return from_one_tail(z <= 0, both_sides - std::numbers::ln2);
}

}  // namespace frit::distributions
