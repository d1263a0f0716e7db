#include "ops/core/operands.h"
#include "optimize/trust_region.h"
#include "solvers/implicit.h"

namespace frit::optimize {
namespace {

using namespace solvers;

constexpr int kRunning = -2;

// The last move, the status, and the number of evaluations.
using Progress = std::tuple<Move, Array, Array>;

Progress iterate(const TrustRegion& region, const Array& start,
                 FunctionRef<Array(const Move&, const Array& evaluations)> status_of) {
  const auto advance = [&](const Progress& now) {
    const Move move = region.next(std::get<0>(now));
    const Array evaluations = std::get<2>(now) + 1;
    return Progress{move, status_of(move, evaluations), evaluations};
  };
  return as_one_program([&] {
    const Move first = region.first(start);
    return while_loop([](const Progress& now) { return std::get<1>(now) == kRunning; }, advance,
                      Progress{first, status_of(first, integer(1)), integer(1)});
  });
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

// A `size` of 0 is measured against a small share of `unit`.
Array is_negligible(const Array& distance, const Array& size, const Array& xtol,
                    const Array& unit = 1) {
  const Array tolerance = maximum(real_like(size, xtol), 4 * epsilon(size));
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
  const auto status_of = [&](const Move& move, const Array& evaluations) {
    const Model& model = move.model;
    const Array slope = greatest_slope(model, box, options);
    const Array counts = ~move.was_held_back & ~isnan(move.agreement);
    const Array is_level = counts & (move.agreement > 0.25) &
                           (move.decrease < maximum(options.ftol, epsilon(start)) * model.cost);
    const Array is_still = counts & is_step_negligible(move, options);
    const Array otherwise = where(evaluations < most, kRunning, 0);
    return where(!is_finite(model), -1,
                 where((slope < options.gtol) | (slope == 0), 1,
                       where(is_level, 2, where(is_still, 3, otherwise))));
  };
  const auto [last, status, evaluations] = iterate(
      {robust.detached(), box.detached(), checked_scale(options.x_scale, x0)}, start, status_of);
  const auto gradient_at = [&](const Array& x) {
    const Arrays found = robust.results({&x, 1});
    return sum(found[1] * expand_dims(found[0], 1), 0);
  };
  const Array active = box.active(last.model.x, last.model.gradient);
  const Array x = box.differentiated(last.model.x, status > 0, active, gradient_at);
  return {reshape(x, x0.shape()),
          plain(x),
          robust.results({&x, 1})[1],
          box.least_value(x, status > 0, active,
                          [&](const Array& at) { return squared_length(robust(at)) / 2; }),
          reshape(gradient_at(x), x0.shape()),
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
  const Array most = options.max_nfev.value_or(200 * (start.size() + 1));
  const auto status_of = [&](const Move& move, const Array& evaluations) {
    const Model& model = move.model;
    const Array norm = sqrt(2 * model.cost);
    // What rounding x would explain. A singular root is known by nothing else.
    const Array noise = 16 * epsilon(start) * length(sum(abs(model.triangle * model.x), 1));
    const Array step = model.full_step();
    const Array has_no_room = ~move.was_held_back & is_negligible(move.radius, length(model.x), 0);
    // A large element would hide the step of a small one, so each must settle if it can.
    const Array is_near =
        is_negligible(length(step), length(model.x), options.xtol) &
        (all(is_negligible(abs(step), abs(model.x), options.xtol)) | has_no_room) &
        (length(model.projection) > norm / 2);
    const Array is_stuck = ~is_finite(model) | all(model.gradient == 0) | has_no_room;
    return where(is_finite(model) & (is_near | (norm <= noise)), 1,
                 where(is_stuck, 4, where(evaluations < most, kRunning, 2)));
  };
  const auto [last, status, evaluations] =
      iterate({linearised.detached(), Box("root", {}, x0), 1.0}, start, status_of);
  // The step that was found to be short enough is still worth taking.
  const Array polished = last.model.x + last.model.full_step();
  const Array is_short = (status == 1) & is_negligible(length(polished - last.model.x),
                                                       length(polished), options.xtol);
  const Array x =
      differentiated_at(where(is_short, polished, last.model.x), status == 1, linearised);
  return {reshape(x, x0.shape()), reshape(linearised(x), x0.shape()), status, status == 1,
          evaluations};
}

}  // namespace frit::optimize
