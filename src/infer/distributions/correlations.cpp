#include "infer/distributions/correlations.h"

#include <numbers>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "infer/distributions/family.h"
#include "infer/distributions/log_space.h"
#include "ops/core/axes.h"

namespace frit::distributions {
namespace {

using std::numbers::ln2;

Array is_below_diagonal(std::int64_t size) { return tri(size, size, -1, DType::Bool); }

// The partial correlations are the hyperbolic tangents of the strictly lower triangle of `angles`.
// Each takes its share of what is left of its row's unit length.
Constrained from_angles(const Array& angles) {
  const std::int64_t size = angles.shape().back();
  const Array is_below = is_below_diagonal(size);
  const Array log_kept = where(is_below, ln2 - angles - softplus(-2 * angles), 0);
  const Array log_left = cumsum(log_kept, -1) - log_kept;
  const Array shares = where(is_below, tanh(angles), eye(size, size, 0, angles.dtype()));
  return {{.value = shares * exp(log_left), .known_log_diagonal = diagonal(log_left, 0, -2, -1)},
          where(is_below, (2 * log_kept) + log_left, 0)};
}

// In column j, (1 + a partial correlation) / 2 has a symmetric Beta distribution with this
// parameter.
Array column_concentrations(const Law& law) {
  const std::int64_t size = law.event[0];
  const Array later = maximum(size - 2 - ops::positions(size), 0).astype(law.dtype);
  return expand_dims(law[0], -1) + (0.5 * later);
}

constexpr Family kLkjCholesky = {
    .name = "LKJCholesky",
    .parameters = {{{"concentration", Rule::Positive}}},
    .support = [](const Law&) { return constraints::corr_cholesky(); },
    .log_density =
        [](const Law& law, const Point& x) {
          const Array rows_below =
              (law.event[0] - 1 - ops::positions(law.event[0])).astype(law.dtype);
          const Array b = column_concentrations(law);
          const Array log_diagonal =
              x.known_log_diagonal ? *x.known_log_diagonal : log(diagonal(x.value, 0, -2, -1));
          const Array powers = rows_below + (2 * (expand_dims(law[0], -1) - 1));
          return Terms{{sum_last(powers * log_diagonal)},
                       {-sum_last(rows_below * ((((2 * b) - 1) * ln2) + special::betaln(b, b)))}};
        },
    .draw =
        [](const Law& law, const random::Key& key, const Shape& batch) {
          // The ratio of two Gammas keeps the digits that a Beta near 1 would lose.
          const Array b = expand_dims(column_concentrations(law), -2);
          const Array logs = log(
              random::gamma(key, b, concatenated(concatenated({2}, batch), law.event), law.dtype));
          constexpr double kLargestAngle = 40;
          const Array angles = 0.5 * (logs[0] - logs[1]);
          return from_angles(where(isnan(angles), kLargestAngle,
                                   clip(angles, -kLargestAngle, kLargestAngle)))
              .point.value;
        },
};

}  // namespace

Constrained onto_corr_cholesky(const Array& x) {
  const std::int64_t count = x.shape().back();
  std::int64_t size = 1;
  while (size * (size - 1) / 2 < count) ++size;
  if (size * (size - 1) / 2 != count) {
    fail(ErrorKind::Value, "biject_to: ", count,
         " numbers do not fill a triangle below a diagonal");
  }
  const Shape batch(x.shape().begin(), x.shape().end() - 1);
  if (count == 0) return from_angles(zeros(concatenated(batch, {1, 1}), x.dtype()));
  const Array rows = ops::positions(size, 1);
  const Array places = floor_divide(rows * (rows - 1), 2) + ops::positions(size);
  return from_angles(take(x, places, -1, TakeMode::Clip));
}

Array from_corr_cholesky(const Array& factor) {
  const std::int64_t size = factor.shape().back();
  const Array squares = square(factor);
  const Array later = flip(cumsum(flip(squares, -1), -1), -1);
  std::vector<std::int64_t> places;
  for (std::int64_t row = 0; row < size; ++row) {
    for (std::int64_t column = 0; column < row; ++column) places.push_back((row * size) + column);
  }
  const Shape flat =
      concatenated(Shape(factor.shape().begin(), factor.shape().end() - 2), {size * size});
  // sinh of the angle is the element over the length of the rest of its row.
  return asinh(take(reshape(factor, flat), asarray(places), -1) /
               sqrt(take(reshape(later, flat), asarray(places) + 1, -1)));
}

Distribution LKJCholesky(std::int64_t dimension, const Array& concentration) {
  if (dimension < 2)
    fail(ErrorKind::Value, "LKJCholesky: dimension must be at least 2, got ", dimension);
  check_representable({.shape = {dimension, dimension}});
  return Distribution(make_law(kLkjCholesky, {concentration}, {dimension, dimension}));
}

}  // namespace frit::distributions
