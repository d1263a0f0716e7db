// The host's part of ChEES: it starts the chains, and tunes them from three numbers an iteration.

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "infer/approximations/path.h"
#include "infer/lockstep/ensemble.h"
#include "infer/model/draws.h"
#include "infer/model/start.h"
#include "infer/numerics/fisher_metric.h"
#include "infer/options.h"
#include "infer/sampler/adaptation.h"

namespace frit::infer {
namespace {

using Clock = std::chrono::steady_clock;

std::int64_t checked_superchains(const random::Key& key, const CheesOptions& options) {
  constexpr std::int64_t kUsualSuperchains = 8;
  require_count("chees", "warmup", options.warmup, 0);
  require_count("chees", "draws", options.draws, 1);
  require_count("chees", "thin", options.thin, 1);
  require_count("chees", "chains", options.chains, 2);
  require_count("chees", "max_num_steps", options.max_num_steps, 1);
  require_target_accept("chees", options.target_accept);
  require_plain_call("chees", key);
  if (!options.superchains) {
    std::int64_t count = std::min(kUsualSuperchains, options.chains / 2);
    while (options.chains % count != 0) --count;
    return count == 1 ? options.chains : count;
  }
  require_count("chees", "superchains", *options.superchains, 2, options.chains);
  if (options.chains % *options.superchains != 0) {
    fail(ErrorKind::Value, "chees: ", options.chains, " chains do not divide into ",
         *options.superchains, " superchains");
  }
  return *options.superchains;
}

// The van der Corput sequence, which fills (0, 1) more evenly than random numbers do.
double jitter_at(std::int64_t iteration) {
  double share = 0;
  double digit = 0.5;
  for (std::int64_t rest = iteration + 1; rest > 0; rest /= 2, digit /= 2)
    share += rest % 2 == 1 ? digit : 0;
  return share;
}

// Climbs the ChEES criterion in the logarithm of the longest trajectory's length, by RMSProp.
class LengthSearch {
 public:
  double length() const { return exponential(log_length_); }
  double average() const { return exponential(mean_log_); }

  void learn(double slope, double shortest, double longest) {
    constexpr double kRate = 0.05;
    constexpr double kForgetting = 0.05;
    const double weight = std::max(kForgetting, 1 / ++count_);
    if (std::isfinite(slope * slope)) {
      mean_square_ += weight * ((slope * slope) - mean_square_);
      if (mean_square_ > 0) log_length_ += kRate * slope / std::sqrt(mean_square_);
    }
    log_length_ = std::clamp(log_length_, logarithm(shortest), logarithm(longest));
    mean_log_ += weight * (log_length_ - mean_log_);
  }

 private:
  // About the best length for a standard normal.
  double log_length_ = 1;
  double mean_log_ = 1;
  double mean_square_ = 0;
  double count_ = 0;
};

// Stacks along a second axis. One program with an operand for each draw would compile slowly.
Array stacked_on_host(const flat::Arrays& draws) {
  const Type& each = draws[0].type();
  std::vector<std::byte> bytes;
  for (const Array& draw : draws) {
    const auto data = draw.data();
    const auto* first = static_cast<const std::byte*>(data.get());
    bytes.insert(bytes.end(), first, first + each.bytes());
  }
  return swapaxes(
      copy_from(bytes.data(), {each.dtype, concatenated({std::ssize(draws)}, each.shape)}), 0, 1);
}

struct Outset {
  Ensemble ensemble;
  Metric metric;
};

// The chains of a superchain share a start, so nested R-hat shows whether they have forgotten it.
Outset set_out(const Target& target, const random::Key& key, const CheesOptions& options,
               std::int64_t superchains) {
  Density density(target);
  const std::int64_t dimension = target.model.dimension();
  Metric metric{Numbers(dimension, 1)};
  Scores starts;
  Numbers log_densities;
  for (std::int64_t i = 0; i < superchains; ++i) {
    RandomStream random(random::fold_in(key, i));
    Probe point = find_start(density, options.init, random);
    if (options.init.names.empty() && options.warmup > 0) {
      Beginning beginning = begin_by_paths(density, std::move(point), random);
      point = std::move(beginning.point);
      metric = std::move(beginning.metric);
    }
    starts.positions.push_back(std::move(point.position));
    starts.gradients.push_back(std::move(point.gradient));
    log_densities.push_back(point.log_density);
  }
  const auto shared = [&](const Array& each) {
    return repeat(each, options.chains / superchains, 0).astype(options.dtype);
  };
  return {{shared(as_matrix(starts.positions, dimension)),
           shared(as_matrix(starts.gradients, dimension)), shared(asarray(log_densities))},
          std::move(metric)};
}

class Sampler {
 public:
  Sampler(const Target& target, const CheesOptions& options, random::Key key, Outset outset)
      : target_(target),
        options_(options),
        lockstep_(target.model, options.device),
        key_(std::move(key)),
        ensemble_(std::move(outset.ensemble)),
        metric_(std::move(outset.metric)),
        arrays_(metric_, options.dtype) {}

