#include <array>

#include "frit/integrate.h"
#include "integrate/probe.h"
#include "integrate/switches.h"
#include "ops/core/operands.h"
#include "solvers/parts.h"

namespace frit::integrate {
namespace {

using namespace solvers;

// Kronrod's rule of 21 points and Gauss's of 10, from one end to the middle.
using HalfRule = std::array<double, 11>;
constexpr HalfRule kNodes = {0.9956571630258081,
                             0.9739065285171717,
                             0.9301574913557082,
                             0.8650633666889845,
                             0.7808177265864169,
                             0.6794095682990244,
                             0.5627571346686047,
                             0.4333953941292472,
                             0.2943928627014602,
                             0.14887433898163122,
                             0};
constexpr HalfRule kKronrodWeights = {
    0.011694638867371874, 0.032558162307964725, 0.054755896574351995, 0.07503967481091996,
    0.0931254545836976,   0.10938715880229764,  0.12349197626206584,  0.13470921731147334,
    0.14277593857706009,  0.14773910490133849,  0.1494455540029169};
constexpr HalfRule kGaussWeights = {0, 0.06667134430868814, 0, 0.1494513491505806,
                                    0, 0.21908636251598204, 0, 0.26926671930999635,
                                    0, 0.29552422471475287, 0};

Array whole_rule(const HalfRule& half, double parity, DType dtype) {
  std::vector<double> all(half.begin(), half.end());
  for (std::size_t i = half.size() - 1; i-- > 0;) all.push_back(parity * half[i]);
  return asarray(all).astype(dtype);
}

// The share of the way that a distance from one end stands for. This cubic is flat at both ends,
// which removes a singularity like 1 / sqrt(x), and weakens the others.
Array share_at(const Array& distance) { return square(distance) * (3 - (2 * distance)); }

// The x for a u from -1/2 to 1/2, and its slope. A positive u counts from the lower limit and a
// negative one from the upper, so that rounding spares both.
//
// A change of the limit moves the points within `reach` of it, which is 0 for the others.
std::pair<Array, Array> place_of(const Array& a, const Array& b, const Array& u,
                                 const Array& reach) {
  const Array low = where(b < a, b, a);
  const Array high = where(b < a, a, b);
  const Array own = where(u > 0, low, high);
  const Array near = stop_gradient(own);
  const Array far = stop_gradient(where(u > 0, high, low));
  const Array inward = sign(u);
  const Array share = share_at(abs(u));
  const Array rest = 1 - share;
  const Array is_open = isinf(near) | isinf(far);
  const Array outer =
      where(isinf(near), where(isinf(far), 0, far) - (inward * rest / share), near) +
      where(isinf(far), inward * share / rest, 0);
  const Array slope = 6 * abs(u) * (1 - abs(u));
  const Array stretch =
      where(isinf(near), slope / share / share, 0) + where(isinf(far), slope / square(rest), 0);
  const Array shift = where(isinf(near) | (reach == 0), 0, own - near);
  const Array reached = where(reach == 0, 1, share_at(reach));
  const Array x =
      where(is_open, outer, near + ((far - near) * share)) + (shift * (1 - (share / reached)));
  const Array width =
      where(is_open, stretch, slope * abs(far - near)) - (inward * shift * (slope / reached));
  return {x, where(b < a, -width, width)};
}

struct Estimate {
  Array value;
  Array error;
  Array magnitude;

  auto fields() { return std::tie(value, error, magnitude); }
};

struct Rule {
  Array nodes;
  Array kronrod;
  Array gauss;

  // QUADPACK's estimate trusts a small difference between the rules, and distrusts a large one.
  Estimate apply(const Recorded& integrand, const Array& centre, const Array& radius,
                 const Array& reach) const {
    const Array samples =
        for_each_row(integrand, {centre + (radius * nodes), broadcast_to(reach, nodes.shape())});
    const auto total = [&](const Array& weights, const Array& terms) {
      return sum(expand_dims(weights, 1) * terms, 0);
    };
    const Array value = total(kronrod, samples);
    const Array spread = total(kronrod, abs(samples - (value / 2)));
    const Array ratio = minimum(200 * abs(value - total(gauss, samples)) / spread, 1);
    return {radius * value, radius * max(where(spread == 0, 0, spread * ratio * sqrt(ratio))),
            radius * max(total(kronrod, abs(samples)))};
  }
};

struct Partition {
  Array centres;
  Array radii;
  Estimate estimates;
  Array count;

