// Inverts the distribution function: through erf near the centre, as JAX does, and through the
// logarithm of the tail's mass where erf is too close to 1 to tell points apart.

#include <cmath>
#include <numbers>

#include "frit/special.h"
#include "random/draw.h"
#include "random/parameters.h"
#include "random/words.h"

namespace frit::random {
namespace {

// An interval that starts this far out is a tail. Nearer in, erf loses at most four bits.
constexpr double kTailStart = 2;
// From here on the Mills ratio comes from its asymptotic series. erfc is still a normal float32.
constexpr double kSeriesStart = 12;

Array uniform_of(const Draw& draw) {
  return half_open_uniform(one_to_two(draw.key, draw.shape, draw.dtype));
}

/// The next float above `x`, which is not +infinity.
Array next_up(const Array& x) {
  const DType integer = integer_dtype(item_size(x.dtype()), true);
  const Array bits = bitcast(x, integer);
  return bitcast(where(x < 0, bits - 1, bitcast(abs(x), integer) + 1), x.dtype());
}

Array strictly_inside(const Array& x, const Draw& draw) {
  const Array least = next_up(draw.parameters[0]);
  const Array greatest = -next_up(-draw.parameters[1]);
  const Array raised = where(x < least, least, x);
  return where(greatest < raised, greatest, raised);
}

Array central_quantile(const Array& u, const Array& lower, const Array& upper) {
  const double limit = 1 - epsilon(u.dtype()) / 2;  // erfinv is infinite at 1.
  const Array a = maximum(special::erf(lower / std::numbers::sqrt2), -limit);
  const Array b = minimum(special::erf(upper / std::numbers::sqrt2), limit);
  return std::numbers::sqrt2 * special::erfinv(u * (b - a) + a);
}

/// The mass beyond x over the density at x, for x >= 0.
Array mills_ratio(const Array& x) {
  const Array z = x / std::numbers::sqrt2;
  const Array near = std::sqrt(std::numbers::pi / 2) * special::erfc(z) * exp(z * z);
  const Array reciprocal = 1 / x;
  const Array w = reciprocal * reciprocal;
  Array series = 1;
  for (int k = x.dtype() == DType::Float32 ? 5 : 15; k > 0; --k)
    series = fma((1 - 2 * k) * w, series, 1);
  return where(x < kSeriesStart, near, series * reciprocal);
}

/// For lower >= kTailStart. It works with the step from `lower`, so that no square overflows.
Array tail_quantile(const Array& u, const Array& lower, const Array& upper) {
  const Array ratio_at_lower = mills_ratio(lower);
  // -log(mass beyond lower + step / mass beyond lower), whose slope is 1 / ratio.
  const auto decay = [&](const Array& step, const Array& ratio) {
    return step * (lower + 0.5 * step) - log(ratio / ratio_at_lower);
  };
  // Selecting keeps an infinite bound out of the derivatives.
  const Array kept = where(isinf(upper), 1, -expm1(-decay(upper - lower, mills_ratio(upper))));
  const Array target = -log1p(-u * kept);
  Array step = 2 * target / (lower + sqrt(lower * lower + 2 * target));
  // The start is within 0.2, and each of Newton's steps more than squares the error.
  for (int i = 0; i < (u.dtype() == DType::Float32 ? 3 : 4); ++i) {
    const Array ratio = mills_ratio(lower + step);
    step = step - (decay(step, ratio) - target) * ratio;
  }
  return lower + step;
}

Array central_recipe(const Draw& draw) {
  return strictly_inside(central_quantile(uniform_of(draw), draw.parameters[0], draw.parameters[1]),
                         draw);
}

Array general_recipe(const Draw& draw) {
  const Array& lower = draw.parameters[0];
  const Array& upper = draw.parameters[1];
  const Array u = uniform_of(draw);
  const Array in_right_tail = lower >= kTailStart;
  const Array in_left_tail = upper <= -kTailStart;
  const Array mirrored = (1 - epsilon(draw.dtype) / 2) - u;
  const Array tail =
      tail_quantile(where(in_left_tail, mirrored, u), where(in_left_tail, -upper, lower),
                    where(in_left_tail, -lower, upper));
  // In a tail, bounds of 0 keep erfinv off its slow path.
  const Array is_tail = in_left_tail | in_right_tail;
  const Array central = central_quantile(u, where(is_tail, 0, lower), where(is_tail, 0, upper));
  return strictly_inside(where(is_tail, where(in_left_tail, -tail, tail), central), draw);
}

}  // namespace

Array truncated_normal(const Key& key, const Array& lower, const Array& upper,
                       const std::optional<Shape>& shape, DType dtype) {
  constexpr std::string_view kName = "truncated_normal";
  const Array high = as_float(kName, upper, dtype);
  const Array low = require(
      {kName, "lower", "must be below upper"}, [](const auto& a, const auto& b) { return a < b; },
      as_float(kName, lower, dtype), high);
  // Both recipes give the same bits near the centre, but the first is several times faster.
  const bool is_central = ops::is_known(low) && ops::known_value<double>(low) < kTailStart &&
                          ops::is_known(high) && ops::known_value<double>(high) > -kTailStart;
  return sample(is_central ? central_recipe : general_recipe,
                make_draw(kName, key, shape, dtype, {low, high}));
}

}  // namespace frit::random
