#include "infer/approximations/lbfgs.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace frit::infer {
namespace {

double largest_magnitude(const Numbers& x) {
  double largest = 0;
  for (const double each : x) largest = std::max(largest, std::abs(each));
  return largest;
}

}  // namespace

Lbfgs::Lbfgs(Density& density, Probe start, std::size_t memory)
    : density_(density),
      memory_(memory),
      point_(std::move(start)),
      diagonal_(point_.gradient.size(), 1 / std::max(1.0, largest_magnitude(point_.gradient))),
      ascent_(times_covariance(point_.gradient)) {}

Numbers Lbfgs::times_covariance(Numbers x) const {
  Numbers shares(secants_.size());
  for (std::size_t k = secants_.size(); k-- > 0;) {
    shares[k] = inner(secants_[k].move, x) / secants_[k].curvature;
    add_scaled(x, -shares[k], secants_[k].fall);
  }
  x = product(std::move(x), diagonal_);
  for (std::size_t k = 0; k < secants_.size(); ++k) {
    const auto& [move, fall, curvature] = secants_[k];
    add_scaled(x, shares[k] - (inner(fall, x) / curvature), move);
  }
  return x;
}

// Brackets a step that meets the weak Wolfe conditions, which exists even across a kink.
std::optional<Probe> Lbfgs::search_line() {
  constexpr int kMostTrials = 40;
  constexpr double kLeastGain = 1e-4;
  // Stricter than usual, so that it leaves an exponential wall in long strides.
  constexpr double kMostSlope = 0.7;
  constexpr double kGrowth = 4;
  // A model may be slow, or overflow, far from where the search has been.
  constexpr double kReach = 4;
  const double slope = inner(ascent_, point_.gradient);
  if (!(slope > 0)) return std::nullopt;
  const double longest =
      kReach * (1 + largest_magnitude(point_.position)) / largest_magnitude(ascent_);
  std::optional<Probe> best;
  double low = 0;
  double high = std::numeric_limits<double>::infinity();
  double length = std::min(1.0, longest);
  for (int trial = 0; trial < kMostTrials; ++trial) {
    Numbers position = point_.position;
    add_scaled(position, length, ascent_);
    Probe probe = density_.at(position);
    if (probe.position == point_.position) break;
    if (probe.is_finite() && probe.log_density - point_.log_density > kLeastGain * length * slope) {
      const bool has_flattened = inner(ascent_, probe.gradient) <= kMostSlope * slope;
      best = std::move(probe);
      if (has_flattened || length == longest) break;
      low = length;
    } else {
      high = length;
    }
    if (std::isinf(high)) {
      length = std::min(kGrowth * length, longest);
    } else {
      length = low == 0 ? high / kGrowth : (low + high) / 2;
    }
  }
  return best;
}

// The diagonal follows Gilbert and Lemaréchal (1989), as Pathfinder's does.
void Lbfgs::learn(Secant secant) {
  const auto& [move, fall, curvature] = secant;
  if (!(curvature > 0) || !std::isfinite(curvature)) return;
  const double stiffness = inner(product(fall, diagonal_), fall) / curvature;
  const Numbers pull = quotient(move, diagonal_);
  const double length = inner(pull, move);
  for (std::size_t i = 0; i < diagonal_.size(); ++i) {
    const double next = 1 / ((stiffness * ((1 / diagonal_[i]) - (pull[i] * pull[i] / length))) +
                             (fall[i] * fall[i] / curvature));
    if (next > 0 && std::isfinite(next)) diagonal_[i] = next;
  }
  if (secants_.size() == memory_) secants_.pop_front();
  secants_.push_back(std::move(secant));
}

bool Lbfgs::step() {
  std::optional<Probe> next = search_line();
  if (!next) return false;
  Secant secant{difference(next->position, point_.position),
                difference(point_.gradient, next->gradient), 0};
  secant.curvature = inner(secant.move, secant.fall);
  learn(std::move(secant));
  point_ = std::move(*next);
  ascent_ = times_covariance(point_.gradient);
  return true;
}

Metric Lbfgs::covariance() const {
  Metric metric{diagonal_};
  Numbers& scales = metric.scales;
  for (double& each : scales) each = std::sqrt(each);
  // Once it is scaled, it differs from the identity only within the span of the secants.
  Rows basis;
  for (const Secant& secant : secants_) {
    basis.push_back(quotient(secant.move, scales));
    basis.push_back(product(secant.fall, scales));
  }
  basis = orthonormal(std::move(basis));
  Rows images;
  for (const Numbers& row : basis)
    images.push_back(quotient(times_covariance(quotient(row, scales)), scales));
  Spectrum spectrum = symmetric_spectrum(times_transposed(basis, images));
  metric.directions = times(spectrum.vectors, basis);
  metric.variances = std::move(spectrum.values);
  return metric;
}

}  // namespace frit::infer