  auto fields() { return std::tie(centres, radii, estimates, count); }

  // A jump that moved with a limit would be missing from the derivative. Narrow intervals gather
  // around one, so the limit's reach ends at the first of them.
  Array reaches() const {
    constexpr double kNarrow = 1.0 / 16;
    const Array starts = where(radii < kNarrow * abs(centres), abs(centres) - radii, 0.5);
    const Array reach = where(centres > 0, min(where(centres > 0, starts, 0.5)),
                              min(where(centres < 0, starts, 0.5)));
    return where(abs(centres) < reach, reach, 0);
  }

  Partition with_worst_halved(const Rule& rule, const Recorded& integrand) const {
    const Array worst = argmax(estimates.error);
    const Array centre = row_at(centres, worst);
    const Array radius = row_at(radii, worst) / 2;
    const auto put_half = [&](const Array& side, const Partition& now) {
      const Array place = where(side == 0, worst, count);
      const Array own = where(side == 0, centre - radius, centre + radius);
      const auto put = [&](const Array& all, const Array& one) {
        return with_row(all, place, one);
      };
      return Partition{
          put(now.centres, own), put(now.radii, radius),
          tree_map(put, now.estimates, rule.apply(integrand, own, radius, real_like(own, 0.5))),
          count + 1};
    };
    return fori_loop(0, 2, put_half, *this);
  }
};

// Zeros, with the derivatives that the jumps in one interval add to the integral.
struct Jumps {
  const Switches& switches;
  Array a;
  Array b;
  Array nothing;

