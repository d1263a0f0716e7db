#pragma once

#include <limits>

#include "infer/model/density.h"
#include "infer/numerics/metric.h"

/// Pathfinder (Zhang, Carpenter, Gelman and Vehtari, 2022): of the normal distributions that L-BFGS
/// suggests on its way to a mode, the one with the greatest evidence lower bound (ELBO).
namespace frit::infer {

/// A draw from an approximation.
struct Proposal {
  Probe probe;
  /// The log density less that of the approximation. It is -infinity unless `probe` is finite.
  double log_weight;
};

/// The proposal at `position`, which a map that multiplies volumes by exp(`log_volume`) has made
/// from standard `normals`.
Proposal weigh(Density& density, const Numbers& position, const Numbers& normals,
               double log_volume);

struct Gaussian {
  Numbers mean;
  Metric covariance;
  /// -infinity if no approximation was found, and `mean` is only the path's start.
  double elbo = -std::numeric_limits<double>::infinity();

  Numbers from_standard(const Numbers& normals) const;
};

struct PathEffort {
  int most_steps;
  /// How many draws estimate an ELBO.
  int draws;
  /// After a step that is tried, this share of the steps so far is skipped.
  double skipped_share;
  /// How often the result may be fitted again to the gradients at its own draws, while that raises
  /// the ELBO. L-BFGS alone misses the directions that it has not gone in.
  int most_refinements = 0;
};

/// For an approximation that is used as it is.
inline constexpr PathEffort kThoroughPath = {1000, 25, 0.05, 20};

Gaussian follow_path(Density& density, Probe start, RandomStream& random, const PathEffort& effort);

/// The path from `start`, unless one from another random point ends far higher. So those who call
/// it stay spread over the modes that matter, and leave the others.
Gaussian choose_path(Density& density, Probe start, RandomStream& random, const PathEffort& effort);

struct Beginning {
  Probe point;
  Metric metric;
};

/// Where a chain begins: a draw from a short path, or else `start`.
Beginning begin_by_paths(Density& density, Probe start, RandomStream& random);

}  // namespace frit::infer
