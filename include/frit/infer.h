#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "frit/distributions.h"
#include "frit/report.h"
#include "frit/tree.h"

/// Bayesian models, and samplers for their posteriors. See docs/inference.md.
namespace frit::infer {

/// Arrays by name, in the order in which they were added. It is a tree.
struct Named {
  std::vector<std::string> names;
  std::vector<Array> arrays;

  void add(std::string name, Array array);
  /// Null if there is no such name.
  const Array* find(std::string_view name) const;
  /// Raises a value error if there is no such name.
  const Array& operator[](std::string_view name) const;
  auto fields() { return std::tie(names, arrays); }
};

/// A function that calls `sample`, `deterministic` and `factor`. It is traced once.
using Model = std::function<void()>;

/// A random variable of the model that is running: latent, or else `observed`.
Array sample(const std::string& name, const distributions::Distribution& distribution,
             const std::optional<Array>& observed = {});
/// Records `value` among the draws, and returns it.
Array deterministic(const std::string& name, const Array& value);
/// Adds the sum of `log_weight` to the log density.
void factor(const std::string& name, const Array& log_weight);

/// Counts over all chains.
struct Progress {
  std::int64_t iterations = 0;
  std::int64_t total_iterations = 0;
  /// After warm-up.
  std::int64_t divergences = 0;
  bool is_warming_up = true;
};

/// Every array's first two axes are (chains, draws).
struct Fit {
  /// The latent sites on the constrained scale, and then the deterministic ones.
  Named draws;
  /// From `nuts` and `hmc`: num_steps, tree_depth, diverging, energy, log_density, accept_prob and
  /// step_size. `chees` has no tree_depth. An approximation has log_density and log_weight.
  Named stats;
  /// Wall time after warm-up.
  double sampling_seconds = 0;
  /// Whether it was stopped early, and holds only the draws that every chain had reached.
  bool interrupted = false;
  /// Which of the draws are latent sites.
  std::vector<std::string> latents;
  /// Where each chain ended, as an unconstrained position and its log_density. `nuts` and `hmc` add
  /// the adaptation: step_size, the metric's scales, directions and variances, warmup_gradients and
  /// random_counter. Other methods give the first chain's alone.
  std::vector<Named> states;
  /// From `chees`: into how many groups with a common start the chains fall, for nested R-hat.
  std::int64_t superchains = 0;
  /// From an approximation: the tail index of its importance weights. Above 0.7 it is poor.
  std::optional<double> pareto_k;
};

struct Options {
  std::int64_t warmup = 1000;
  /// How many each chain keeps, which is the last of every `thin` iterations.
  std::int64_t draws = 1000;
  std::int64_t thin = 1;
  std::int64_t chains = 4;
  /// A chain's draws depend on the key and its number alone, so runs can share out the chains.
  std::int64_t first_chain = 0;
  DType dtype = DType::Float64;
  /// Where the density runs: a device's name or "auto". By default, where the model's data are.
  std::string device;
  /// Starting values for some or all latent sites. The others start at random. Without any, each
  /// chain starts from a short run of Pathfinder.
  Named init;
  /// The same for each chain by itself.
  std::vector<Named> chain_init;
  /// A fit to add `draws` more to, in the place of a warm-up. With the key and the other options of
  /// its own run, the result has the bits of one longer run.
  const Fit* resume = nullptr;

  /// The mean acceptance probability that the step size is adapted to.
  double target_accept = 0.8;
  /// Where adaptation starts, or the step size itself without it.
  double step_size = 1;
  bool adapt_step_size = true;
  bool adapt_mass_matrix = true;
  /// Corrects the diagonal in every direction, and not only where that saves time.
  bool dense_mass = false;
  /// For `nuts`: a trajectory has fewer than 2^max_tree_depth steps.
  std::int64_t max_tree_depth = 10;
  /// For `hmc`: the steps of a trajectory.
  std::int64_t num_steps = 32;

