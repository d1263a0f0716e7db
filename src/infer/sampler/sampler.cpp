#include "infer/sampler/sampler.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/manipulation.h"
#include "graph/build.h"
#include "infer/model/draws.h"
#include "infer/model/start.h"
#include "infer/options.h"
#include "infer/sampler/schedule.h"
#include "ops/core/axes.h"

namespace frit::infer {
namespace {

void check_options(std::string_view caller, const random::Key& key, const Options& options) {
  constexpr std::int64_t kMostTreeDepth = 30;
  require_count(caller, "warmup", options.warmup, 0);
  require_count(caller, "draws", options.draws, 1);
  require_count(caller, "thin", options.thin, 1);
  require_count(caller, "chains", options.chains, 1);
  require_count(caller, "first_chain", options.first_chain, 0);
  require_count(caller, "num_steps", options.num_steps, 1);
  require_count(caller, "max_tree_depth", options.max_tree_depth, 1, kMostTreeDepth);
  require_target_accept(caller, options.target_accept);
  if (options.step_size <= 0 || !std::isfinite(options.step_size)) {
    fail(ErrorKind::Value, caller, ": step_size must be positive, got ", options.step_size);
  }
  if (!options.chain_init.empty() && !options.init.names.empty()) {
    fail(ErrorKind::Value, caller, ": give init or chain_init, and not both");
  }
  if (!options.chain_init.empty() && std::ssize(options.chain_init) != options.chains) {
    fail(ErrorKind::Value, caller, ": there are ", options.chains,
         " chains, and starting values for ", options.chain_init.size());
  }
  require_plain_call(caller, key);
}

void check_resumed(const Fit& fit, const TracedModel& model, const Options& options) {
  require_model_of("resume", fit, model);
  if (fit.states[0].find("random_counter") == nullptr) {
    fail(ErrorKind::Value, "resume: only a fit from nuts or hmc can go on");
  }
  if (std::ssize(fit.states) != options.chains ||
      fit.states[0]["position"].dtype() != options.dtype) {
    fail(ErrorKind::Value, "resume: the fit has ", fit.states.size(), " chains of ",
         fit.states[0]["position"].dtype(), ", and the options ask for ", options.chains, " of ",
         options.dtype);
  }
}

Kernel kernel_for(Method method, const Options& options) {
  return [method, &options](Hamiltonian& system, RandomStream& random, const Location& start,
                            double step_size, bool is_early) {
    constexpr std::int64_t kEarlyTreeDepth = 6;
    if (method == Method::Hmc)
      return hmc_transition(system, random, start, step_size, options.num_steps);
    const std::int64_t depth = options.max_tree_depth;
    return nuts_transition(system, random, start, step_size,
                           is_early ? std::min(depth, kEarlyTreeDepth) : depth);
  };
}

std::deque<Chain> make_chains(const Run& run, const random::Key& key, const Storage& positions,
                              std::int64_t bytes_each) {
  const Options& options = run.options;
  std::deque<Chain> chains;
  for (std::int64_t i = 0; i < options.chains; ++i) {
    Chain& chain = chains.emplace_back(run, random::fold_in(key, options.first_chain + i),
                                       positions.data() + (i * bytes_each));
    if (options.resume != nullptr) {
      chain.resume(options.resume->states[i]);
    } else {
      chain.start(options.chain_init.empty() ? options.init : options.chain_init[i]);
    }
  }
  return chains;
}

Progress progress_of(const std::deque<Chain>& chains, const Run& run) {
  const Options& options = run.options;
  Progress progress{.total_iterations = options.chains * (run.warmup + options.draws)};
  for (const Chain& chain : chains) {
    progress.iterations += chain.iterations();
    progress.divergences += chain.divergences();
  }
  progress.is_warming_up = progress.iterations < options.chains * run.warmup;
  return progress;
}

void prepend(Named& later, const Named& earlier) {
  for (std::size_t i = 0; i < later.names.size(); ++i)
    later.arrays[i] = concatenate({earlier[later.names[i]], later.arrays[i]}, 1);
}

std::int64_t common_draws(const std::deque<Chain>& chains) {
  const auto count = [](const Chain& chain) { return std::ssize(chain.records()); };
  return count(*std::ranges::min_element(chains, {}, count));
}

Named statistics(const std::deque<Chain>& chains, std::int64_t draws) {
  Named stats;
  const auto add = [&](const char* name, DType dtype, const auto& field) {
    std::vector<double> values;
    for (const Chain& chain : chains) {
      for (const Transition& record : std::span(chain.records()).first(draws)) {
        values.push_back(static_cast<double>(std::invoke(field, record)));
      }
    }
    stats.add(name, reshape(asarray(values).astype(dtype), {std::ssize(chains), draws}));
  };
  add("num_steps", DType::Int64, &Transition::num_steps);
  add("tree_depth", DType::Int64, &Transition::tree_depth);
  add("diverging", DType::Bool, &Transition::is_diverging);
  add("energy", DType::Float64, &Transition::energy);
  add("log_density", DType::Float64, [](const Transition& x) { return x.location.log_density; });
  add("accept_prob", DType::Float64, &Transition::accept_prob);
  add("step_size", DType::Float64, &Transition::step_size);
  return stats;
}

}  // namespace

Fit sample_posterior(Method method, const Model& model, const random::Key& key,
                     const Options& options, bool (*is_interrupt)(const std::exception&)) {
  using Clock = std::chrono::steady_clock;
  check_options(method == Method::Nuts ? "nuts" : "hmc", key, options);
  const TracedModel traced(model, options.dtype);
  if (options.resume != nullptr) check_resumed(*options.resume, traced, options);
  const Target target(traced, options.device);
  Run run{target, options, options.resume != nullptr ? 0 : options.warmup,
          kernel_for(method, options)};

  const Type type{options.dtype, {options.chains, options.draws, traced.dimension()}};
  check_representable(type);
  const Storage positions = Storage::allocate(type.bytes());
  std::deque<Chain> chains = with_interrupts_raised(
      [&] { return make_chains(run, key, positions, type.bytes() / options.chains); });
  const auto report = [&] {
    if (options.progress) options.progress(progress_of(chains, run));
  };
  advance_chains(run, chains, run.warmup, report);

  bool is_interrupted = false;
  const auto start = Clock::now();
  try {
    advance_chains(run, chains, run.warmup + options.draws, report);
  } catch (const ModelMistake& mistake) {
    raise_failing_site(traced, mistake.position,
                       "the model fails at values that it finds likely: ");
    throw;
  } catch (const std::exception& error) {
    is_interrupted = dynamic_cast<const Cancelled*>(&error) != nullptr ||
                     (is_interrupt != nullptr && is_interrupt(error));
    if (!is_interrupted || common_draws(chains) == 0) throw;
  }
  const double seconds = std::chrono::duration<double>(Clock::now() - start).count();

  // A token stays cancelled, and would stop what is done with the draws.
  const Uninterruptible finishing(is_interrupted);
  report();
  const std::int64_t draws = common_draws(chains);
  Fit fit = fit_at(traced, ops::slice_axis(Array(graph::stored(type, positions)), 1, 0, draws),
                   statistics(chains, draws));
  fit.sampling_seconds = seconds;
  fit.interrupted = is_interrupted;
  for (const Chain& chain : chains) fit.states.push_back(chain.state_after(draws));
  if (options.resume != nullptr) {
    prepend(fit.draws, options.resume->draws);
    prepend(fit.stats, options.resume->stats);
    fit.sampling_seconds += options.resume->sampling_seconds;
  }
  return fit;
}

Fit nuts(const Model& model, const random::Key& key, const Options& options) {
  return sample_posterior(Method::Nuts, model, key, options);
}

Fit hmc(const Model& model, const random::Key& key, const Options& options) {
  return sample_posterior(Method::Hmc, model, key, options);
}

Report explain(const Model& model, const Options& options) {
  const TracedModel traced(model, options.dtype);
  return Target(traced, options.device).density.explain();
}

}  // namespace frit::infer
