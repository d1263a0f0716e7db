// Every way of drawing here inverts the distribution function at the same uniform number, so where
// one takes over from another, the draws differ by rounding alone.

#include <cmath>

#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/flat.h"
#include "frit/manipulation.h"
#include "infer/distributions/log_space.h"
#include "infer/distributions/truncated.h"
#include "ops/core/operands.h"
#include "random/draw.h"
#include "random/implicit.h"
#include "random/parameters.h"
#include "random/words.h"

namespace frit::distributions {
namespace {

using flat::Arrays;
using flat::ArraySpan;

// Over a part that holds less than this share of its tail, the density is a straight line to
// within the square of that, while the tails tell its points apart only to epsilon over that.
double sliver(DType dtype) { return std::cbrt(random::epsilon(dtype)); }

// The quantile of a density whose logarithm rises by the tiny `tilt` from one bound to the other.
Array within_sliver(const Law& law, const Array& share, const Array& tilt) {
  return law[0] + ((law[1] - law[0]) * (share + (0.5 * tilt * share * (1 - share))));
}

// Maps the bits of floats to integers in the same order, and back.
Array in_float_order(const Array& bits) {
  return where(bits < 0, bits ^ std::numeric_limits<std::int64_t>::max(), bits);
}

// Bisects over all float64 numbers, which finds the nearest one in 64 steps at any scale, and
// exactly the integer for a discrete base.
Array quantile(const Law& law, const Tails& target, const Shape& batch) {
  const auto rank_of = [&](const Array& x) {
    return broadcast_to(in_float_order(bitcast(x, DType::Int64)), batch);
  };
  const auto float_at = [](const Array& rank) {
    return bitcast(in_float_order(rank), DType::Float64);
  };
  const auto halve = [&](const Array& /*step*/, ArraySpan ends) {
    const Array middle = (ends[0] & ends[1]) + ((ends[0] ^ ends[1]) >> 1);
    const Tails tails = tails_of(base_of(law), float_at(middle));
    const Array reaches = where(target.below < target.above, tails.below >= target.below,
                                tails.above <= target.above);
    return Arrays{where(reaches, ends[0], middle + 1), where(reaches, middle, ends[1])};
  };
  return float_at(flat::fori_loop(
      0, 64, halve, {{rank_of(law[0]), rank_of(law[1])}, [](std::size_t) { return "an end"; }})[1]);
}

// The same `x`, which now moves with the parameters so as to keep its tails at `target`.
Array with_derivative(const Array& x, const Law& base, const Tails& target) {
  const Array is_low = target.below < target.above;
  Arrays parameters = base.parameters;
  parameters.push_back(where(is_low, target.below, target.above));
  return random::with_implicit_derivative(x, parameters, [&](const Array& y, ArraySpan given) {
    Law moved = base;
    moved.parameters.assign(given.begin(), given.end() - 1);
    const Tails tails = tails_of(moved, y);
    return where(is_low, tails.below, tails.above) - given.back();
  });
}

Array draw_by_inversion(const Law& given, const random::Key& key, const Shape& batch) {
  const Law law = in_dtype(given, DType::Float64);
  const Law& base = base_of(law);
  const Cut cut = cut_of(law);
  const Array log_mass = ops::checked(
      cut.log_mass, cut.log_mass == -kInfinity,
      {ErrorKind::Value,
       "TruncatedDistribution: there is no probability from low to high, so nothing can be drawn"});
  const Array share = random::open_uniform(random::one_to_two(key, batch, DType::Float64));
  const Tails target = {logaddexp(cut.start.below, log(share) + log_mass),
                        logaddexp(cut.end.above, log1p(-share) + log_mass)};
  Array x = quantile(law, target, batch);
  if (law.given_support.is_discrete()) return x.astype(DType::Int64);
  x = with_derivative(x, base, target);
  if (!is_absent(law[0]) && !is_absent(law[1])) {
    const double small = sliver(DType::Float64);
    const Array tilt = log_density_at(base, law[1]) - log_density_at(base, law[0]);
    x = where((cut.fall < small) & (abs(tilt) < small), within_sliver(law, share, tilt), x);
  }
  return x.astype(given.dtype);
}

Array within_far_tail(const FarTail& tail, const Array& scale, const Array& share) {
  const Array outward =
      where(tail.is_above, share, (1 - (random::epsilon(share.dtype()) / 2)) - share);
  const Array linear = -log1p(outward * expm1(-tail.end_decay)) / tail.hazard;
  const Array step = 2 * linear / (1 + sqrt(1 + (2 * linear / tail.hazard)));
  return tail.bound + (scale * where(tail.is_above, step, -step));
}

Array draw_normal(const Law& law, const random::Key& key, const Shape& batch) {
  const Array& loc = base_of(law)[0];
  const Array& scale = base_of(law)[1];
  const auto standardized = [&](const Array& bound) {
    return is_absent(bound) ? bound : where(isinf(bound), bound, (bound - loc) / scale);
  };
  const Array low = standardized(law[0]);
  const Array high = standardized(law[1]);
  const auto between = [&](const Array& a, const Array& b) {
    return loc + (scale * random::truncated_normal(key, a, b, batch, law.dtype));
  };
  if (is_known_to_be_ordinary(law)) return clip(between(low, high), law[0], law[1]);
  const Array width = (law[1] - law[0]) / scale;
  const Array tilt = -0.5 * width * (low + high);
  const Array is_sliver = width + abs(tilt) < sliver(law.dtype);
  const FarTail tail(law);
  // The bounds of these two kinds may have rounded to one number.
  const Array is_special = is_sliver | tail.is_far;
  const Array ordinary = between(where(is_special, -1, low), where(is_special, 1, high));
  const Array share = random::half_open_uniform(random::one_to_two(key, batch, law.dtype));
  const Array x = where(is_sliver, within_sliver(law, share, tilt),
                        where(tail.is_far, within_far_tail(tail, scale, share), ordinary));
  return clip(x, law[0], law[1]);
}

}  // namespace

Array draw_truncated(const Law& law, const random::Key& key, const Shape& batch) {
  random::require_one_key("sample", key);
  return (base_of(law).family->name == "Normal" ? draw_normal : draw_by_inversion)(law, key, batch);
}

}  // namespace frit::distributions
