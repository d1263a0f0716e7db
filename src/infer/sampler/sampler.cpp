#include "infer/sampler/sampler.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/fail.h"
#include "base/interrupts.h"
#include "base/shape_math.h"
#include "frit/cancellation.h"
#include "frit/creation.h"
#include "frit/manipulation.h"
#include "graph/build.h"
#include "infer/sampler/schedule.h"
#include "infer/sampler/start.h"
#include "ops/core/axes.h"
#include "runtime/lazy/evaluate.h"
#include "transforms/arrays.h"

namespace frit::infer {
namespace {

void check_options(std::string_view caller, const random::Key& key, const Options& options) {
  // A chain's number is folded into the key as 32 bits, and its iterations are added up.
  constexpr std::int64_t kMostCount = std::int64_t{1} << 30;
  constexpr std::int64_t kMostTreeDepth = 30;
  const auto require_count = [&](std::string_view name, std::int64_t count, std::int64_t least,
                                 std::int64_t most) {
    if (count >= least && count <= most) return;
    fail(ErrorKind::Value, caller, ": ", name, " must be from ", least, " to ", most, ", got ",
         count);
  };
  require_count("warmup", options.warmup, 0, kMostCount);
  require_count("draws", options.draws, 1, kMostCount);
  require_count("chains", options.chains, 1, kMostCount);
  require_count("first_chain", options.first_chain, 0, kMostCount);
  require_count("num_steps", options.num_steps, 1, kMostCount);
  require_count("max_tree_depth", options.max_tree_depth, 1, kMostTreeDepth);
  if (!(options.target_accept > 0) || options.target_accept >= 1) {
    fail(ErrorKind::Value, caller, ": target_accept must be between 0 and 1, got ",
         options.target_accept);
  }
  if (options.step_size <= 0 || !std::isfinite(options.step_size)) {
    fail(ErrorKind::Value, caller, ": step_size must be positive, got ", options.step_size);
  }
  if (!key.shape().empty()) {
    fail(ErrorKind::Value, caller, ": expected one key, got an array of shape ", key.shape());
  }
  if (graph::Trace::current() != nullptr) {
    fail(ErrorKind::Tracer, caller, ": a sampler cannot be traced. Call it outside jit and vmap");
  }
}

Kernel kernel_for(Method method, const Options& options) {
  return [method, &options](Hamiltonian& system, RandomStream& random, const Location& start,
                            double step_size) {
    return method == Method::Nuts
               ? nuts_transition(system, random, start, step_size, options.max_tree_depth)
               : hmc_transition(system, random, start, step_size, options.num_steps);
  };
}

Progress progress_of(const std::deque<Chain>& chains, const Options& options) {
  Progress progress{.total_iterations = options.chains * (options.warmup + options.draws)};
  for (const Chain& chain : chains) {
    progress.iterations += chain.iterations();
    progress.divergences += chain.divergences();
  }
  progress.is_warming_up = progress.iterations < options.chains * options.warmup;
  return progress;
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
  const TracedModel traced(model, options.dtype, options.init);
  const Target target(traced, options.device);
  Run run{traced, target, options, kernel_for(method, options)};

  const Type type{options.dtype, {options.chains, options.draws, traced.dimension()}};
  check_representable(type);
  const Storage positions = Storage::allocate(type.bytes());
  std::deque<Chain> chains;
  for (std::int64_t i = 0; i < options.chains; ++i) {
    try {
      chains.emplace_back(run, random::fold_in(key, options.first_chain + i),
                          positions.data() + (i * (type.bytes() / options.chains)));
    } catch (const Cancelled&) {
      raise_if_interrupted();  // It knows what a signal handler has raised.
      throw;
    }
  }
  const auto report = [&] {
    if (options.progress) options.progress(progress_of(chains, options));
  };
  advance_chains(run, chains, options.warmup, report);

  Fit fit;
  const auto start = Clock::now();
  try {
    advance_chains(run, chains, options.warmup + options.draws, report);
  } catch (const ModelMistake& mistake) {
    raise_failing_site(traced, mistake.position,
                       "the model fails at values that it finds likely: ");
    throw;
  } catch (const std::exception& error) {
    fit.interrupted = dynamic_cast<const Cancelled*>(&error) != nullptr ||
                      (is_interrupt != nullptr && is_interrupt(error));
    if (!fit.interrupted || common_draws(chains) == 0) throw;
  }
  fit.sampling_seconds = std::chrono::duration<double>(Clock::now() - start).count();

  // A token stays cancelled, and would stop what is done with the draws.
  const Uninterruptible finishing(fit.interrupted);
  report();
  const std::int64_t draws = common_draws(chains);
  fit.draws = traced.constrain(ops::slice_axis(Array(graph::stored(type, positions)), 1, 0, draws));
  fit.stats = statistics(chains, draws);
  runtime::evaluate(transforms::nodes_of(tree_leaves(std::tuple(fit.draws, fit.stats))));
  return fit;
}

Fit nuts(const Model& model, const random::Key& key, const Options& options) {
  return sample_posterior(Method::Nuts, model, key, options);
}

Fit hmc(const Model& model, const random::Key& key, const Options& options) {
  return sample_posterior(Method::Hmc, model, key, options);
}

Report explain(const Model& model, const Options& options) {
  return Target(TracedModel(model, options.dtype, {}), options.device).density.explain();
}

}  // namespace frit::infer
