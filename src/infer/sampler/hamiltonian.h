#pragma once

#include <atomic>
#include <optional>
#include <span>

#include "infer/sampler/scalars.h"
#include "infer/sampler/target.h"
#include "infer/sampler/vector_kernels.h"
#include "infer/sampler/vectors.h"

namespace frit::infer {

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

  /// These two outdate every Location's force.
  void set_diagonal(std::span<const double> scales);
  /// L as a row-major square.
  void set_dense(std::span<const double> factor);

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

  struct Evaluation {
    /// Whatever came out, even after a value error.
    double log_density;
    bool is_valid;
    /// Only valid until the next call. With a dense factor it has been multiplied by L.T, and
    /// `scales_` is all ones.
    const std::byte* gradient;
  };

  /// Sets the location's log density.
  Evaluation evaluate(Location& location);
  void throw_if_mistake(const Vector& position) const;

  HostCalls density_;
  HostCalls noise_;
  const std::atomic<bool>& must_stop_;
  const VectorKernels& kernels_;
  VectorPool pool_;
  Vector scales_;
  std::optional<Factors> dense_;
  Vector product_;
  bool is_watching_ = false;
};

}  // namespace frit::infer
