#include "optimize/trust_region.h"

#include "frit/linalg.h"

namespace frit::optimize {
namespace {

using namespace solvers;

// Up to here the factors are written out, so that a batch of fits needs no call of a library.
constexpr std::int64_t kMostWrittenColumns = 6;
constexpr int kMostDampings = 10;

// The R of `matrix` = Q R, and Q.T @ `right`.
std::pair<Array, Array> factored(const Array& matrix, const Array& right) {
  const std::int64_t count = matrix.shape()[1];
  if (count > kMostWrittenColumns) {
    const Array missing =
        zeros({std::max<std::int64_t>(count - right.size(), 0), count + 1}, right.dtype());
    const Array both =
        linalg::qr_r(concatenate({concatenate({matrix, expand_dims(right, 1)}, 1), missing}));
    return {both[{Slice{.stop = count}, Slice{.stop = count}}],
            both[{Slice{.stop = count}, count}]};
  }
  // Modified Gram-Schmidt is stable when the right side goes through it too.
  Arrays columns = unstack(matrix, 1);
  columns.push_back(right);
  Arrays entries;
  Arrays projection;
  for (std::int64_t i = 0; i < count; ++i) {
    const Array norm = length(columns[i]);
    const Array inverse = where(norm == 0, 0, 1 / norm);
    entries.insert(entries.end(), i, zeros_like(norm));
    entries.push_back(norm);
    for (std::int64_t j = i + 1; j <= count; ++j) {
      const Array part = inner_product(columns[i], columns[j]) * inverse;
      columns[j] -= part * inverse * columns[i];
      (j < count ? entries : projection).push_back(part);
    }
  }
  return {reshape(stack(entries), {count, count}), stack(projection)};
}

Array divided(const Array& triangle, const Array& right,
              linalg::Triangle which = linalg::Triangle::Upper) {
  return linalg::solve_triangular(triangle, right, which, false, /*check=*/false);
}

// Newton's method finds the damping at which the step is about as long as the radius.
Array step_within(const Model& model, const Array& gradient, const Array& radius) {
  const std::int64_t count = model.x.size();
  // The step, its damping, the damping's bracket, the number of trials, and whether it fits.
  using State = std::tuple<Array, Array, Array, Array, Array, Array>;
  const auto damp = [&](const State& state) {
    const auto& [before, wanted, low, high, trials, fits] = state;
    const Array damping = where((wanted > low) & (wanted <= high), wanted,
                                maximum(1e-3 * high, sqrt(low) * sqrt(high)));
    const auto [triangle, projection] =
        factored(concatenate({model.triangle, sqrt(damping) * eye(count, {}, 0, radius.dtype())}),
                 concatenate({model.projection, zeros_like(model.projection)}));
    const Array step = -divided(triangle, projection);
    const Array norm = length(step);
    const Array bend = length(divided(transpose(triangle), step, linalg::Triangle::Lower));
    const Array is_long = norm > radius;
    return State{step,
                 damping + (square(norm / bend) * (norm - radius) / radius),
                 where(is_long, damping, low),
                 where(is_long, high, damping),
                 trials + 1,
                 abs(norm - radius) < 0.01 * radius};
  };
  const auto goes_on = [](const State& state) {
    return ~std::get<5>(state) & (std::get<4>(state) < kMostDampings);
  };
  const Array full = model.full_step();
  const Array zero = zeros_like(radius);
  const Array step = std::get<0>(while_loop(
      goes_on, damp,
      State{full, zero, zero, length(gradient) / radius, integer(0), length(full) <= radius}));
  return step * minimum(radius / length(step), 1);
}

}  // namespace

Array Model::full_step() const { return -divided(triangle, projection); }

Array Model::column_lengths() const { return sqrt(sum(square(triangle), 0)); }

Array TrustRegion::free_columns(const Model& model) const {
  return box.where_free(model.x, model.gradient, model.column_lengths());
}

// An element that a bound holds has a row of its own, which keeps it from moving.
Model TrustRegion::model_at(const Array& x) const {
  const Arrays found = linearised.results({&x, 1});
  const Array& residuals = found[0];
  const Array gradient = sum(found[1] * expand_dims(residuals, 1), 0);
  const auto free = [&](const Array& values) { return box.where_free(x, gradient, values); };
  const auto [triangle, projection] =
      box.is_everything() ? factored(found[1], residuals)
                          : factored(concatenate({free(found[1]), diag(1 - free(ones_like(x)))}),
                                     concatenate({residuals, zeros_like(x)}));
  return {x, squared_length(residuals) / 2, gradient, triangle, projection};
}

Move TrustRegion::first(const Array& x) const {
  const Model model = model_at(x);
  const Array columns = free_columns(model);
  const Array norm =
      x_scale ? length(x / *x_scale) : maximum(length(columns * x), sqrt(2 * model.cost));
  const Array unknown = real_like(x, kNan);
  return {model, where(norm == 0, 1, norm), columns, zeros_like(x), unknown, unknown, flag(true)};
}

Move TrustRegion::next(const Move& last) const {
  const Model& model = last.model;
  const Array gradient = box.where_free(model.x, model.gradient, model.gradient);
  const Array unit = x_scale ? *x_scale : where(last.columns == 0, 1, 1 / last.columns);
  Model scaled = model;
  scaled.triangle = model.triangle * unit;
  const Array in_units = step_within(scaled, gradient * unit, last.radius);
  const Array wanted = in_units * unit;
  const Model trial = model_at(box.nearest(model.x + wanted));
  const Array step = box.is_everything() ? wanted : trial.x - model.x;
  const Array expected =
      -(inner_product(gradient, step) + (squared_length(sum(model.triangle * step, 1)) / 2));
  const Array decrease = model.cost - trial.cost;
  const Array is_usable = isfinite(trial.cost) & all(isfinite(trial.gradient));
  const Array agreement = where(is_usable, where(expected > 0, decrease / expected, 0), kNan);
  const Array norm = length(in_units);
  const Array grows = (agreement > 0.75) & (norm > 0.95 * last.radius);
  const Array is_better = is_usable & (decrease > 0);
  const Model best = either(is_better, trial, model);
  return {
      best,
      where(agreement >= 0.25, where(grows, 2 * last.radius, last.radius),
            where(norm < last.radius, norm, last.radius) / 4),
      maximum(last.columns, free_columns(best)),
      wanted,
      decrease,
      agreement,
      grows | (box.is_everything() ? flag(false) : is_better & any(trial.x != model.x + wanted))};
}

}  // namespace frit::optimize
