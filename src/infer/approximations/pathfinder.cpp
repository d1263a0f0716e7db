#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "infer/approximations/importance.h"
#include "infer/model/start.h"
#include "infer/options.h"

namespace frit::infer {
namespace {

Proposals propose(Density& density, const random::Key& key, const ApproximationOptions& options) {
  Proposals proposals;
  proposals.positions.reserve(options.chains * options.draws);
  for (std::int64_t path = 0; path < options.chains; ++path) {
    RandomStream random(random::fold_in(key, path));
    const Gaussian gaussian =
        follow_path(density, find_start(density, options.init, random), random, kThoroughPath);
    if (!std::isfinite(gaussian.elbo)) continue;
    const double log_volume = gaussian.covariance.log_volume();
    for (std::int64_t i = 0; i < options.draws; ++i) {
      const Numbers normals = density.normals(random);
      proposals.add(weigh(density, gaussian.from_standard(normals), normals, log_volume));
    }
  }
  return proposals;
}

Proposals resample(const Proposals& from, const Numbers& log_weights, std::int64_t count,
                   RandomStream random) {
  const double greatest = std::ranges::max(log_weights);
  Numbers totals;
  double total = 0;
  for (const double each : log_weights) totals.push_back(total += exponential(each - greatest));
  Proposals picked;
  for (std::int64_t i = 0; i < count; ++i) {
    const auto k =
        std::ranges::lower_bound(totals, (1 - random.uniform()) * total) - totals.begin();
    picked.add({{.position = from.positions[k], .log_density = from.log_densities[k]},
                from.log_weights[k]});
  }
  return picked;
}

}  // namespace

Fit pathfinder(const Model& model, const random::Key& key, const ApproximationOptions& options) {
  check_options("pathfinder", key, options);
  const TracedModel traced(model, options.dtype);
  const Target target(traced, options.device);
  Density density(target);
  const Proposals proposals =
      with_interrupts_raised([&] { return propose(density, key, options); });
  Numbers log_weights = proposals.log_weights;
  if (std::ranges::none_of(log_weights, [](double x) { return std::isfinite(x); })) {
    fail(ErrorKind::Value,
         "pathfinder: every approximation reaches where the log density is not finite. "
         "Give each site a prior with its true support, or use nuts");
  }
  const double pareto_k = smooth_weights(log_weights);
  const RandomStream random(random::fold_in(key, options.chains));
  return fit_of(traced, resample(proposals, log_weights, options.chains * options.draws, random),
                options.chains, pareto_k);
}

}  // namespace frit::infer
