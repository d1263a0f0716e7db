#include "infer/numerics/metric.h"

#include <algorithm>
#include <cmath>

#include "infer/numerics/scalars.h"

namespace frit::infer {
namespace {

// A step stretches twice, and each direction then takes an inner product and a sum.
constexpr std::size_t kPassesPerDirection = 4;

Numbers stretched(const Metric& metric, Numbers x) {
  for (std::size_t k = 0; k < metric.directions.size(); ++k) {
    const Numbers& direction = metric.directions[k];
    add_scaled(x, (std::sqrt(metric.variances[k]) - 1) * inner(direction, x), direction);
  }
  return x;
}

}  // namespace

Numbers Metric::from_standard(Numbers x) const {
  return product(stretched(*this, std::move(x)), scales);
}

Numbers Metric::to_standard_gradient(Numbers gradient) const {
  return stretched(*this, product(std::move(gradient), scales));
}

double Metric::log_volume() const {
  double sum = 0;
  for (const double scale : scales) sum += logarithm(scale);
  for (const double variance : variances) sum += logarithm(variance) / 2;
  return sum;
}

Rows Metric::triangular_factor() const {
  Rows matrix = identity(scales.size());
  double least = 1;
  for (std::size_t k = 0; k < directions.size(); ++k) {
    least = std::min(least, variances[k]);
    for (std::size_t i = 0; i < matrix.size(); ++i)
      add_scaled(matrix[i], (variances[k] - 1) * directions[k][i], directions[k]);
  }
  matrix = cholesky_factor(std::move(matrix), least);
  for (std::size_t i = 0; i < matrix.size(); ++i) matrix[i] = scaled(matrix[i], scales[i]);
  return matrix;
}

bool Metric::is_valid() const {
  const auto is_positive = [](double x) { return x > 0 && std::isfinite(x); };
  return std::ranges::all_of(scales, is_positive) && std::ranges::all_of(variances, is_positive) &&
         std::ranges::all_of(directions, are_finite);
}

double correction_work(std::size_t dimension, std::size_t rank) {
  return static_cast<double>(dimension * std::min(kPassesPerDirection * rank, dimension));
}

bool is_cheaper_dense(std::size_t dimension, std::size_t rank) {
  return kPassesPerDirection * rank >= dimension;
}

}  // namespace frit::infer
