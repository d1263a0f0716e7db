#include "infer/approximations/path.h"

#include <algorithm>
#include <cmath>

#include "infer/approximations/lbfgs.h"
#include "infer/model/start.h"
#include "infer/numerics/fisher_metric.h"
#include "ops/special/shared.h"

namespace frit::infer {
namespace {

using special::kInfinity;

// All candidates of a path get the same normals, so that noise hardly decides between them.
double elbo_of(Density& density, const Gaussian& gaussian, const Rows& normals) {
  if (!gaussian.covariance.is_valid()) return -kInfinity;
  const double log_volume = gaussian.covariance.log_volume();
  double sum = 0;
  for (const Numbers& each : normals) {
    sum += weigh(density, gaussian.from_standard(each), each, log_volume).log_weight;
    if (std::isinf(sum)) break;
  }
  return sum / static_cast<double>(normals.size());
}

// The normal distribution whose gradients best match the density's at draws from `from`.
Gaussian refitted(Density& density, const Gaussian& from, RandomStream& random) {
  // Few enough that the estimate may reach well beyond them.
  constexpr int kDraws = 96;
  Scores scores;
  for (int i = 0; i < kDraws; ++i) {
    Probe probe = density.at(from.from_standard(density.normals(random)));
    if (!probe.is_finite()) return {from.mean, from.covariance};
    scores.positions.push_back(std::move(probe.position));
    scores.gradients.push_back(std::move(probe.gradient));
  }
  const Rows equally = {Numbers(kDraws, 1.0 / kDraws)};
  Gaussian next{times(equally, scores.positions)[0]};
  const Numbers slope = times(equally, scores.gradients)[0];
  next.covariance = fisher_metric(std::move(scores), from.covariance, {.is_dense = true});
  next.mean = next.from_standard(next.covariance.to_standard_gradient(slope));
  return next;
}

}  // namespace

Proposal weigh(Density& density, const Numbers& position, const Numbers& normals,
               double log_volume) {
  Probe probe = density.at(position);
  const double log_weight = probe.log_density + log_volume + (inner(normals, normals) / 2) +
                            (static_cast<double>(normals.size()) * special::kLogRootTwoPi);
  const bool is_finite = probe.is_finite();
  return {std::move(probe), is_finite ? log_weight : -kInfinity};
}

Numbers Gaussian::from_standard(const Numbers& normals) const {
  Numbers position = covariance.from_standard(normals);
  add_scaled(position, 1, mean);
  return position;
}

Gaussian follow_path(Density& density, Probe start, RandomStream& random,
                     const PathEffort& effort) {
  // The covariance has twice this rank.
  constexpr std::size_t kMemory = 8;
  // The mode is then a thousandth of a standard deviation away.
  constexpr double kNegligibleGain = 1e-6;
  Gaussian best{start.position, {Numbers(start.position.size(), 1)}};
  Rows normals(effort.draws);
  for (Numbers& each : normals) each = density.normals(random);
  Lbfgs search(density, std::move(start), kMemory);
  double next_trial = 2;
  for (int step = 1;; ++step) {
    const bool is_last =
        !search.step() || step == effort.most_steps || search.expected_gain() < kNegligibleGain;
    if (!is_last && step < next_trial) continue;
    next_trial = step * (1 + effort.skipped_share);
    Gaussian candidate{search.point().position, search.covariance()};
    add_scaled(candidate.mean, 1, search.ascent());
    candidate.elbo = elbo_of(density, candidate, normals);
    if (candidate.elbo > best.elbo) best = std::move(candidate);
    if (is_last) break;
  }
  for (int round = 0; round < effort.most_refinements && std::isfinite(best.elbo); ++round) {
    Gaussian candidate = refitted(density, best, random);
    candidate.elbo = elbo_of(density, candidate, normals);
    if (!(candidate.elbo > best.elbo)) break;
    best = std::move(candidate);
  }
  return best;
}

Gaussian choose_path(Density& density, Probe start, RandomStream& random,
                     const PathEffort& effort) {
  // Even if half of all starts lead astray, all of these rarely do.
  constexpr int kPaths = 8;
  // An ELBO falls short of a mode's log mass by an amount that grows with the dimension.
  const double margin = 20 + static_cast<double>(start.position.size());
  Gaussian chosen = follow_path(density, std::move(start), random, effort);
  for (int path = 1; path < kPaths; ++path) {
    std::optional<Probe> other = random_start(density, random);
    if (!other) break;
    Gaussian found = follow_path(density, std::move(*other), random, effort);
    if (found.elbo > chosen.elbo + margin) chosen = std::move(found);
  }
  return chosen;
}

Beginning begin_by_paths(Density& density, Probe start, RandomStream& random) {
  constexpr PathEffort kShortPath = {100, 3, 0.6};
  Gaussian chosen = choose_path(density, start, random, kShortPath);
  if (std::isfinite(chosen.elbo)) {
    Probe drawn = density.at(chosen.from_standard(density.normals(random)));
    if (drawn.is_finite()) start = std::move(drawn);
  }
  return {std::move(start), std::move(chosen.covariance)};
}

}  // namespace frit::infer
