#include "infer/numerics/fisher_metric.h"

#include <algorithm>
#include <cmath>

#include "base/interrupts.h"
#include "frit/cancellation.h"
#include "infer/numerics/scalars.h"

namespace frit::infer {
namespace {

// Subtracts the mean row, and returns each column's variance.
Numbers centre(Rows& rows) {
  const double share = 1 / static_cast<double>(rows.size());
  // Measured from the first row, a column that never changes has a variance of exactly 0.
  const Numbers origin = rows[0];
  Numbers mean(origin.size());
  for (Numbers& row : rows) {
    add_scaled(row, -1, origin);
    add_scaled(mean, share, row);
  }
  Numbers variances(mean.size());
  for (Numbers& row : rows) {
    add_scaled(row, -1, mean);
    add_scaled(variances, share, product(row, row));
  }
  return variances;
}

// Gradients do not show the walls of a density, and are constant along an exponential tail. So the
// variance that they suggest is limited by that of the draws. A few draws may not have gone far.
double limited(double variance, double of_draws, double before, std::size_t count) {
  constexpr std::size_t kManyDraws = 100;
  constexpr double kBeyondMany = 4;
  constexpr double kBeyondFew = 100;
  return std::min(variance, count >= kManyDraws ? kBeyondMany * of_draws
                                                : std::max(before, kBeyondFew * of_draws));
}

// Centres the scores, and moves them to the coordinates in which the returned scales are 1.
Numbers fit_scales(Scores& scores, Numbers scales) {
  const Numbers spread = centre(scores.positions);
  const Numbers steepness = centre(scores.gradients);
  for (std::size_t i = 0; i < scales.size(); ++i) {
    const double variance = limited(std::sqrt(spread[i] / steepness[i]), spread[i],
                                    scales[i] * scales[i], scores.positions.size());
    if (variance > 0 && std::isfinite(variance)) scales[i] = std::sqrt(variance);
  }
  for (Numbers& row : scores.positions) row = quotient(std::move(row), scales);
  for (Numbers& row : scores.gradients) row = product(std::move(row), scales);
  return scales;
}

void poll() {
  if (should_stop()) throw Cancelled();
}

// About the `count` leading principal components, by one step of subspace iteration.
Rows principal_components(const Rows& rows, std::size_t count) {
  if (count >= rows.size()) return rows;
  Rows basis;
  for (std::size_t k = 0; k < count; ++k) basis.push_back(rows[k * rows.size() / count]);
  poll();
  return times(orthonormal(times_transposed(orthonormal(std::move(basis)), rows)), rows);
}

// The dimension of the subspace in which the correction is sought.
std::size_t affordable_size(std::size_t dimension, std::size_t count, const MetricBudget& budget) {
  // Problems up to this size take a millisecond or two, which is small beside compiling.
  constexpr double kFreeWork = 8e6;
  constexpr std::size_t kLeastSize = 8;
  // Two eigenproblems, and the passes over the scores.
  constexpr double kCubes = 30;
  constexpr double kPasses = 4;
  std::size_t size = std::min(dimension, 2 * count);
  const auto work = [&] {
    const auto m = static_cast<double>(size);
    const auto passes = static_cast<double>(count * dimension) * (size < dimension ? kPasses : 2);
    return m * ((kCubes * m * m) + passes);
  };
  while (!budget.is_dense && size > kLeastSize && work() > kFreeWork + budget.estimate_work) --size;
  return size;
}

// columns @ columns.T, with a ridge that leaves a variance of 1 where there are no draws.
Rows scatter(const Rows& columns, double ridge) {
  poll();
  Rows result = times_transposed(columns, columns);
  for (std::size_t i = 0; i < result.size(); ++i) result[i][i] += ridge;
  return result;
}

// The S with S @ b @ S = a, which is the geometric mean of a and the inverse of b.
Rows riccati_solution(const Rows& a, const Rows& b, double ridge) {
  const Rows lower = cholesky_factor(b, ridge);
  const Rows upper = transposed(lower);
  Spectrum middle = symmetric_spectrum(times_transposed(times(upper, a), upper));
  poll();
  for (std::size_t k = 0; k < a.size(); ++k) {
    const double root = std::sqrt(std::sqrt(std::max(middle.values[k], ridge * ridge)));
    middle.vectors[k] = scaled(solve_transposed(lower, middle.vectors[k]), root);
  }
  return scatter(transposed(middle.vectors), 0);
}

// By what factor chance moves the extreme variances away from 1. For a normal density the gradient
// is a linear function of the position, and there is no noise at all.
double noise_factor(const Rows& estimate, const Rows& steepness, const Rows& positions,
                    const Rows& gradients) {
  // Variances this near to 1 cost a trajectory next to nothing.
  constexpr double kLeastFactor = 1.3;
  // The edge of the Marchenko-Pastur law.
  constexpr double kEdge = 2;
  double explained = 0;
  double total = 0;
  for (std::size_t i = 0; i < estimate.size(); ++i) {
    explained -= inner(positions[i], gradients[i]);
    total += inner(estimate[i], steepness[i]);
  }
  const double misfit = std::clamp(1 - (explained / total), 0.0, 1.0);
  const double crowding =
      static_cast<double>(estimate.size()) / static_cast<double>(positions[0].size());
  return kLeastFactor * exponential(kEdge * std::sqrt(misfit * crowding));
}

// Which of the ascending variances to correct. A trajectory's length goes as the widest
// standard deviation that is left, and its step size as the sum of the variances to the power -2,
// to the power -1/4.
std::vector<std::size_t> worth_keeping(const Numbers& variances, double noise,
                                       std::size_t dimension, const MetricBudget& budget) {
  const std::size_t size = variances.size();
  // Beyond a subspace there may be more like those in it, so only its outer variances stand out.
  const std::size_t most_each = size < dimension && !budget.is_dense ? size / 4 : size;
  std::vector<std::size_t> kept;
  std::size_t best_rank = 0;
  double best_work = std::numeric_limits<double>::infinity();
  for (std::size_t low = 0, high = size;;) {
    const double narrow = low < high ? std::max(1 / variances[low], 1.0) : 1;
    const double wide = low < high ? std::max(variances[high - 1], 1.0) : 1;
    auto stiffness = static_cast<double>(dimension - (high - low));
    for (std::size_t k = low; k < high; ++k) stiffness += 1 / (variances[k] * variances[k]);
    const double work = std::sqrt(wide * std::sqrt(stiffness)) *
                        (budget.step_work + correction_work(dimension, kept.size()));
    if (work < best_work || budget.is_dense) {
      best_work = work;
      best_rank = kept.size();
    }
    const double below = low < most_each ? narrow : 1;
    const double above = size - high < most_each ? wide : 1;
    if (std::max(below, above) <= (budget.is_dense ? 1 : noise) || kept.size() == budget.most_rank)
      break;
    kept.push_back(below > above ? low++ : --high);
  }
  kept.resize(best_rank);
  return kept;
}

void fit_correction(Metric& metric, const Scores& scores, const MetricBudget& budget) {
  // Small, so that a condition number of 10^12 or so can still be removed.
  constexpr double kRidge = 1e-5;
  const std::size_t dimension = metric.scales.size();
  const std::size_t count = scores.positions.size();
  const std::size_t size = affordable_size(dimension, count, budget);
  Rows basis;
  if (size < dimension) {
    basis = principal_components(scores.positions, size / 2);
    for (Numbers& row : principal_components(scores.gradients, size / 2))
      basis.push_back(std::move(row));
    basis = orthonormal(std::move(basis));
    if (basis.empty()) return;
  }
  const auto in_basis = [&](const Rows& rows) {
    return basis.empty() ? transposed(rows) : times_transposed(basis, rows);
  };
  const Rows positions = in_basis(scores.positions);
  const Rows gradients = in_basis(scores.gradients);
  const Rows spread = scatter(positions, kRidge);
  const Rows steepness = scatter(gradients, kRidge);
  const Rows estimate = riccati_solution(spread, steepness, kRidge);
  const Spectrum found = symmetric_spectrum(estimate);
  if (!are_finite(found.values) || found.values[0] <= 0) return;
  const double noise = noise_factor(estimate, steepness, positions, gradients);
  for (const std::size_t k : worth_keeping(found.values, noise, dimension, budget)) {
    const Numbers& direction = found.vectors[k];
    const double of_draws =
        inner(times({direction}, spread)[0], direction) / static_cast<double>(count);
    metric.variances.push_back(limited(found.values[k], of_draws, 1, count));
    metric.directions.push_back(direction);
  }
  if (!basis.empty()) metric.directions = times(metric.directions, basis);
}

}  // namespace

Metric fisher_metric(Scores scores, const Metric& previous, const MetricBudget& budget) {
  if (scores.positions.size() < 3) return previous;
  Metric metric{fit_scales(scores, previous.scales)};
  if (metric.scales.size() > 1) fit_correction(metric, scores, budget);
  // An improper posterior can carry a chain off to infinity.
  return metric.is_valid() ? metric : previous;
}

}  // namespace frit::infer
