#pragma once

#include <tuple>

#include "frit/jit.h"
#include "infer/model/traced_model.h"
#include "infer/numerics/metric.h"

/// One iteration of Hamiltonian Monte Carlo for many chains, as an array program.
namespace frit::infer {

/// Each array has the chains along its first axis.
struct Ensemble {
  Array positions;
  Array gradients;
  Array log_densities;

  auto fields() { return std::tie(positions, gradients, log_densities); }
};

/// A Metric as arrays. Its rank is 0 or `kMostRank` at most, so few programs are compiled.
struct MetricArrays {
  /// Each direction costs every step of every chain four passes over its position.
  static constexpr std::size_t kMostRank = 16;

  MetricArrays(Metric metric, DType dtype);

  Array scales;
  Array directions;
  /// The standard deviations along them.
  Array deviations;

  auto fields() { return std::tie(scales, directions, deviations); }
};

struct Iteration {
  Ensemble ensemble;
  // These three have one element for each chain.
  Array accept_prob;
  Array is_diverging;
  Array energy;
  /// What the host needs, as one vector: the harmonic mean of `accept_prob`, the slope of the ChEES
  /// criterion in the trajectory's length, and 1 if a chain met a mistake in the model.
  Array feedback;

  auto fields() { return std::tie(ensemble, accept_prob, is_diverging, energy, feedback); }
};

class Lockstep {
 public:
  Lockstep(const TracedModel& model, const std::string& device);

  Iteration advance(const Ensemble& from, const MetricArrays& metric, const random::Key& key,
                    double step_size, std::int64_t num_steps) const;

 private:
  using Function = std::function<Iteration(Ensemble, MetricArrays, random::Key, Array, Array)>;

  DType dtype_;
  Jitted<Function> iterate_;
};

}  // namespace frit::infer