  /// Called on the caller's thread, about ten times a second and at the end.
  std::function<void(const Progress&)> progress;
};

/// Draws from the posterior with the No-U-Turn sampler. If it is cancelled once every chain has a
/// draw, it returns the draws so far.
Fit nuts(const Model& model, const random::Key& key, const Options& options = {});
/// The same with plain Hamiltonian Monte Carlo.
Fit hmc(const Model& model, const random::Key& key, const Options& options = {});

struct CheesOptions {
  std::int64_t warmup = 300;
  std::int64_t draws = 20;
  std::int64_t thin = 1;
  std::int64_t chains = 512;
  /// It must divide `chains`. By default it is the greatest such number up to 8 and `chains` / 2.
  std::optional<std::int64_t> superchains;
  DType dtype = DType::Float64;
  /// Where the chains run. By default, where the model's data are.
  std::string device;
  Named init;
  /// For the harmonic mean over the chains.
  double target_accept = 0.75;
  /// The most leapfrog steps of a trajectory.
  std::int64_t max_num_steps = 1000;
  std::function<void(const Progress&)> progress;
};

/// Many chains of Hamiltonian Monte Carlo in lockstep, as one compiled program. They adapt their
/// trajectories' length together, by the ChEES criterion of Hoffman, Radul and Sountsov (2021).
Fit chees(const Model& model, const random::Key& key, const CheesOptions& options = {});

struct ModeOptions {
  DType dtype = DType::Float64;
  std::string device;
  Named init;
};

/// The latent and deterministic sites where `log_density` is greatest. Without `init` it takes the
/// best of several random starts. It raises a value error if it finds no maximum.
Named maximize(const Model& model, const random::Key& key, const ModeOptions& options = {});

struct ApproximationOptions {
  /// The draws are independent, and are shaped as chains for the sake of other functions.
  std::int64_t draws = 1000;
  std::int64_t chains = 4;
  DType dtype = DType::Float64;
  std::string device;
  Named init;
};

/// Draws from the normal distribution that has the mode and the curvature of the unconstrained
/// posterior.
Fit laplace(const Model& model, const random::Key& key, const ApproximationOptions& options = {});
/// Draws from one Pathfinder approximation for each chain, pooled and resampled by their smoothed
/// importance weights.
Fit pathfinder(const Model& model, const random::Key& key,
               const ApproximationOptions& options = {});

struct VariationalOptions {
  /// Each takes two gradients.
  std::int64_t steps = 5000;
  /// Fits correlations too.
  bool full_rank = false;
};

/// Draws from the normal distribution of the unconstrained numbers that has the greatest evidence
/// lower bound.
Fit advi(const Model& model, const random::Key& key, const ApproximationOptions& options = {},
         const VariationalOptions& variational = {});

/// The model's joint log density at these values of its latent sites, without any Jacobian. It can
/// be traced.
Array log_density(const Model& model, const Named& values);

/// The observed sites of a model.
struct Observations {
  /// Broadcast to their distributions. Those that depend on a latent site are left out.
  Named values;
  /// Of each event under each draw, with (chains, draws) as the first axes.
  Named log_likelihood;
  /// Which events count, for the sites that have a fixed mask.
  Named masks;
};

Observations observations(const Model& model, const Named& draws);

/// Raises a value error unless the fit is from this model with these data, as far as the names of
/// its sites and the log density at one draw show.
void require_model_of(const Fit& fit, const Model& model);

/// What the compiler makes of the log density and its gradient, which is the work of one step.
Report explain(const Model& model, const Options& options = {});

/// A model with a flat latent site for each of `start`'s arrays, and this log density.
Model density_model(std::function<Array(std::span<const Array>)> log_density, const Named& start);

/// `nuts` on any function of a tree of arrays. The draws are named by their paths, and are in the
/// order that `with_leaves(init, fit.draws.arrays)` needs.
template <class LogDensity, class Tree>
Fit nuts_density(const LogDensity& log_density, const Tree& init, const random::Key& key,
                 Options options = {}) {
  auto name = detail::leaf_names("x", init);
  options.init = {};
  for (const Array& leaf : tree_leaves(init))
    options.init.add(name(options.init.names.size()), leaf);
  const auto on_leaves = [&](std::span<const Array> x) {
    return log_density(with_leaves(init, x));
  };
  return nuts(density_model(on_leaves, options.init), key, options);
}

/// A `factor` that depends on a site which is being drawn changes that site's distribution, and a
/// forward run cannot follow it.
enum class Factors : std::uint8_t { Refuse, Ignore };

/// Runs the model forward once for each of `draws`, which stand in for its latent sites. Returns
/// the other sites, the observed ones drawn afresh, with (chains, draws) as their first axes.
Named predictive(const Model& model, const Named& draws, const random::Key& key,
                 Factors factors = Factors::Refuse);
/// Draws every site from the prior, as one chain.
Named prior_predictive(const Model& model, std::int64_t draws, const random::Key& key,
                       Factors factors = Factors::Refuse);

}  // namespace frit::infer
