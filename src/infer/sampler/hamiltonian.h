#pragma once

#include <atomic>
#include <optional>
#include <span>

#include "infer/model/density.h"
#include "infer/numerics/metric.h"
#include "infer/numerics/scalars.h"
#include "infer/numerics/vector_kernels.h"
#include "infer/numerics/vectors.h"

namespace frit::infer {

/// Stan's and NumPyro's threshold for a divergence.
inline constexpr double kMaxEnergyError = 1000;
/// A step that gains this much is accepted once in 10^8 tries.
inline constexpr double kEnergyOutOfReach = 18;

/// Whether such an error says that a position is outside the model's domain, where its density is
/// 0.
inline bool is_outside_domain(ErrorKind kind) {
  return kind == ErrorKind::Value || kind == ErrorKind::LinearAlgebra;
}

/// A position, with what the density says there.
struct Location {
  Vector position;
  /// The log density's gradient, in the momentum's coordinates.
  Vector force;
  /// -infinity after a value error.
  double log_density = 0;
};

struct State {
  Location location;
  Vector momentum;
  /// +infinity if anything about the state is not finite.
  double energy = 0;
};

/// An error that is a mistake in the model, such as an index out of range, and the position there.
struct ModelMistake : Error {
  ModelMistake(const Error& cause, std::vector<double> position)
      : Error(cause), position(std::move(position)) {}

  std::vector<double> position;
};

/// One chain's dynamics. With the inverse mass matrix written as L @ L.T, a momentum p is kept as
/// L.T @ p. That is a standard normal and its own velocity, so only a step needs to know L.
class Hamiltonian {
 public:
  /// The mass matrix starts as the identity. Steps throw `Cancelled` once `must_stop` is set.
  Hamiltonian(const Target& target, const std::atomic<bool>& must_stop);

  VectorPool& pool() { return pool_; }

  /// From now on, a step throws a ModelMistake if it meets one where the chain might have moved.
  /// Before the chain has settled, steps go to places that say nothing about the model.
  void watch_for_mistakes() { is_watching_ = true; }

  /// Outdates every Location's force.
  void set_metric(const Metric& metric);

  Location locate(Vector position);
  /// The state at `location` with a fresh momentum.
  State launch(Location location, RandomStream& random);
  /// One leapfrog step, backwards in time if `step_size` is negative.
  State step(const State& from, double step_size);

  /// See `VectorKernels::join`.
  bool join(StretchMomenta earlier, StretchMomenta later, const Vector& sum) const {
    return kernels_.join(pool_.blocks(), earlier, later, sum.data());
  }

 private:
  struct Factors {
    Storage lower;
    Storage upper;
  };

  struct LowRank {
    Vector scales;
    std::vector<Vector> directions;
    /// By how much L stretches each direction, less 1.
    Numbers stretches;
  };

  struct Evaluation {
    /// Whatever came out, even after a value error.
    double log_density;
    bool is_valid;
    /// Only valid until the next call. Unless the metric is diagonal, it has been multiplied by
    /// L.T, and `scales_` is all ones.
    const std::byte* gradient;
  };

  /// Sets the location's log density.
  Evaluation evaluate(Location& location);
  void stretch(const std::byte* x, std::byte* out) const;
  void throw_if_mistake(const Vector& position) const;

  HostCalls density_;
  HostCalls noise_;
  const std::atomic<bool>& must_stop_;
  const VectorKernels& kernels_;
  VectorPool pool_;
  Vector scales_;
  std::optional<Factors> dense_;
  std::optional<LowRank> low_rank_;
  Vector product_;
  bool is_watching_ = false;
};

}  // namespace frit::infer
