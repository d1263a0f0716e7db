#include <cmath>

#include "ops/core/operands.h"
#include "optimize/trust_region.h"
#include "solvers/implicit.h"

namespace frit::optimize {
namespace {

using namespace solvers;

constexpr int kRunning = -2;

struct Progress {
  Move move;
  Array status;
  Array evaluations;
  /// The greatest size that each element of x has had.
  Array sizes;

  auto fields() { return std::tie(move, status, evaluations, sizes); }
};

Progress iterate(const TrustRegion& region, const Array& start, const Array& evaluations,
                 const Array& sizes, FunctionRef<Array(const Progress&)> status_of) {
  const auto after = [&](const Move& move, const Array& count, const Array& greatest) {
    Progress next{move, integer(kRunning), count + 1, maximum(greatest, abs(move.model.x))};
    next.status = status_of(next);
    return next;
  };
  return while_loop(
      [](const Progress& now) { return now.status == kRunning; },
      [&](const Progress& now) { return after(region.next(now.move), now.evaluations, now.sizes); },
      after(region.first(start), evaluations, sizes));
}

double least_normal(const Array& x) {
  return x.dtype() == DType::Float64 ? std::numeric_limits<double>::min()
                                     : std::numeric_limits<float>::min();
}

// From here to its reciprocal, a residual can shrink to its rounding and still have a square.
double least_safe_size(const Array& x) { return std::pow(least_normal(x), 0.25); }

// The residuals and their Jacobian, with a weight for each row or one for all.
Recorded weighted(const Recorded& linearised, const Array& weights, const Array& start) {
  const auto both = [&](ArraySpan x) {
    const Arrays found = linearised.results(x);
    return Arrays{weights * found[0], expand_dims(weights, -1) * found[1]};
  };
  return {both, {&start, 1}};
}

// The same problem, with larger residuals if their squares would underflow.
Recorded without_underflow(const Recorded& linearised, const Array& start) {
  const Array weight = as_one_program([&] {
    const Arrays found = linearised.detached().results({&start, 1});
    const double least = least_safe_size(start);
    const Array size = max(abs(found[0]));
    const Array most = std::pow(least, -1.75) / maximum(max(abs(found[1])), 1);
    return where(size > 0, maximum(minimum(least / size, most), 1), 1);
  });
  return weighted(linearised, weight, start);
}

// The residuals as a vector, and their Jacobian.
Recorded linearise(std::string_view operation, const Function& fun, const Function& jac,
                   const Array& start, const Shape& shape) {
  const Recorded residuals(start, [&](const Array& x) {
    const Array value = ravel(fun(reshape(x, shape)));
    if (value.size() == 0) fail(ErrorKind::Value, operation, ": the function returns no residuals");
    return conformed(operation, value, {x.dtype(), value.shape()});
  });
  const auto both = [&](ArraySpan x) {
    if (jac) {
      const Type type{start.dtype(), {residuals.result_type().size(), start.size()}};
      const Array matrix = jac(reshape(x[0], shape));
      return Arrays{
          residuals(x[0]),
          conformed(operation, matrix.ndim() == 2 ? matrix : reshape(matrix, type.shape), type)};
    }
    const auto [value, matrix] = value_and_jacobian(residuals, x[0]);
    return Arrays{value, matrix};
  };
  return {both, {&start, 1}};
}

// rho(z) / z, for the loss rho of a squared residual.
Array loss_ratio(Loss loss, const Array& z) {
  constexpr double kSmall = 1e-6;
  switch (loss) {
    case Loss::Linear: break;
    case Loss::SoftL1: return 2 / (sqrt(1 + z) + 1);
    case Loss::Huber: return where(z <= 1, 1, ((2 * sqrt(z)) - 1) / z);
    case Loss::Cauchy: return where(z < kSmall, 1 - (z / 2) + (z * z / 3), log1p(z) / z);
    case Loss::Arctan: return where(z < kSmall, 1 - (z * z / 3), atan(z) / z);
  }
  return ones_like(z);
}

// Residuals whose squares are the losses.
Recorded with_loss(const Recorded& linearised, const LeastSquaresOptions& options,
                   const Array& start) {
  if (options.loss == Loss::Linear) return linearised;
  const auto bent = [&](const Array& r) {
    return r * sqrt(loss_ratio(options.loss, square(r / real_like(r, options.f_scale))));
  };
  const auto both = [&](ArraySpan x) {
    const Arrays found = linearised.results(x);
    return Arrays{bent(found[0]),
                  expand_dims(pulled_back(bent, found[0], ones_like(found[0])), 1) * found[1]};
  };
  return {both, {&start, 1}};
}

Array is_finite(const Model& model) { return isfinite(model.cost) & all(isfinite(model.gradient)); }

Array least_tolerance(const Array& model, const Array& xtol) {
  return maximum(real_like(model, xtol), 4 * epsilon(model));
}

// A `size` of 0 is measured against a small share of `unit`.
Array is_negligible(const Array& distance, const Array& size, const Array& xtol,
                    const Array& unit = 1) {
  const Array tolerance = least_tolerance(size, xtol);
  return distance < tolerance * ((tolerance * unit) + size);
}

// A large element of x would hide the moves of a small one, so each also counts by its effect.
Array is_step_negligible(const Move& move, const LeastSquaresOptions& options) {
  const Array& x = move.model.x;
  const Array has_no_effect =
      is_negligible(length(move.columns * move.step), length(move.columns * x), options.xtol,
                    sqrt(2 * move.model.cost));
  return options.x_scale ? has_no_effect & is_negligible(length(move.step), length(x), options.xtol)
                         : has_no_effect;
}

Array greatest_slope(const Model& model, const Box& box, const LeastSquaresOptions& options) {
  const Array slopes = abs(box.where_free(model.x, model.gradient, model.gradient));
  if (options.x_scale) return max(slopes);
  return max(where(slopes == 0, 0, slopes / model.column_lengths() / sqrt(2 * model.cost)));
}

std::optional<Array> checked_scale(const std::optional<Array>& given, const Array& x0) {
  if (!given) return std::nullopt;
  if (!ops::broadcasts_to(given->shape(), x0.shape()))
    fail(ErrorKind::Value, "least_squares: x_scale has shape ", given->shape(), ", but x0 has ",
         x0.shape());
  const Array scale = stop_gradient(real_like(as_inexact(x0), *given));
  return refuse_if(!((scale > 0) & isfinite(scale)),
                   scale.ndim() == 0 ? scale : ravel(broadcast_to(scale, x0.shape())),
                   "least_squares: x_scale must be positive and finite");
}

// What `root` has found with one set of weights.
struct Round {
  Array x;
  /// Newton's, from there.
  Array step;
  Array status;
  Array evaluations;
  Array sizes;
  Array weights;
  Array count;

