#include "optimize/line_search.h"

namespace frit::optimize {
namespace {

using namespace solvers;

// Wolfe's conditions: this share of the expected decrease, and at most this share of the slope.
constexpr double kDecrease = 1e-4;
constexpr double kCurvature = 0.9;
constexpr int kMostTrials = 40;
constexpr double kGrowth = 4;
// A trial keeps this share of the bracket away from its ends, so that the bracket shrinks.
constexpr double kMargin = 0.1;

struct Trial {
  Array step;
  Array value;
  Array slope;

  auto fields() { return std::tie(step, value, slope); }
};

// The minimum of the cubic through both ends or, if a steep rise puts that nearer, of the parabola.
Array between(const Trial& low, const Trial& high) {
  const Array width = high.step - low.step;
  const Array chord = (high.value - low.value) / width;
  const Array middle = low.slope + high.slope - (3 * chord);
  const Array root = sqrt(square(middle) - (low.slope * high.slope));
  const Array cubic = 1 - ((high.slope + root - middle) / (high.slope - low.slope + (2 * root)));
  const Array parabola = low.slope / (2 * (low.slope - chord));
  const Array share = where((chord > 0) & !(cubic < parabola), parabola, cubic);
  return low.step + (width * where(isfinite(share), clip(share, kMargin, 1 - kMargin), kMargin));
}

}  // namespace

Search search_line(const Recorded& objective, const Box& box, const Point& start,
                   const Array& direction, const Array& first_step) {
  const Array first_slope = inner_product(start.gradient, direction);
  // With the bracket's two ends, and the step to try.
  using State = std::tuple<Search, Trial, Trial, Array>;
  const auto attempt = [&](const State& state) {
    const auto& [search, low, high, step] = state;
    const Array straight = start.x + (step * direction);
    const Array x = box.nearest(straight);
    const Arrays found = objective.results({&x, 1});
    const Point point{x, found[0], found[1]};
    const Array is_bent = box.is_everything() ? flag(false) : any(x != straight);
    const Trial trial{
        step, point.value,
        inner_product(point.gradient,
                      box.is_everything() ? direction : where(x == straight, direction, 0))};
    const Array expected = minimum(inner_product(start.gradient, x - start.x), 0);
    const Array is_flat = isfinite(first_slope) & (abs(trial.slope) <= -kCurvature * first_slope);
    // Near the minimum, rounding hides the decrease, and only the slope still tells.
    const Array rounding = 16 * epsilon(x) * abs(start.value);
    const Array needed = start.value + (kDecrease * expected);
    const Array is_level = point.value <= start.value + rounding;
    const Array is_lower =
        point.is_finite() & (((point.value <= needed) & (point.value < start.value)) |
                             ((point.value <= needed + rounding) & is_flat));
    const Array is_done = is_lower & (is_flat | (is_bent & (trial.slope > 0)));
    const Array is_best = is_lower & (is_done | (point.value < search.best.value));
    const Array is_short = (is_lower | (is_level & point.is_finite())) & (trial.slope < 0);
    const Trial next_low = either(is_short, trial, low);
    const Trial next_high = either(is_short, high, trial);
    return State{{either(is_best, point, search.best), search.has_moved | is_best, is_done,
                  search.evaluations + 1},
                 next_low,
                 next_high,
                 where(isinf(next_high.step), kGrowth * step, between(next_low, next_high))};
  };
  const auto goes_on = [&](const State& state) {
    const Search& search = std::get<0>(state);
    return ~search.meets_wolfe & (search.evaluations < kMostTrials) & (first_slope < 0);
  };
  const Array far = real_like(start.x, kInfinity);
  const State first{{start, flag(false), flag(false), integer(0)},
                    {zeros_like(far), start.value, first_slope},
                    {far, far, far},
                    first_step};
  return std::get<0>(while_loop(goes_on, attempt, first));
}

}  // namespace frit::optimize
