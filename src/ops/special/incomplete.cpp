// Series and continued fractions serve moderate parameters. Near the mean their depth would have to
// grow with the root of the parameters, so large ones take a quadrature of the density instead.

#include "ops/special/incomplete.h"

#include <cmath>
#include <numbers>
#include <vector>

#include "base/function_ref.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "frit/special.h"
#include "graph/trace.h"
#include "ops/core/operands.h"
#include "ops/core/without_derivative.h"
#include "ops/special/shared.h"

namespace frit::special {
namespace {

using ops::constant;
using Arrays = std::vector<Array>;

bool is_single(const Array& x) { return x.dtype() == DType::Float32; }

// `state = step(n, state)` for n from count - 1 down to 0, unless no element is `wanted`.
Arrays descend(int count, const Array& wanted, const Arrays& start,
               FunctionRef<Arrays(const Array& n, const Arrays& state)> step) {
  const auto nodes_of = [](const Arrays& arrays) {
    std::vector<graph::NodePtr> nodes;
    nodes.reserve(arrays.size());
    for (const Array& array : arrays) nodes.push_back(array.node());
    return nodes;
  };
  const auto body = [&](const graph::NodePtr& counter, std::span<const graph::NodePtr> state) {
    const Array n = (constant(count - 1) - Array(counter)).astype(start[0].dtype());
    return nodes_of(step(n, Arrays(state.begin(), state.end())));
  };
  // The gradient of a loop of known length is quicker to build, but keeps every step's state.
  constexpr std::int64_t kFewElements = 256;
  const Array steps = start[0].size() <= kFewElements && ops::is_known(wanted)
                          ? constant(count)
                          : any(wanted).astype(DType::Int64) * constant(count);
  const auto results = graph::loop(constant(0).node(), steps.node(), nodes_of(start), body);
  return Arrays(results.begin(), results.end());
}

// The slowest fraction, that of a tiny parameter at x = 1, has the error exp(-4 sqrt(depth)). The
// depth is fixed, because a fraction that ends early at a whole parameter still has a derivative
// that goes on.
int fraction_depth(const Array& x) { return is_single(x) ? 40 : 80; }

// Below the cube root of epsilon, a parameter puts nearly all the mass beside 0. The rest is then
// found from a series that has the parameter as a factor.
Array tiny_parameter(const Array& x) { return constant(is_single(x) ? 5e-3 : 6e-6); }

// gammaln(x + step) - gammaln(x), for a step that is tiny beside x.
Array gammaln_change(const Array& x, const Array& step) {
  return step * digamma(x + (constant(0.5) * step));
}

// exp(t) - 1 - t
Array exp_beyond_linear(const Array& t) {
  constexpr double kNear = 0.25;
  Array series = constant(1);
  for (int k = is_single(t) ? 7 : 13; k > 2; --k)
    series = constant(1) + (series * t * constant(1.0 / k));
  return where(abs(t) < constant(kNear), constant(0.5) * t * t * series, expm1(t) - t);
}

// The log of the integral of exp(slope t - bend(t)) from 0 to infinity, on the side where that
// falls. `bend` is convex, and starts as curvature t^2 / 2. This is the trapezoidal rule after the
// substitution t = exp(u - exp(-u)), in units of the integrand's width.
Array log_integral(const Array& wanted, const Array& slope, const Array& curvature,
                   FunctionRef<Array(const Array& t)> bend) {
  constexpr int kNodes = 60;
  constexpr double kFirstNode = -3.625;
  constexpr double kSpacing = 0.125;
  const Array width = ops::without_derivative(reciprocal(abs(slope) + sqrt(curvature)));
  const Array unit = where(slope > constant(0), -width, width);
  const auto add_node = [&](const Array& n, const Arrays& total) -> Arrays {
    const Array u = constant(kFirstNode) + (constant(kSpacing) * n);
    const Array decay = exp(-u);
    const Array distance = exp(u - decay);
    const Array t = unit * distance;
    return {total[0] + (distance * (constant(1) + decay) * exp((slope * t) - bend(t)))};
  };
  const Array total = descend(kNodes, wanted, {zeros_like(slope)}, add_node)[0];
  return log(width) + log(constant(kSpacing) * total);
}

// The tails, of which the lower is x^exponent exp(log_factor). At x = 0 the upper one has
// derivatives in x that the logarithm would lose.
Tails from_power(const Array& x, const Array& log_x, const Array& exponent,
                 const Array& log_factor) {
  const Array below = (exponent * log_x) + log_factor;
  const Array largest_log = constant(is_single(x) ? 88 : 709);
  const Array at_zero = log1p(-power(x, exponent) * exp(minimum(log_factor, largest_log)));
  return {below, where(log_x == constant(-kInfinity), at_zero, log_one_minus_exp(below))};
}

Tails choose(const Array& is_first, const Tails& first, const Tails& second) {
  return {where(is_first, first.below, second.below), where(is_first, first.above, second.above)};
}

// Two power series serve below a + 1, and Legendre's continued fraction above.
Tails moderate_gamma_tails(const Array& wanted, const Array& a, const Array& x,
                           const Array& log_x) {
  const Array one = constant(1);
  const Array is_low = x < a + one;
  const Array low = where(is_low, x, constant(0));
  const Array high = where(is_low, a + one, x);
  const auto step = [&](const Array& n, const Arrays& state) -> Arrays {
    const Array next = n + one;
    const Array inverse = reciprocal(a + next);
    return {one + (low * inverse * state[0]), low * (-one / next) * (inverse + state[1]),
            (high - a) + (n + next) - (next * (next - a) / state[2])};
  };
  const Arrays sums =
      descend(fraction_depth(x), wanted, {ones_like(low), zeros_like(low), high}, step);
  const Array log_factor = where(a < tiny_parameter(a), log1p(a * sums[1]) - gammaln_change(one, a),
                                 log(sums[0]) - x - gammaln(a + one));
  const Array above = (a * log_x) - x - gammaln(a) - log(sums[2]);
  return choose(is_low, from_power(x, log_x, a, log_factor), {log_one_minus_exp(above), above});
}

// The lower tail's factor, for x below about the mean. The fraction is DiDonato and Morris's
// (1992), whose terms do not cancel where one parameter is huge.
Array lower_beta_factor(const Array& wanted, const Array& a, const Array& b, const Share& share) {
  const Array one = constant(1);
  const Array& x = share.value;
  const Array gap = (a * share.complement) - (b * x) + one;
  const auto step = [&](const Array& m, const Arrays& state) -> Arrays {
    const Array next = m + one;
    const Array after = reciprocal(a + (m + next));
    const Array before = where(m == constant(0), one, a + (m + m - one));
    const Array ratio = (a + m) * after;
    const Array rise = (b - next) * x;
    const Array whole =
        m + (m * ((b - m) * x / before)) + (ratio * (gap + (m * (one + share.complement))));
    const Array part = ratio * ((a + b + m) * x * after) * next;
    return {whole + (part * (rise / state[0])),
            rise * (-one / next) * (reciprocal(a + next) + state[1])};
  };
  const int depth = fraction_depth(x);
  const Arrays sums = descend(depth, wanted, {gap + constant(2 * depth), zeros_like(gap)}, step);
  return where(a < tiny_parameter(a) * minimum(b, one),
               log1p(a * sums[1]) + (gammaln_change(b, a) - gammaln_change(one, a)),
               (b * share.log_complement) - betaln(a, b) - log(sums[0]));
}

// The beta distribution as seen from the end that is on the same side of the mean as x.
struct NearerEnd {
  Array is_lower;
  Array a;
  Array b;
  Share x;
};

NearerEnd nearer_end(const Array& a, const Array& b, const Share& x) {
  const Array is_lower = (b + constant(1)) * x.value < (a + constant(1)) * x.complement;
  return {is_lower,
          where(is_lower, a, b),
          where(is_lower, b, a),
          {where(is_lower, x.value, x.complement), where(is_lower, x.complement, x.value),
           where(is_lower, x.log, x.log_complement), where(is_lower, x.log_complement, x.log)}};
}

Tails moderate_beta_tails(const Array& wanted, const Array& a, const Array& b, const Share& x) {
  const NearerEnd end = nearer_end(a, b, x);
  const Tails tails =
      from_power(end.x.value, end.x.log, end.a, lower_beta_factor(wanted, end.a, end.b, end.x));
  return choose(end.is_lower, tails, tails.swapped());
}

}  // namespace

Array log_one_minus_exp(const Array& x) {
  return where(x > constant(-std::numbers::ln2), log(-expm1(x)), log1p(-exp(x)));
}

Tails from_one_tail(const Array& is_lower, const Array& log_tail) {
  const Array other = log_one_minus_exp(log_tail);
  return {where(is_lower, log_tail, other), where(is_lower, other, log_tail)};
}

// The quadrature is over t = log(y / x), for the points y of the tail.
Tails gamma_tails(const Array& a, const Array& x, const Array& log_x) {
  const std::optional<Array> is_large = all_large({a});
  Tails tails = moderate_gamma_tails(is_large ? !*is_large : Array(true), a, x, log_x);
  if (is_large) {
    const Array slope = a - x;
    const auto bend = [&](const Array& t) { return x * exp_beyond_linear(t); };
    const Array tail = log_gamma_kernel(a, x, log_x) + log_integral(*is_large, slope, x, bend);
    const Array is_inside = log_x != constant(-kInfinity);
    const Tails at_zero = {constant(-kInfinity), zeros_like(tail)};
    tails = choose(*is_large, choose(is_inside, from_one_tail(slope > constant(0), tail), at_zero),
                   tails);
  }
  return choose(x == constant(kInfinity), {constant(0), constant(-kInfinity)}, tails);
}

// The quadrature is over t = logit(y) - logit(x).
Tails beta_tails(const Array& a, const Array& b, const Share& x) {
  const std::optional<Array> is_large = all_large({a, b});
  if (!is_large) return moderate_beta_tails(true, a, b, x);
  const Array total = a + b;
  const Array slope = (a * x.complement) - (b * x.value);
  const auto bend = [&](const Array& t) {
    return total * log1p((x.complement * exp_beyond_linear(-x.value * t)) +
                         (x.value * exp_beyond_linear(x.complement * t)));
  };
  const Array tail = log_beta_kernel(a, b, x) +
                     log_integral(*is_large, slope, total * x.value * x.complement, bend);
  const Array is_at_an_end = minimum(x.log, x.log_complement) == constant(-kInfinity);
  return choose(*is_large,
                from_one_tail(slope > constant(0), where(is_at_an_end, constant(-kInfinity), tail)),
                moderate_beta_tails(!*is_large, a, b, x));
}

BetaTail beta_tail_by_fraction(const Array& a, const Array& b, const Share& x) {
  const NearerEnd end = nearer_end(a, b, x);
  return {end.is_lower, lower_beta_factor(true, end.a, end.b, end.x)};
}

}  // namespace frit::special