  auto fields() { return std::tie(x, step, status, evaluations, sizes, weights, count); }
};

// The trust region sees only the sum of the squares, in which a small equation is lost. So each is
// then tested by itself, and the search goes on, if need be, with all of them at one size.
class RootSearch {
 public:
  RootSearch(Recorded linearised, Array xtol, Array most_evaluations)
      : linearised_(std::move(linearised)),
        xtol_(std::move(xtol)),
        most_evaluations_(std::move(most_evaluations)) {}

  Round run(const Array& start) const {
    return while_loop([](const Round& now) { return now.status == kRunning; },
                      [&](const Round& now) { return next(now); },
                      Round{start, zeros_like(start), integer(kRunning), integer(0), abs(start),
                            ones_like(start), integer(0)});
  }

  // The step that was found to be short enough is still worth taking.
  Array polished(const Round& last) const {
    const Array x = last.x + last.step;
    return where((last.status == 1) & is_negligible(length(last.step), length(x), xtol_), x,
                 last.x);
  }

 private:
  static constexpr int kMostRounds = 4;
  static constexpr int kStuck = 4;

  // What a root at 0 is measured against. An x that has always been tiny is so by its own unit.
  static Array unit_of(const Array& sizes) {
    const Array size = max(sizes);
    return where((size == 0) | (size > std::sqrt(epsilon(size))), 1, size);
  }

  Array status_of(const Progress& now) const {
    const Model& model = now.move.model;
    const Array norm = sqrt(2 * model.cost);
    // What rounding x would explain. A singular root is known by nothing else.
    const Array noise = 16 * epsilon(norm) * length(sum(abs(model.triangle * model.x), 1));
    const Array step = model.full_step();
    const Array unit = unit_of(now.sizes);
    const Array has_no_room =
        ~now.move.was_held_back & is_negligible(now.move.radius, length(model.x), 0, unit);
    // A large element would hide the step of a small one, so each must settle if it can.
    const Array has_settled =
        all((step == 0) | is_negligible(abs(step), abs(model.x), xtol_, minimum(now.sizes, 1)));
    const Array is_short = is_negligible(length(step), length(model.x), xtol_, unit) |
                           (length(step) < 16 * epsilon(norm) * unit);
    const Array is_near =
        (has_settled | (has_no_room & is_short)) & (length(model.projection) > norm / 2);
    const Array is_stuck = ~is_finite(model) | all(model.gradient == 0) | has_no_room;
    return where(is_finite(model) & (is_near | (norm <= noise)), 1,
                 where(is_stuck, kStuck, where(now.evaluations < most_evaluations_, kRunning, 2)));
  }

  // How far each element may be from a root. Once the equations have been balanced, what remains in
  // a small element is taken for the rounding of larger terms.
  Array margins(const Progress& last, const Array& is_balanced) const {
    const Array sizes = abs(last.move.model.x);
    const Array tolerance = least_tolerance(sizes, xtol_);
    const Array least = (square(tolerance) + (16 * epsilon(sizes))) * minimum(last.sizes, 1);
    const Array noise = 4 * tolerance * unit_of(last.sizes);
    return (4 * tolerance * sizes) + least + where(is_balanced, noise, 0);
  }