  Array within(const Array& centre, const Array& radius, const Array& reach) const {
    constexpr int kHalvings = 30;
    // The rule would not have accepted an interval with more, unless they are negligible.
    constexpr int kMostJumps = 64;
    // The two halves meet at 1/2, and each has its limit at 0.
    const auto point = [&](const Array& u) {
      const Array own = where(u == -0.5, 0.5, where(u == 0, sign(centre) * epsilon(u), u));
      return Point{place_of(a, b, own, reach).first, nothing};
    };
    const auto differ = [&](const Array& u, const Array& v) {
      return any(switches.levels(point(u)) != switches.levels(point(v)));
    };
    using Bracket = std::pair<Array, Array>;
    const auto halve = [&](const Array&, const Bracket& ends) {
      const Array middle = (ends.first + ends.second) / 2;
      return either(differ(ends.first, middle), Bracket{ends.first, middle},
                    Bracket{middle, ends.second});
    };
    const Array end = centre + radius;
    // How far it has come, the sum, and the number of jumps.
    using Progress = std::tuple<Array, Array, Array>;
    const auto add_jump = [&](const Progress& now) {
      const auto& [start, total, count] = now;
      const auto [before, after] = fori_loop(0, kHalvings, halve, Bracket{start, end});
      return Progress{after, total + switches.kick(point(before), point(after)), count + 1};
    };
    const auto has_more = [&](const Progress& now) {
      return differ(std::get<0>(now), end) & (std::get<2>(now) < kMostJumps);
    };
    const Array total =
        std::get<1>(while_loop(has_more, add_jump, Progress{centre - radius, nothing, integer(0)}));
    return tile(where(b < a, -total, total), {2});
  }
};

// The integral of a vector from -1/2 to 1/2, and its error.
std::pair<Array, Array> integrate_adaptively(const Recorded& integrand, const Array& has_no_width,
                                             const QuadOptions& options,
                                             const std::optional<Jumps>& jumps = {}) {
  const DType dtype = real_dtype(integrand.result_type().dtype);
  const Rule rule{whole_rule(kNodes, -1, dtype), whole_rule(kKronrodWeights, 1, dtype),
                  whole_rule(kGaussWeights, 1, dtype)};
  const Type& type = integrand.result_type();
  const auto noise = [&](const Partition& now) {
    return 50 * epsilon(rule.nodes) * sum(now.estimates.magnitude);
  };
  const auto tolerance = [&](const Partition& now) {
    return maximum(maximum(options.epsabs, options.epsrel * max(abs(sum(now.estimates.value, 0)))),
                   noise(now));
  };
  return as_one_program([&] {
    const Array none = zeros({options.limit}, dtype);
    const Array whole = with_row(none, integer(0), 0.5);
    const Partition first{
        none, whole, {zeros({options.limit, type.size()}, type.dtype), whole, none}, integer(1)};
    const auto goes_on = [&](const Partition& now) {
      return (now.count == 1) |
             ((sum(now.estimates.error) > tolerance(now)) & (now.count < options.limit));
    };
    const Recorded detached = integrand.detached();
    const Partition last = while_loop(
        goes_on, [&](const Partition& now) { return now.with_worst_halved(rule, detached); },
        first);
    // Only this last pass over the intervals is differentiated.
    const Array reaches = last.reaches();
    const auto add_part = [&](const Array& i, const Array& total) {
      const Array centre = row_at(last.centres, i);
      const Array radius = row_at(last.radii, i);
      const Array reach = row_at(reaches, i);
      const Array part = total + rule.apply(integrand, centre, radius, reach).value;
      return jumps ? part + jumps->within(centre, radius, reach) : part;
    };
    const Array total =
        fori_loop(0, minimum(last.count, options.limit), add_part, zeros(type.shape, type.dtype));
    const Array estimate = sum(last.estimates.error);
    const Array is_empty = has_no_width & !isfinite(estimate);
    return std::pair(where(is_empty, 0, nan_unless(estimate <= tolerance(last), total)),
                     where(is_empty, 0, maximum(estimate, noise(last))));
  });
}

}  // namespace

Integral quad(const std::function<Array(const Array&)>& f, const Array& a, const Array& b,
              const QuadOptions& options) {
  if (a.ndim() != 0 || b.ndim() != 0)
    fail(ErrorKind::Value, "quad: the limits must be scalars, not ", a.type(), " and ", b.type(),
         ". For many integrals, use vmap");
  if (options.limit < 2) fail(ErrorKind::Value, "quad: limit must be at least 2");
  const Array model = as_real("quad", zeros({}, ops::promote(a, b)));
  const DType dtype = model.dtype();
  const Recorded function(model, [&](const Array& x) {
    const Array value = as_inexact(f(x));
    return value.astype(is_complex(value.dtype()) ? promote_types(dtype, DType::Complex64) : dtype);
  });
  const Arrays models = {model, model};
  const Recorded integrand(
      [&](ArraySpan at) {
        const auto [x, width] = place_of(real_like(model, a), real_like(model, b), at[0], at[1]);
        return Arrays{ravel(function(x)) * width};
      },
      models);
  auto [value, error] = integrate_adaptively(integrand, a == b, options);
  if (!integrand.parameters().empty()) {
    value = with_derivatives_of({value}, [&] {
      // A singularity at a limit is integrable only while the two move together.
      const bool has_moving_limit = a.node()->trace != 0 || b.node()->trace != 0;
      const Arrays directions = has_moving_limit ? linked_probe_directions(integrand.parameters())
                                                 : probe_directions(integrand.parameters());
      const Recorded both(
          [&](ArraySpan at) {
            return Arrays{
                concatenate({integrand(at[0], at[1]),
                             probe(integrand, directions, {at[0], at[1]}, zeros_like(at[1]))})};
          },
          models);
      const Array nothing = zeros_like(value);
      const auto solve = [&](const Switches* switches) {
        std::optional<Jumps> jumps;
        if (switches != nullptr)
          jumps.emplace(*switches, real_like(model, a), real_like(model, b), nothing);
        return Arrays{split(integrate_adaptively(both, a == b, options, jumps).first, 2)[0]};
      };
      return Switches::follow([&](ArraySpan at) { return Arrays{ravel(function(at[0]))}; },
                              {model, nothing}, false, integrand.parameters(), solve);
    })[0];
  }
  return {reshape(value, function.result_type().shape), error};
}

}  // namespace frit::integrate
