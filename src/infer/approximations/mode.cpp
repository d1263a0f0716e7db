// The mode, and the Laplace approximation around it.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "frit/creation.h"
#include "infer/approximations/importance.h"
#include "infer/approximations/lbfgs.h"
#include "infer/model/start.h"
#include "infer/options.h"
#include "runtime/lazy/evaluate.h"
#include "transforms/arrays.h"

namespace frit::infer {
namespace {

struct Summit {
  Probe point;
  /// Rough standard deviations there.
  Numbers scales;
  bool is_maximum = false;
};

double epsilon_of(const TracedModel& model) {
  return model.dtype() == DType::Float32 ? 0x1p-23 : 0x1p-52;
}

// Whether the density goes on rising along one of its steepest axes, or ends there. In a funnel,
// L-BFGS loses the scales, and expects no gain.
bool rises_along_an_axis(Density& density, const Probe& point, double tolerance) {
  constexpr std::size_t kMostAxes = 64;
  // Each trial step would gain this many tolerances if the slope held.
  constexpr double kStride = 100;
  std::vector<std::size_t> axes(point.gradient.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::stable_sort(axes, {}, [&](std::size_t i) { return -std::abs(point.gradient[i]); });
  axes.resize(std::min(axes.size(), kMostAxes));
  return std::ranges::any_of(axes, [&](std::size_t i) {
    const double step = kStride * tolerance / point.gradient[i];
    if (!(std::abs(step) < 1 + std::abs(point.position[i]))) return false;
    Numbers position = point.position;
    position[i] += step;
    const Probe there = density.at(position);
    return !there.is_finite() || there.log_density - point.log_density > kStride * tolerance / 2;
  });
}

// L-BFGS may stall on stale curvature, so it starts afresh until that gains nothing.
Summit climb(Density& density, Probe start) {
  constexpr std::size_t kMemory = 30;
  constexpr int kMostRounds = 20;
  constexpr int kMostSteps = 2000;
  // The mode is then a millionth of a standard deviation away.
  constexpr double kNegligibleGain = 1e-13;
  // Where rounding, or a kink, hides what gain is left, it may be this much.
  constexpr double kHiddenGain = 1e-6;
  constexpr double kRoundings = 100;
  Summit summit{std::move(start)};
  double expected_gain = std::numeric_limits<double>::infinity();
  for (int round = 0; round < kMostRounds; ++round) {
    Lbfgs search(density, summit.point, kMemory);
    for (int step = 0; step < kMostSteps && search.step();) {
      step = search.expected_gain() < kNegligibleGain ? kMostSteps : step + 1;
    }
    const double gain = search.point().log_density - summit.point.log_density;
    summit.point = search.point();
    const double tolerance = kHiddenGain + (kRoundings * epsilon_of(density.model()) *
                                            std::abs(summit.point.log_density));
    if (round == 0 || gain > tolerance) {
      summit.scales = search.covariance().scales;
      expected_gain = search.expected_gain();
      if (round > 0 || gain > tolerance) continue;
    }
    summit.is_maximum = std::min(expected_gain, search.expected_gain()) <= tolerance &&
                        !rises_along_an_axis(density, summit.point, tolerance);
    break;
  }
  return summit;
}

// Only the highest point counts. If that is no maximum, then neither is a lower one the mode.
Summit find_mode(std::string_view caller, Density& density, const Named& init,
                 RandomStream& random) {
  constexpr int kStarts = 4;
  Summit best = climb(density, find_start(density, init, random));
  for (int i = 1; i < kStarts && init.names.empty(); ++i) {
    Summit other = climb(density, find_start(density, init, random));
    // Heights this close belong to one mode.
    const double lead = other.is_maximum == best.is_maximum ? 0 : (best.is_maximum ? 0.01 : -0.01);
    if (other.point.log_density > best.point.log_density + lead) best = std::move(other);
  }
  if (best.is_maximum) return best;
  const Numbers& gradient = best.point.gradient;
  const auto steepest =
      std::ranges::max_element(gradient, {}, [](double x) { return std::abs(x); }) -
      gradient.begin();
  std::string site;
  for (const TracedModel::Block& block : density.model().blocks()) {
    if (block.offset <= steepest) site = block.name;
  }
  fail(ErrorKind::Value, caller, ": no maximum was found. The search ended at a log density of ",
       best.point.log_density, ", which still rises along site '", site,
       "'. It may have no bound, as with a centred hierarchy or a mixture whose scales can vanish. "
       "Reparameterise the model, or pass init");
}

// Minus the Hessian, by central differences of the gradient. A model need have no second
// derivative.
Rows curvature_at(Density& density, const Summit& summit) {
  const double share = density.model().dtype() == DType::Float32 ? 0.05 : 1e-4;
  const auto row_at = [&](std::size_t i, double deviation) {
    Numbers above = summit.point.position;
    Numbers below = above;
    const double least = 4 * epsilon_of(density.model()) * std::abs(above[i]);
    above[i] += std::max(share * deviation, least);
    below[i] -= std::max(share * deviation, least);
    const Probe high = density.at(above);
    const Probe low = density.at(below);
    const double width =
        high.is_finite() && low.is_finite() ? high.position[i] - low.position[i] : std::nan("");
    return scaled(difference(low.gradient, high.gradient), 1 / width);
  };
  Rows rows;
  for (std::size_t i = 0; i < summit.scales.size(); ++i) {
    // The first pass finds the step that suits the second.
    const double rough = row_at(i, summit.scales[i])[i];
    rows.push_back(row_at(i, rough > 0 ? 1 / std::sqrt(rough) : summit.scales[i]));
  }
  const Rows columns = transposed(rows);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    add_scaled(rows[i], 1, columns[i]);
    rows[i] = scaled(std::move(rows[i]), 0.5);
  }
  return rows;
}

Fit laplace_fit(Density& density, RandomStream& random, const ApproximationOptions& options) {
  const Summit summit = find_mode("laplace", density, options.init, random);
  const Rows curvature = curvature_at(density, summit);
  const Rows factor = cholesky_factor(curvature, 0);
  // A pivot below this share of its diagonal is within the differences' error.
  const double least_share = options.dtype == DType::Float32 ? 1e-5 : 1e-11;
  double log_volume = 0;
  for (std::size_t i = 0; i < factor.size(); ++i) {
    const double pivot = factor[i][i] * factor[i][i];
    if (!(pivot > least_share * std::abs(curvature[i][i])) || !are_finite(factor[i])) {
      fail(ErrorKind::Value,
           "laplace: the log density does not curve down in every direction at its "
           "mode. Give each site a proper prior, or use nuts");
    }
    log_volume -= logarithm(factor[i][i]);
  }
  const auto from_standard = [&](const Numbers& normals) {
    Numbers position = solve_transposed(factor, normals);
    add_scaled(position, 1, summit.point.position);
    return position;
  };
  return draw_fit(density, random, options, from_standard, log_volume);
}

}  // namespace

Named maximize(const Model& model, const random::Key& key, const ModeOptions& options) {
  require_plain_call("maximize", key);
  const TracedModel traced(model, options.dtype);
  const Target target(traced, options.device, Jacobian::Omitted);
  Density density(target);
  RandomStream random(key);
  const Summit summit =
      with_interrupts_raised([&] { return find_mode("maximize", density, options.init, random); });
  const SiteValues values = traced.at(asarray(summit.point.position).astype(options.dtype));
  Named sites = values.latents;
  for (const std::string& name : values.deterministics.names)
    sites.add(name, values.deterministics[name]);
  runtime::evaluate(transforms::nodes_of(sites.arrays));
  return sites;
}

Fit laplace(const Model& model, const random::Key& key, const ApproximationOptions& options) {
  check_options("laplace", key, options);
  const TracedModel traced(model, options.dtype);
  const Target target(traced, options.device);
  Density density(target);
  RandomStream random(key);
  return with_interrupts_raised([&] { return laplace_fit(density, random, options); });
}

}  // namespace frit::infer