  void warm_up();
  Fit draw();

 private:
  // A step of this size suits a rough metric in many dimensions.
  static constexpr double kFirstStepSize = 0.1;

  Iteration advance(std::int64_t most_steps);
  void learn_metric(std::int64_t iterations_left);
  void report(bool is_forced);

  const Target& target_;
  const CheesOptions& options_;
  Lockstep lockstep_;
  random::Key key_;
  Ensemble ensemble_;
  Metric metric_;
  MetricArrays arrays_;
  Scores scores_;
  double step_size_ = kFirstStepSize;
  double length_ = LengthSearch().length();
  std::int64_t iteration_ = 0;
  // Of the last trajectory, and of all.
  std::int64_t num_steps_ = 0;
  std::int64_t total_steps_ = 0;
  Progress progress_{.total_iterations = options_.chains * (options_.warmup + options_.draws)};
  Clock::time_point next_report_;
};

Iteration Sampler::advance(std::int64_t most_steps) {
  raise_if_interrupted();
  const double steps = std::ceil(jitter_at(iteration_) * length_ / step_size_);
  num_steps_ = static_cast<std::int64_t>(std::clamp(steps, 1.0, static_cast<double>(most_steps)));
  total_steps_ += num_steps_;
  Iteration next = lockstep_.advance(ensemble_, arrays_, random::fold_in(key_, iteration_++),
                                     step_size_, num_steps_);
  ensemble_ = next.ensemble;
  return next;
}

void Sampler::report(bool is_forced) {
  constexpr std::chrono::milliseconds kBetweenReports{100};
  progress_.iterations += options_.chains;
  if (!options_.progress || (!is_forced && Clock::now() < next_report_)) return;
  options_.progress(progress_);
  next_report_ = Clock::now() + kBetweenReports;
}

// Gathers the last iterations of a window, and estimates the metric at its end.
void Sampler::learn_metric(std::int64_t iterations_left) {
  constexpr std::int64_t kDraws = 512;
  if (iterations_left * options_.chains >= kDraws) return;
  const Slice some{.step = (options_.chains + kDraws - 1) / kDraws};
  for (Numbers& row : rows_of(ensemble_.positions[some]))
    scores_.positions.push_back(std::move(row));
  for (Numbers& row : rows_of(ensemble_.gradients[some]))
    scores_.gradients.push_back(std::move(row));
  if (iterations_left > 0) return;
  MetricBudget budget = budget_after(total_steps_ * options_.chains, target_.density.work(), true);
  budget.most_rank = MetricArrays::kMostRank;
  metric_ = fisher_metric(std::exchange(scores_, {}), metric_, budget);
  arrays_ = MetricArrays(metric_, options_.dtype);
}

void Sampler::warm_up() {
  // Until the metric is known, the step size may be tiny.
  constexpr std::int64_t kEarlyIterations = 30;
  constexpr std::int64_t kMostEarlySteps = 32;
  const std::vector<std::int64_t> ends = window_ends(options_.warmup);
  StepSizeSearch step_search(step_size_, options_.target_accept);
  LengthSearch length_search;
  while (iteration_ < options_.warmup) {
    const bool is_early = iteration_ < kEarlyIterations;
    const std::int64_t most = options_.max_num_steps;
    const Numbers feedback =
        advance(is_early ? std::min(most, kMostEarlySteps) : most).feedback.to_vector<double>();
    if (!is_early) {
      const double time = static_cast<double>(num_steps_) * step_size_;
      length_search.learn(feedback[1] * time, step_size_, static_cast<double>(most) * step_size_);
    }
    length_ = length_search.length();
    step_size_ = step_search.learn(feedback[0]);
    if (const auto end = std::ranges::lower_bound(ends, iteration_); end != ends.end()) {
      learn_metric(*end - iteration_);
      if (*end == iteration_ && is_early)
        step_search = {step_search.average(), options_.target_accept};
      if (*end == iteration_) step_search.restart_average();
    }
    report(false);
  }
  step_size_ = step_search.average();
  length_ = length_search.average();
}

Fit Sampler::draw() {
  const auto start = Clock::now();
  progress_.is_warming_up = false;
  const Shape chains = {options_.chains};
  Named last;
  std::vector<flat::Arrays> columns;
  flat::Arrays positions;
  for (std::int64_t draw = 0; draw < options_.draws; ++draw) {
    const std::int64_t steps_before = total_steps_;
    Array diverging = zeros(chains, DType::Bool);
    std::optional<Iteration> kept;
    for (std::int64_t i = 0; i < options_.thin; ++i) {
      kept = advance(options_.max_num_steps);
      diverging = logical_or(diverging, kept->is_diverging);
      if (kept->feedback.to_vector<double>()[2] == 0) continue;
      fail(ErrorKind::Index,
           "chees: the model fails at values that it finds likely, as by an index out of "
           "range. Run nuts, whose error names the site");
    }
    last = {{"num_steps", "diverging", "energy", "log_density", "accept_prob", "step_size"},
            {full(chains, total_steps_ - steps_before), diverging,
             kept->energy.astype(DType::Float64), ensemble_.log_densities.astype(DType::Float64),
             kept->accept_prob.astype(DType::Float64), full(chains, step_size_)}};
    columns.resize(last.names.size());
    for (std::size_t i = 0; i < columns.size(); ++i) columns[i].push_back(last.arrays[i]);
    positions.push_back(ensemble_.positions);
    if (options_.progress) progress_.divergences += count_nonzero(diverging).item<std::int64_t>();
    report(draw + 1 == options_.draws);
  }
  const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
  for (std::size_t i = 0; i < columns.size(); ++i) last.arrays[i] = stacked_on_host(columns[i]);
  Fit fit = fit_at(target_.model, stacked_on_host(positions), std::move(last));
  fit.sampling_seconds = seconds;
  fit.states = {state_at(asarray(rows_of(ensemble_.positions)[0]).astype(options_.dtype),
                         ensemble_.log_densities[0].item<double>())};
  return fit;
}

}  // namespace

Fit chees(const Model& model, const random::Key& key, const CheesOptions& options) {
  const std::int64_t superchains = checked_superchains(key, options);
  const TracedModel traced(model, options.dtype);
  check_representable({options.dtype, {options.chains, options.draws, traced.dimension()}});
  const Target target(traced, options.device);
  const random::Key keys = random::split(key);
  Fit fit = with_interrupts_raised([&] {
    Sampler sampler(target, options, keys[0], set_out(target, keys[1], options, superchains));
    sampler.warm_up();
    return sampler.draw();
  });
  fit.superchains = superchains;
  return fit;
}

}  // namespace frit::infer