  Round next(const Round& before) const {
    const TrustRegion region{weighted(linearised_, before.weights, before.x),
                             Box("root", {}, before.x), 1.0};
    const Progress last = iterate(region, before.x, before.evaluations, before.sizes,
                                  [&](const Progress& now) { return status_of(now); });
    const Array& x = last.move.model.x;
    const Arrays found = linearised_.results({&x, 1});
    const auto effect = [&](const Array& change) { return sum(abs(found[1] * change), 1); };
    const Array sizes = abs(found[0]) + effect(x);
    const double safe = least_safe_size(x);
    const Array has_underflowed = (sizes == 0) & (before.weights > 1 / safe);
    const Array holds = all(abs(found[0]) <= effect(margins(last, before.count > 0)));
    const Array is_root = (last.status == 1) & holds & !any(has_underflowed);
    const Array is_balanced =
        (min(sizes) > maximum(1e-4 * max(sizes), safe)) & (max(sizes) < 1 / safe);
    const Array may_help = (last.status == 1) | ((last.status == kStuck) & !is_balanced);
    const Array goes_on = may_help & all(isfinite(sizes) & !has_underflowed) &
                          (before.count + 1 < kMostRounds) & (last.evaluations < most_evaluations_);
    return {
        x,
        last.move.model.full_step(),
        where(is_root, 1, where(goes_on, kRunning, where(last.status == 1, kStuck, last.status))),
        last.evaluations,
        last.sizes,
        where(sizes == 0, 1, 1 / maximum(sizes, least_normal(x))),
        before.count + 1};
  }

  Recorded linearised_;
  Array xtol_;
  Array most_evaluations_;
};

}  // namespace

Fit least_squares(const Function& fun, const Array& x0, const LeastSquaresOptions& options) {
  const Box box("least_squares", options.bounds, x0);
  Array start = as_start("least_squares", x0);
  if (options.bounds)
    start = refuse_if(abs(box.nearest(start) - start) > 0, start,
                      "least_squares: x0 is outside the bounds");
  const Recorded plain = linearise("least_squares", fun, options.jac, start, x0.shape());
  const Recorded robust = with_loss(plain, options, start);
  const Array most = options.max_nfev.value_or(100 * start.size());
  const auto status_of = [&](const Progress& now) {
    const Move& move = now.move;
    const Model& model = move.model;
    const Array slope = greatest_slope(model, box, options);
    const Array counts = ~move.was_held_back & ~isnan(move.agreement);
    const Array is_level = counts & (move.agreement > 0.25) &
                           (move.decrease < maximum(options.ftol, epsilon(start)) * model.cost);
    const Array is_still = counts & is_step_negligible(move, options);
    const Array otherwise = where(now.evaluations < most, kRunning, 0);
    return where(!is_finite(model), -1,
                 where((slope < options.gtol) | (slope == 0), 1,
                       where(is_level, 2, where(is_still, 3, otherwise))));
  };
  // With an `x_scale`, gtol is absolute, and such small residuals meet it.
  const Recorded balanced = options.x_scale ? robust : without_underflow(robust, start);
  const TrustRegion region{balanced.detached(), box.detached(), checked_scale(options.x_scale, x0)};
  const auto [last, status, evaluations, sizes] =
      as_one_program([&] { return iterate(region, start, integer(0), abs(start), status_of); });
  const auto gradient_of = [](const Recorded& linearised, const Array& x) {
    const Arrays found = linearised.results({&x, 1});
    return sum(found[1] * expand_dims(found[0], 1), 0);
  };
  const Array active = box.active(last.model.x, last.model.gradient);
  const Array x = box.differentiated(last.model.x, status > 0, active,
                                     [&](const Array& at) { return gradient_of(balanced, at); });
  return {reshape(x, x0.shape()),
          plain(x),
          robust.results({&x, 1})[1],
          box.least_value(x, status > 0, active,
                          [&](const Array& at) { return squared_length(robust(at)) / 2; }),
          reshape(gradient_of(robust, x), x0.shape()),
          reshape(active, x0.shape()),
          status,
          status > 0,
          evaluations};
}

Root root(const Function& fun, const Array& x0, const LeastSquaresOptions& options) {
  const Array start = as_start("root", x0);
  const Recorded linearised = linearise("root", fun, options.jac, start, x0.shape());
  if (linearised.result_type() != start.type()) {
    fail(ErrorKind::Value, "root: the function gives ", linearised.result_type().size(),
         " equations for ", start.size(), " unknowns. Use least_squares");
  }
  const RootSearch search(linearised.detached(), options.xtol,
                          options.max_nfev.value_or(200 * (start.size() + 1)));
  const Round last = as_one_program([&] { return search.run(start); });
  const Array x = differentiated_at(search.polished(last), last.status == 1, linearised);
  return {reshape(x, x0.shape()), reshape(linearised(x), x0.shape()), last.status, last.status == 1,
          last.evaluations};
}

}  // namespace frit::optimize
