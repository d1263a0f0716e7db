#include "infer/sampler/transitions.h"

#include <algorithm>
#include <array>
#include <optional>

namespace frit::infer {
namespace {

// A fixed length can be a whole period of some direction, which then never moves.
constexpr double kStepSizeJitter = 0.2;

double acceptance(double energy_error) {
  return energy_error <= 0 ? 1 : exponential(-energy_error);
}

// Consecutive states, and one of them that was picked in proportion to exp(-energy).
struct Stretch {
  Vector first_momentum;
  Vector last_momentum;
  Vector momentum_sum;
  Location pick;
  double pick_energy = 0;
  double log_weight = 0;

  StretchMomenta momenta() const {
    return {first_momentum.data(), last_momentum.data(), momentum_sum.data()};
  }
};

class Trajectory {
 public:
  Trajectory(Hamiltonian& system, RandomStream& random, const Location& start, double step_size)
      : system_(system), random_(random), result_{.step_size = step_size} {
    ends_[0] = ends_[1] = system.launch(start, random);
    start_energy_ = ends_[0].energy;
  }

  Transition explore(std::int64_t max_tree_depth) {
    Stretch whole = alone(ends_[0]);
    while (result_.tree_depth < max_tree_depth) {
      const bool was_forward = std::exchange(is_forward_, random_.uniform() < 0.5);
      if (is_forward_ != was_forward) std::swap(whole.first_momentum, whole.last_momentum);
      std::optional<Stretch> added = grow(result_.tree_depth++);
      if (!added) break;
      // Favouring the new half moves the chain further, and still leaves the posterior invariant.
      const double log_odds = added->log_weight - whole.log_weight;
      const double log_weight = log_add(whole.log_weight, added->log_weight);
      if (!append(whole, *added, log_odds, log_weight)) break;
    }
    result_.location = std::move(whole.pick);
    result_.energy = whole.pick_energy;
    result_.accept_prob /= static_cast<double>(result_.num_steps);
    return std::move(result_);
  }

 private:
  Stretch alone(const State& state) const {
    return {state.momentum, state.momentum, state.momentum,
            state.location, state.energy,   start_energy_ - state.energy};
  }

  // The next 2^depth states, unless they diverge or turn back on themselves.
  std::optional<Stretch> grow(int depth) {
    if (depth == 0) return step();
    std::optional<Stretch> stretch = grow(depth - 1);
    if (!stretch) return std::nullopt;
    std::optional<Stretch> later = grow(depth - 1);
    if (!later) return std::nullopt;
    const double log_weight = log_add(stretch->log_weight, later->log_weight);
    if (!append(*stretch, *later, later->log_weight - log_weight, log_weight)) return std::nullopt;
    return stretch;
  }

  std::optional<Stretch> step() {
    State& end = ends_[is_forward_ ? 1 : 0];
    end = system_.step(end, is_forward_ ? result_.step_size : -result_.step_size);
    const double energy_error = end.energy - start_energy_;
    ++result_.num_steps;
    result_.is_diverging = !(energy_error <= kMaxEnergyError);
    if (result_.is_diverging) return std::nullopt;
    result_.accept_prob += acceptance(energy_error);
    return alone(end);
  }

  // Takes the later pick with probability exp(`log_chance`). Returns false at a U-turn.
  bool append(Stretch& stretch, Stretch& later, double log_chance, double log_weight) {
    if (random_.uniform() < acceptance(-log_chance)) {
      stretch.pick = std::move(later.pick);
      stretch.pick_energy = later.pick_energy;
    }
    later.pick = {};
    Vector sum = system_.pool().take();
    const bool turns = system_.join(stretch.momenta(), later.momenta(), sum);
    stretch.last_momentum = std::move(later.last_momentum);
    stretch.momentum_sum = std::move(sum);
    stretch.log_weight = log_weight;
    return !turns;
  }

  Hamiltonian& system_;
  RandomStream& random_;
  Transition result_;
  // The earliest state in time, and the latest.
  std::array<State, 2> ends_;
  double start_energy_ = 0;
  bool is_forward_ = true;
};

}  // namespace

Transition nuts_transition(Hamiltonian& system, RandomStream& random, const Location& start,
                           double step_size, std::int64_t max_tree_depth) {
  return Trajectory(system, random, start, step_size).explore(max_tree_depth);
}

Transition hmc_transition(Hamiltonian& system, RandomStream& random, const Location& start,
                          double step_size, std::int64_t num_steps) {
  State state = system.launch(start, random);
  Transition result{
      .location = start,
      .energy = state.energy,
      .step_size = step_size * (1 + (kStepSizeJitter * ((2 * random.uniform()) - 1)))};
  while (result.num_steps < num_steps) {
    state = system.step(state, result.step_size);
    ++result.num_steps;
    result.is_diverging = !(state.energy - result.energy <= kMaxEnergyError);
    if (result.is_diverging) return result;
  }
  result.accept_prob = acceptance(state.energy - result.energy);
  if (random.uniform() < result.accept_prob) {
    result.location = std::move(state.location);
    result.energy = state.energy;
  }
  return result;
}

}  // namespace frit::infer
