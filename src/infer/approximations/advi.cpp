// Automatic differentiation variational inference (Kucukelbir and others, 2017). It starts from
// Pathfinder's approximation and works in its coordinates, so one learning rate suits every model.

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "infer/approximations/importance.h"
#include "infer/model/start.h"
#include "infer/options.h"

namespace frit::infer {
namespace {

// The parameters are one vector: the shift of the mean, the logarithms of a triangular factor's
// diagonal and, at full rank, the rows of the factor before their diagonal.
class Family {
 public:
  Family(Gaussian base, bool is_full_rank)
      : base_(std::move(base)),
        frame_(is_full_rank ? base_.covariance : Metric{base_.covariance.scales}),
        dimension_(base_.mean.size()),
        is_full_rank_(is_full_rank) {}

  std::size_t size() const { return is_full_rank_ ? row_start(dimension_) : 2 * dimension_; }

  Numbers mean(const Numbers& parameters) const {
    const auto shift = std::span(parameters).first(dimension_);
    return base_.from_standard({shift.begin(), shift.end()});
  }

  Numbers offset(const Numbers& parameters, const Numbers& normals) const {
    Numbers mixed(dimension_);
    for (std::size_t i = 0; i < dimension_; ++i) {
      mixed[i] = exponential(parameters[dimension_ + i]) * normals[i];
      if (is_full_rank_) mixed[i] += inner(std::span(parameters).subspan(row_start(i), i), normals);
    }
    return frame_.from_standard(std::move(mixed));
  }

  double log_volume(const Numbers& parameters) const {
    double sum = frame_.log_volume();
    for (std::size_t i = 0; i < dimension_; ++i) sum += parameters[dimension_ + i];
    return sum;
  }

  // The ELBO's gradient from a pair of opposite draws, or nothing if either is not finite.
  std::optional<Numbers> gradient(Density& density, const Numbers& parameters,
                                  const Numbers& normals) const {
    const Numbers centre = mean(parameters);
    const Numbers away = offset(parameters, normals);
    const Probe ahead = density.at(difference(centre, scaled(away, -1)));
    const Probe behind = density.at(difference(centre, away));
    if (!ahead.is_finite() || !behind.is_finite()) return std::nullopt;
    const Numbers odd = scaled(difference(ahead.gradient, behind.gradient), 0.5);
    const Numbers pull = frame_.to_standard_gradient(odd);
    Numbers result = base_.covariance.to_standard_gradient(difference(ahead.gradient, odd));
    result.resize(size());
    const Numbers entropy = entropy_pull(parameters, normals);
    for (std::size_t i = 0; i < dimension_; ++i) {
      const double net = pull[i] + entropy[i];
      result[dimension_ + i] = net * normals[i] * exponential(parameters[dimension_ + i]);
      if (is_full_rank_) add_scaled(std::span(result).subspan(row_start(i), i), net, normals);
    }
    return are_finite(result) ? std::optional(std::move(result)) : std::nullopt;
  }

 private:
  std::size_t row_start(std::size_t row) const { return (2 * dimension_) + (row * (row - 1) / 2); }

  // inverse(factor).T @ normals. With the entropy's gradient in this form, the noise vanishes as
  // the approximation becomes exact (Roeder, Wu and Duvenaud, 2017).
  Numbers entropy_pull(const Numbers& parameters, Numbers normals) const {
    for (std::size_t i = dimension_; i-- > 0;) {
      normals[i] *= exponential(-parameters[dimension_ + i]);
      if (!is_full_rank_) continue;
      add_scaled(std::span(normals).first(i), -normals[i],
                 std::span(parameters).subspan(row_start(i), i));
    }
    return normals;
  }

  Gaussian base_;
  Metric frame_;
  std::size_t dimension_;
  bool is_full_rank_;
};

// RMSProp with a falling rate. The result is the mean of the second half's parameters.
Numbers ascend(Density& density, RandomStream& random, const Family& family, std::int64_t steps) {
  constexpr double kFirstRate = 0.05;
  // The rate has halved after three times this many steps.
  constexpr double kSlowing = 100;
  // A long memory, since a short one would damp rare large gradients and so bias the optimum.
  constexpr double kForgetting = 0.002;
  // Gradients are of order 1 in these coordinates, and far smaller ones are not magnified.
  constexpr double kLeastSize = 0.1;
  const auto dimension = static_cast<std::size_t>(density.model().dimension());
  Numbers parameters(family.size());
  Numbers squares(family.size());
  Numbers average(family.size());
  double taken = 0;
  double averaged = 0;
  for (std::int64_t step = 0; step < steps; ++step) {
    const auto gradient = family.gradient(density, parameters, density.normals(random));
    if (!gradient) continue;
    const double rate = kFirstRate / std::sqrt(1 + (++taken / kSlowing));
    const double weight = std::max(kForgetting, 1 / taken);
    // The noise of a whole row adds up in one variance.
    const double row_rate = rate / std::sqrt(static_cast<double>(dimension));
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const double slope = (*gradient)[i];
      squares[i] += weight * ((slope * slope) - squares[i]);
      parameters[i] +=
          (i < 2 * dimension ? rate : row_rate) * slope / (kLeastSize + std::sqrt(squares[i]));
    }
    if (step >= steps / 2) add_scaled(average, 1 / ++averaged, difference(parameters, average));
  }
  // Leaving out a few draws hardly moves the optimum.
  constexpr double kLeastFiniteShare = 0.95;
  if (averaged == 0 || taken < kLeastFiniteShare * static_cast<double>(steps)) {
    fail(ErrorKind::Value,
         "advi: the approximation keeps reaching where the log density is not finite. "
         "Give each site a prior with its true support, or use nuts");
  }
  return average;
}

Fit variational_fit(Density& density, RandomStream& random, const ApproximationOptions& options,
                    const VariationalOptions& variational) {
  Probe start = find_start(density, options.init, random);
  const Family family(options.init.names.empty()
                          ? choose_path(density, std::move(start), random, kThoroughPath)
                          : follow_path(density, std::move(start), random, kThoroughPath),
                      variational.full_rank);
  const Numbers parameters = ascend(density, random, family, variational.steps);
  const Numbers mean = family.mean(parameters);
  const auto from_standard = [&](const Numbers& normals) {
    Numbers position = family.offset(parameters, normals);
    add_scaled(position, 1, mean);
    return position;
  };
  return draw_fit(density, random, options, from_standard, family.log_volume(parameters));
}

}  // namespace

Fit advi(const Model& model, const random::Key& key, const ApproximationOptions& options,
         const VariationalOptions& variational) {
  check_options("advi", key, options);
  require_count("advi", "steps", variational.steps, 1);
  const TracedModel traced(model, options.dtype);
  const Target target(traced, options.device);
  Density density(target);
  RandomStream random(key);
  return with_interrupts_raised(
      [&] { return variational_fit(density, random, options, variational); });
}

}  // namespace frit::infer
