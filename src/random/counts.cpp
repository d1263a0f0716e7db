// Poisson, binomial and multinomial counts. A small mean walks up the distribution function. A
// large one takes Hörmann's transformed rejection (1993: PTRS and BTRS), with the exact test
// rearranged so that no two terms of the size of the count cancel.

#include "random/counts.h"

#include <array>
#include <cmath>
#include <numbers>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "ops/core/axes.h"
#include "random/draw.h"
#include "random/loops.h"
#include "random/parameters.h"

namespace frit::random {
namespace {

// The least mean for which Hörmann's envelopes hold.
constexpr double kRejectionMean = 10;
// With a smaller mean, the mass beyond this many steps is below 2^-150.
constexpr std::int64_t kMaxWalk = 80;
// Leaves room for any draw below 2^63.
constexpr double kMaxPoissonMean = 9e18;

/// log(gamma(x)) less Stirling's formula, for x >= 10.
Array stirling_series(const Array& x) {
  const Array reciprocal = 1 / x;
  const Array w = reciprocal * reciprocal;
  Array sum = 1.0 / 1188;
  for (const double term : {-1.0 / 1680, 1.0 / 1260, -1.0 / 360, 1.0 / 12}) sum = fma(sum, w, term);
  return sum * reciprocal;
}

/// The same for any whole x >= 1.
Array stirling_error(const Array& x) {
  constexpr std::array kSmall = {0.08106146679532726, 0.04134069595540929, 0.02767792568499834,
                                 0.02079067210376509, 0.01664469118982119, 0.01387612882307075,
                                 0.01189670994589177, 0.01041126526197209, 0.00925546218271273};
  Array error = stirling_series(x);
  for (std::size_t i = 0; i < kSmall.size(); ++i) error = where(x == i + 1, kSmall[i], error);
  return error;
}

/// Inverts the distribution with this mass at 0, where mass(k) = mass(k - 1) * ratio(k).
Array walk_up(const Streams& streams, const Array& wanted, const Array& mass_at_zero,
              FunctionRef<Array(const Array&)> ratio) {
  const Array left =
      half_open_uniform(streams.source(kSparePosition, DType::Float64)) - mass_at_zero;
  const auto step = [&](const Array& /*counter*/, const Arrays& state) -> Arrays {
    const Array k = state[1] + 1;
    const Array mass = state[2] * ratio(k);
    const Array rest = state[3] - mass;
    // Rounding can leave a sliver of probability when the masses run out.
    return {(rest >= 0) & (mass > 0), where(mass > 0, k, state[1]), mass, rest};
  };
  return repeat_while_active(kMaxWalk, streams.shape(),
                             {wanted & (left >= 0), 0.0, mass_at_zero, left}, step)[1];
}

/// The hat of transformed rejection: a uniform u on (-1/2, 1/2) proposes the count
/// (2 a / (1/2 - |u|) + b) u + centre, and `scale` lifts the hat above the masses.
struct Envelope {
  Array a;
  Array b;
  Array centre;
  Array scale;
  Array greatest;
};

Array transformed_rejection(const Streams& streams, const Array& wanted, const Envelope& envelope,
                            FunctionRef<Array(const Array&)> log_mass) {
  return first_accepted(
      streams, wanted, DType::Float64, [&](const Array& first, const Array& second) {
        const auto& [a, b, centre, scale, greatest] = envelope;
        const Array u = open_uniform(first) - 0.5;
        const Array gap = 0.5 - abs(u);
        const Array k = floor((2 * a / gap + b) * u + centre);
        const Array height = open_uniform(second) * scale / (a / (gap * gap) + b);
        return Proposal{k, (k >= 0) & (k <= greatest) & (log(height) <= log_mass(k))};
      });
}

Array large_poisson(const Streams& streams, const Array& wanted, const Array& mean) {
  const Array deviation = sqrt(mean);
  const Array b = 0.931 + 2.53 * deviation;
  const Array scale = (1.1239 + 1.1328 / (b - 3.4)) * std::sqrt(2 * std::numbers::pi) * deviation;
  const Envelope envelope = {-0.059 + 0.02483 * b, b, mean + 0.43, scale, 0x1p63};
  return transformed_rejection(streams, wanted, envelope, [&](const Array& k) {
    // Relative to 1 / sqrt(2 pi mean).
    const Array excess = (k - mean) + 1;
    return excess - (k + 0.5) * log1p(excess / mean) - stirling_error(k + 1);
  });
}

Array poisson_recipe(const Draw& draw) {
  const Streams streams(draw.key, draw.shape);
  const Array& mean = draw.parameters[0];
  const Array is_small = mean < kRejectionMean;
  const Array small =
      walk_up(streams, is_small, exp(-mean), [&](const Array& k) { return mean / k; });
  return where(is_small, small, large_poisson(streams, mean >= kRejectionMean, mean))
      .astype(DType::Int64);
}

Array large_binomial(const Streams& streams, const Array& wanted, const Array& n, const Array& p) {
  const Array deviation = sqrt(n * p * (1 - p));
  const Array b = 1.15 + 2.53 * deviation;
  const Envelope envelope = {-0.0873 + 0.0248 * b + 0.01 * p, b, n * p + 0.5,
                             (2.83 + 5.1 / b) * deviation, n};
  const Array mode = floor((n + 1) * p);
  const Array below = mode + 1;
  const Array above = n - mode + 1;
  const Array tilt = log(above * p / (below * (1 - p)));
  const Array at_mode = stirling_series(below) + stirling_series(above);
  return transformed_rejection(streams, wanted, envelope, [&](const Array& k) {
    // Relative to the mass at the mode.
    const Array excess = k - mode;
    return excess * tilt - (k + 0.5) * log1p(excess / below) -
           (n - k + 0.5) * log1p(-excess / above) +
           (at_mode - stirling_error(k + 1) - stirling_error(n - k + 1));
  });
}

/// Successes in the int64 `trials`, where success and failure have these weights. It counts the
/// rarer outcome, whose probability keeps its precision.
Array draw_binomial(const Streams& streams, const Array& trials, const Array& success,
                    const Array& failure) {
  const Array counts_failures = failure < success;
  const Array rarer = where(counts_failures, failure, success);
  const Array p = where(rarer > 0, rarer / (success + failure), 0);
  const Array n = trials.astype(DType::Float64);
  const Array is_small = n * p < kRejectionMean;
  const Array odds = p / (1 - p);
  const Array small = walk_up(streams, is_small, exp(n * log1p(-p)),
                              [&](const Array& k) { return odds * (n + 1 - k) / k; });
  const Array large = large_binomial(streams, n * p >= kRejectionMean, n, p);
  const Array count = minimum(where(is_small, small, large).astype(DType::Int64), trials);
  return where(counts_failures, trials - count, count);
}

Array binomial_recipe(const Draw& draw) {
  const Array& p = draw.parameters[1];
  return draw_binomial(Streams(draw.key, draw.shape), draw.parameters[0], p, 1 - p);
}

/// From the last category down, each takes a binomial share of the trials that are left, against
/// the weight of the categories before it. So the first takes the rest.
Array multinomial_recipe(const Draw& draw) {
  const std::int64_t categories = draw.shape.back();
  const Shape batch(draw.shape.begin(), draw.shape.end() - 1);
  const Streams streams(draw.key, batch);
  const Array weights =
      moveaxis(checked_weights("multinomial", draw.parameters[1].astype(DType::Float64)), -1, 0);
  const Array totals = cumsum(weights, 0);
  const auto row = [](const Array& x, const Array& index) {
    return Array(graph::gather(x.node(), {index.node()}));
  };
  const auto with_row = [](const Array& x, const Array& index, const Array& values) {
    return Array(graph::scatter(graph::Combine::Replace, x.node(), values.node(), {index.node()}));
  };
  const auto step = [&](const Array& counter, const Arrays& state) -> Arrays {
    const Array category = categories - 1 - counter;
    const Array before = where(category > 0, row(totals, category - 1), 0);
    const Array count =
        draw_binomial(streams.labelled(category), state[0], row(weights, category), before);
    return {state[0] - count, with_row(state[1], category, count)};
  };
  const Array counts = zeros(concatenated({categories}, batch), DType::Int64);
  return moveaxis(
      repeat_for(categories, {broadcast_to(draw.parameters[0], batch), counts}, step)[1], 0, -1);
}

/// `n` as int64. A float is accepted if it is whole, so that 1e6 can be written.
Array trials_of(std::string_view operation, const Array& n) {
  const Rule rule = {operation, "n", "must be a whole number from 0 to 2^63 - 1"};
  const auto holds = [](const auto& v) {
    using std::floor;
    return (v >= 0) & (v < (std::uint64_t{1} << 63)) & (floor(v) == v);
  };
  const Array checked = require(rule, holds, n);
  if (ops::is_known(checked)) return asarray(ops::known_value<std::int64_t>(checked));
  return checked.astype(DType::Int64);
}

}  // namespace

Array poisson(const Key& key, const Array& lam, const std::optional<Shape>& shape) {
  const Array mean = require(
      {"poisson", "lam", "must be between 0 and 9e18"},
      [](const auto& v) { return (v >= 0) & (v <= kMaxPoissonMean); },
      as_float("poisson", lam, DType::Float64));
  return sample(poisson_recipe, make_draw("poisson", key, shape, DType::Int64, {mean}));
}

Array binomial(const Key& key, const Array& n, const Array& p, const std::optional<Shape>& shape) {
  return sample(binomial_recipe,
                make_draw("binomial", key, shape, DType::Int64,
                          {trials_of("binomial", n), probability("binomial", p, DType::Float64)}));
}

Array multinomial(const Key& key, const Array& n, const Array& p,
                  const std::optional<Shape>& shape) {
  require_one_key("multinomial", key);
  if (p.ndim() == 0 || p.shape().back() == 0) {
    fail(ErrorKind::Value,
         "multinomial: p needs a last axis with one weight for each category, "
         "but has shape ",
         p.shape());
  }
  const std::int64_t categories = p.shape().back();
  if (shape && (shape->empty() || shape->back() != categories)) {
    fail(ErrorKind::Value, "multinomial: the shape ", *shape, " must end with the ", categories,
         " categories of p. For that many draws, ask for ", concatenated(*shape, {categories}));
  }
  const Shape common =
      ops::broadcast_shapes("multinomial", concatenated(n.shape(), {1}), p.shape());
  return sample(multinomial_recipe, {key,
                                     result_shape("multinomial", shape, common),
                                     DType::Int64,
                                     {trials_of("multinomial", n), p}});
}

Array with_remainder(const Array& pvals) {
  if (pvals.ndim() == 0 || pvals.size() == 0) return pvals;
  // Rounding can leave a total this far from 1.
  const double slack = pvals.dtype() == DType::Float32 ? 1e-6 : 1e-12;
  const Array p = as_float("multinomial", pvals, DType::Float64);
  const Array is_last = ops::positions(p.shape().back()) == p.shape().back() - 1;
  const Array left = 1 - sum(where(is_last, 0, p), -1, true);
  const Array is_replaced =
      is_last & (left >= -slack) & (p >= 0) & (p <= 1) & (abs(left - p) > slack);
  return where(is_replaced, maximum(left, 0), p);
}

Array geometric(const Key& key, const Array& p, const std::optional<Shape>& shape) {
  const Array chance = require(
      {"geometric", "p", "must be above 0 and at most 1"},
      [](const auto& v) { return (v > 0) & (v <= 1); }, as_float("geometric", p, DType::Float64));
  const Recipe recipe = [](const Draw& draw) {
    const Array u = open_uniform(one_to_two(draw.key, draw.shape, DType::Float64));
    return (floor(log(u) / log1p(-draw.parameters[0])) + 1).astype(DType::Int64);
  };
  return sample(recipe, make_draw("geometric", key, shape, DType::Int64, {chance}));
}

}  // namespace frit::random
