#include "infer/distributions/truncated.h"

#include <cmath>
#include <numbers>

#include "frit/elementwise.h"
#include "infer/distributions/log_space.h"
#include "ops/core/operands.h"

namespace frit::distributions {
namespace {

bool is_single(const Law& law) { return law.dtype == DType::Float32; }

Tails tails_at(const Law& base, const Array& bound) {
  if (!is_absent(bound)) return tails_of(base, bound);
  const Tails at_start = {scalar_like(bound, -kInfinity), scalar_like(bound, 0)};
  return ops::known_value<double>(bound) < 0 ? at_start : at_start.swapped();
}

// An estimate of a part's log probability, and how much the log density varies over the part.
struct Estimate {
  Array log_mass;
  Array variation;
};

// Gauss's rule of three points: for the integral from `low` to `high` or, with a discrete base, for
// the sum over the integers from one to the other.
Estimate by_quadrature(const Law& base, const Array& low, const Array& high, bool is_discrete) {
  const Array width = is_discrete ? high - low + 1 : high - low;
  const Array grain = is_discrete ? square(1 / width) : scalar_like(width, 0);
  const Array spread = maximum((3 - (7 * grain)) / 20, 1.0 / 16);
  const Array weight = (1 - grain) / (24 * spread);
  const Array middle = low + (0.5 * (high - low));
  const Array reach = width * sqrt(spread);
  const Array centre = log_density_at(base, middle);
  const Array left = log_density_at(base, middle - reach) - centre;
  const Array right = log_density_at(base, middle + reach) - centre;
  return {centre + log(width) + log1p(weight * (expm1(left) + expm1(right))),
          abs(left) + abs(right)};
}

Estimate narrow_mass(const Law& law) {
  const Law& base = base_of(law);
  if (law.given_support.is_discrete())
    return by_quadrature(base, ceil(law[0]), floor(law[1]), true);
  Estimate estimate = by_quadrature(base, law[0], law[1], false);
  if (base.family->name != "Laplace") return estimate;
  // The rule needs a smooth density, and this one has a kink.
  const Array across = -0.5 * (expm1((law[0] - base[0]) / base[1]) +  //
                               expm1((base[0] - law[1]) / base[1]));
  estimate.log_mass =
      where((law[0] < base[0]) & (base[0] < law[1]), log(across), estimate.log_mass);
  return estimate;
}

Terms truncated_log_density(const Law& law, const Point& x) {
  const Law& base = base_of(law);
  Terms terms = base.family->log_density(base, x);
  terms.push_back({cut_of(law).log_mass, -1});
  const bool may_be_far = base.family->name == "Normal" && !is_known_to_be_ordinary(law);
  if (!may_be_far) return terms;
  const FarTail tail(law);
  const Array step = where(tail.is_above, x.value - tail.bound, tail.bound - x.value) / base[1];
  const Array far = log(tail.hazard / base[1]) - log_one_minus_exp(-tail.end_decay) -
                    (step * (tail.distance + (0.5 * step)));
  return {{where(tail.is_far, far, sum_of(terms, law.dtype))}};
}

constexpr Family kTruncated = {
    .name = "TruncatedDistribution",
    .parameters = {{{"low"}, {"high"}}},
    .support = [](const Law& law) { return law.given_support; },
    .log_density = truncated_log_density,
    .draw = draw_truncated,
    .parts_share_batch = true,
};

// FarTail's formulas are off by 2 / distance^4, and the plain ones by epsilon * distance^2.
double far_distance(const Law& law) { return is_single(law) ? 20 : 500; }

}  // namespace

bool is_absent(const Array& bound) {
  return ops::is_known(bound) && std::isinf(ops::known_value<double>(bound));
}

Cut cut_of(const Law& law) {
  const bool is_discrete = law.given_support.is_discrete();
  const bool shifts = is_discrete && !is_absent(law[0]);
  const Tails start = tails_at(base_of(law), shifts ? ceil(law[0]) - 1 : law[0]);
  const Tails end = tails_at(base_of(law), law[1]);
  // The difference is taken in the tail that holds the interval, where it cancels least.
  const Array is_high = start.below > -std::numbers::ln2;
  const Array larger = where(is_high, start.above, end.below);
  const Array smaller = where(is_high, end.above, start.below);
  const Array fall = where(smaller == -kInfinity, kInfinity, larger - smaller);
  const Array difference = larger + log_one_minus_exp(-fall);
  if (is_absent(law[0]) || is_absent(law[1])) return {start, end, difference, fall};
  // The difference is off by epsilon / fall, and the quadrature by variation^6 / 3000.
  const double narrow = is_single(law) ? 0.25 : 0.03;
  const Estimate estimate = narrow_mass(law);
  const Array is_narrow = (fall < narrow) & (estimate.variation < narrow);
  return {start, end, where(is_narrow, estimate.log_mass, difference), fall};
}

bool is_known_to_be_ordinary(const Law& law) {
  const Law& base = base_of(law);
  for (const Array& each : {law[0], law[1], base[0], base[1]}) {
    if (!ops::is_known(each)) return false;
  }
  const auto number = [](const Array& x) { return ops::known_value<double>(x); };
  // With room for the rounding of FarTail's own test.
  const double reach = 0.5 * far_distance(law) * number(base[1]);
  return number(law[0]) < number(base[0]) + reach && number(law[1]) > number(base[0]) - reach &&
         number(law[1]) - number(law[0]) > 0.01 * number(base[1]);
}

FarTail::FarTail(const Law& law)
    : is_above(law[0] > base_of(law)[0]),
      bound(where(is_above, law[0], law[1])),
      distance(where(is_above, bound - base_of(law)[0], base_of(law)[0] - bound) / base_of(law)[1]),
      is_far(distance > far_distance(law)),
      hazard(distance + (1 / distance)),
      end_decay(
          where(isinf(law[1] - law[0]), kInfinity, decay((law[1] - law[0]) / base_of(law)[1]))) {}

Array FarTail::decay(const Array& step) const { return step * (hazard + (0.5 * step)); }

Distribution TruncatedDistribution(const Distribution& base, const std::optional<Array>& low,
                                   const std::optional<Array>& high) {
  require_tails(base.law());
  Law law = make_law(kTruncated, {low.value_or(-kInfinity), high.value_or(kInfinity)});
  law.batch = ops::broadcast_shapes(kTruncated.name, law.batch, base.batch_shape());
  law.parts = {base};

  Constraint& support = law.given_support = base.support();
  if (low) support.lower = support.lower ? maximum(*support.lower, *low) : *low;
  if (high) support.upper = support.upper ? minimum(*support.upper, *high) : *high;
  support.excludes_bounds = support.excludes_bounds && !low && !high;
  if (support.lower && support.upper) {
    const Array is_wide = support.is_discrete() ? ceil(*support.lower) <= floor(*support.upper)
                                                : *support.lower < *support.upper;
    law.parameters[1] = require(kTruncated.name, "high",
                                "be above low, within the distribution's support", law[1], is_wide);
  }
  return Distribution(std::move(law));
}

}  // namespace frit::distributions
