// The continuous distributions of vectors.

#include <algorithm>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/linalg.h"
#include "frit/manipulation.h"
#include "frit/products.h"
#include "frit/reductions.h"
#include "frit/special.h"
#include "infer/distributions/family.h"
#include "infer/distributions/large_sizes.h"
#include "infer/distributions/log_space.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"
#include "ops/core/without_derivative.h"

namespace frit::distributions {
namespace {

using linalg::Triangle;
using random::Key;
using special::gammaln;

Constraint on_vectors(const Law& /*law*/) { return constraints::real_vector(); }

Array standard_normals(const Law& law, const Key& key, const Shape& batch) {
  return random::normal(key, concatenated(batch, law.event), law.dtype);
}

Array dirichlet_at_saddle(const Array& concentration, const Array& x, const Array& log_x) {
  const Array total = sum(concentration, -1, true);
  const Array misfit = special::deviance(concentration, concentration - (total * x),
                                         log(concentration / total) - log_x);
  // This form takes x to sum to 1. The last term is 0, and restores the slope of that sum.
  const Array each = special::log_gamma_peak(concentration) - misfit - log_x +
                     (total * (x - ops::without_derivative(x)));
  return sum_last(each) - special::log_gamma_peak(sum_last(concentration));
}

constexpr Family kDirichlet = {
    .name = "Dirichlet",
    .parameters = {{{"concentration", Rule::Positive, 1}}},
    .support = [](const Law&) { return constraints::simplex(); },
    .log_density =
        [](const Law& law, const Point& x) {
          const Array log_x = x.log();
          const Array total = sum_last(law[0]);
          const Terms plain = {{sum_last(weighted(law[0] - 1, log_x))},
                               {gammaln(total) - sum_last(gammaln(law[0]))}};
          return unless_large({total}, plain,
                              [&] { return dirichlet_at_saddle(law[0], x.value, log_x); });
        },
    .draw = [](const Law& law, const Key& key,
               const Shape& batch) { return random::dirichlet(key, law[0], batch, law.dtype); },
};

// The z with factor @ z = offset, for each vector along the last axis.
Array whitened(const Array& factor, const Array& offsets) {
  if (factor.ndim() > 2) {
    return squeeze(linalg::solve_triangular(factor, expand_dims(offsets, -1), Triangle::Lower), -1);
  }
  // With one factor, all the vectors are the columns of one system.
  const Array columns = transpose(reshape(offsets, {-1, offsets.shape().back()}));
  return reshape(transpose(linalg::solve_triangular(factor, columns, Triangle::Lower)),
                 offsets.shape());
}

constexpr Family kMultivariateNormal = {
    .name = "MultivariateNormal",
    .parameters = {{{"loc", Rule::Finite, 1}, {"scale_tril", Rule::Finite, 2}}},
    .support = on_vectors,
    .log_density =
        [](const Law& law, const Point& x) {
          return Terms{{sum_last(square(whitened(law[1], x.value - law[0]))), -0.5},
                       {-sum_last(log(diagonal(law[1], 0, -2, -1)) + kLogRootTwoPi)}};
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          const Array normals = expand_dims(standard_normals(law, key, batch), -1);
          return law[0] + squeeze(matmul(law[1], normals), -1);
        },
};

constexpr Family kGaussianRandomWalk = {
    .name = "GaussianRandomWalk",
    .parameters = {{{"scale", Rule::Positive}}},
    .support = on_vectors,
    .log_density =
        [](const Law& law, const Point& x) {
          const Array first = ops::slice_axis(x.value, x.value.ndim() - 1, 0, 1);
          const Array squares = sum_last(square(first)) + sum_last(square(diff(x.value)));
          return Terms{{squares, -0.5 * square(1 / law[0])},
                       {log(law[0]) + kLogRootTwoPi, -law.event[0]}};
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          return expand_dims(law[0], -1) * cumsum(standard_normals(law, key, batch), -1);
        },
};

constexpr Family kMultivariateStudentT = {
    .name = "MultivariateStudentT",
    .parameters = {{{"df", Rule::Positive},
                    {"loc", Rule::Finite, 1},
                    {"scale_tril", Rule::Finite, 2}}},
    .support = on_vectors,
    .log_density =
        [](const Law& law, const Point& x) {
          const Array& df = law[0];
          const Array half_size = scalar_like(df, 0.5 * static_cast<double>(law.event[0]));
          return Terms{{log1p(sum_last(square(whitened(law[2], x.value - law[1]))) / df),
                        -(0.5 * df) - half_size},
                       {log_gamma_ratio(0.5 * df, half_size) - (half_size * (log(df) + kLogPi))},
                       {-sum_last(log(diagonal(law[2], 0, -2, -1)))}};
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          const Key keys = random::split(key);
          const Array spread = sqrt(law[0] / random::chisquare(keys[1], law[0], batch, law.dtype));
          const Array normals = standard_normals(law, keys[0], batch) * expand_dims(spread, -1);
          return law[1] + squeeze(matmul(law[2], expand_dims(normals, -1)), -1);
        },
};

constexpr Family kZeroSumNormal = {
    .name = "ZeroSumNormal",
    .parameters = {{{"scale", Rule::Positive}}},
    .support =
        [](const Law& law) { return constraints::zero_sum(static_cast<int>(law.event.size())); },
    .log_density =
        [](const Law& law, const Point& x) {
          std::int64_t freedom = 1;
          for (const std::int64_t length : law.event) freedom *= length - 1;
          return Terms{{sum_last(square(x.value), static_cast<int>(law.event.size())),
                        -0.5 * square(1 / law[0])},
                       {log(law[0]) + kLogRootTwoPi, -freedom}};
        },
    .draw =
        [](const Law& law, const Key& key, const Shape& batch) {
          Array x = standard_normals(law, key, batch);
          for (int axis = static_cast<int>(batch.size()); axis < x.ndim(); ++axis)
            x -= mean(x, axis, true);
          return reshape(law[0], concatenated(law[0].shape(), Shape(law.event.size(), 1))) * x;
        },
};

Array scale_tril(std::string_view name, const Array& matrix, Spread spread) {
  // Beside the diagonal, this much may be left by rounding.
  constexpr double kTolerance = 1e-4;
  const Array diagonals = diagonal(matrix, 0, -2, -1);
  const Array roots = sqrt(abs(diagonals));
  const Array slack = kTolerance * expand_dims(roots, -1) * expand_dims(roots, -2);
  if (spread == Spread::ScaleTril) {
    const Array lower = require(
        name, "scale_tril", "be lower triangular. Transpose an upper factor, or apply frit.tril",
        tril(matrix), !(abs(triu(matrix, 1)) > slack));
    return require(name, "scale_tril", "have a positive diagonal", lower, diagonals > 0);
  }
  const Array symmetric = require(name, "the matrix", "be symmetric", matrix,
                                  abs(matrix - matrix_transpose(matrix)) <= slack);
  if (spread == Spread::Covariance) return linalg::cholesky(symmetric);
  // Factoring in reverse order gives precision = U @ U.T, and then the factor is inv(U.T).
  const Array upper = flip(linalg::cholesky(flip(symmetric, {-2, -1})), {-2, -1});
  return linalg::solve_triangular(
      matrix_transpose(upper), eye(matrix.shape().back(), {}, 0, upper.dtype()), Triangle::Lower);
}

// A family whose last two parameters are a location and a Cholesky factor.
Distribution elliptical(const Family& family, std::vector<Array> parameters, const Array& loc,
                        const Array& matrix, Spread spread) {
  const Shape& shape = matrix.shape();
  if (matrix.ndim() < 2 || shape.back() != shape[shape.size() - 2] || shape.back() == 0) {
    fail(ErrorKind::Value, family.name, ": the matrix must be square, and has the shape ", shape);
  }
  const Shape event = {shape.back()};
  const Array means = broadcast_to(loc, ops::broadcast_shapes(family.name, loc.shape(), event));
  if (means.shape().back() != event[0]) {
    fail(ErrorKind::Value, family.name, ": loc has the shape ", loc.shape(), ", and the matrix ",
         shape);
  }
  const Array factor = scale_tril(family.name, matrix, spread);
  parameters.push_back(loc.weak() ? means.astype(factor.dtype()) : means);
  parameters.push_back(factor);
  return Distribution(make_law(family, std::move(parameters), event));
}

}  // namespace

Distribution Dirichlet(const Array& concentration) {
  Law law = make_law(kDirichlet, {concentration});
  law.event = {concentration.shape().back()};
  return Distribution(std::move(law));
}

Distribution MultivariateNormal(const Array& loc, const Array& matrix, Spread spread) {
  return elliptical(kMultivariateNormal, {}, loc, matrix, spread);
}

Distribution MultivariateStudentT(const Array& df, const Array& loc, const Array& scale_tril) {
  return elliptical(kMultivariateStudentT, {df}, loc, scale_tril, Spread::ScaleTril);
}

Distribution ZeroSumNormal(const Array& scale, const Shape& event_shape) {
  if (event_shape.empty() || std::ranges::min(event_shape) < 1) {
    fail(ErrorKind::Value, "ZeroSumNormal: event_shape needs one or more positive lengths, got ",
         event_shape);
  }
  check_representable({.shape = event_shape});
  return Distribution(make_law(kZeroSumNormal, {scale}, event_shape));
}

Distribution GaussianRandomWalk(const Array& scale, std::int64_t num_steps) {
  if (num_steps < 1) {
    fail(ErrorKind::Value, "GaussianRandomWalk: num_steps must be at least 1, got ", num_steps);
  }
  return Distribution(make_law(kGaussianRandomWalk, {scale}, {num_steps}));
}

}  // namespace frit::distributions
