#include "infer/sampler/chain.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/fail.h"
#include "frit/creation.h"
#include "frit/manipulation.h"
#include "infer/approximations/path.h"
#include "infer/model/draws.h"
#include "infer/model/start.h"

namespace frit::infer {
namespace {

// Until this iteration the scales may be far off. Short trajectories find them as well as long
// ones, and the search for a step size starts again with each estimate.
constexpr std::int64_t kEarlyIterations = 50;

// A window keeps at most this many draws, evenly spaced. More than 200 hardly improve the metric,
// and those of a huge model would fill the memory.
std::int64_t most_window_draws(std::int64_t dimension) {
  constexpr std::int64_t kMostNumbers = 1 << 22;
  return std::clamp<std::int64_t>(kMostNumbers / dimension, 25, 200);
}

}  // namespace

Chain::Chain(const Run& run, const random::Key& key, std::byte* positions)
    : run_(run),
      density_(run.target),
      system_(run.target, run.must_stop),
      random_(key),
      metric_{Numbers(run.target.model.dimension(), 1)},
      step_size_(run.options.step_size),
      positions_(positions) {}

void Chain::start(const Named& init) {
  Probe point = find_start(density_, init, random_);
  location_ = system_.locate(system_.pool().from_doubles(point.position));
  if (init.names.empty()) random_point_ = std::move(point);
}

void Chain::resume(const Named& state) {
  Metric metric{state["scales"].to_vector<double>(), rows_of(state["directions"]),
                state["variances"].to_vector<double>()};
  const std::int64_t dimension = run_.target.model.dimension();
  if (std::ssize(metric.scales) != dimension || state["position"].size() != dimension ||
      state["directions"].shape() != Shape{std::ssize(metric.variances), dimension} ||
      !metric.is_valid()) {
    fail(ErrorKind::Value, "resume: a chain's state does not suit the model");
  }
  adopt(std::move(metric), state["position"].to_vector<double>());
  step_size_ = state["step_size"].item<double>();
  warmup_steps_ = state["warmup_gradients"].item<std::int64_t>();
  random_.seek(state["random_counter"].item<std::int64_t>());
}

Named Chain::state_after(std::int64_t draws) const {
  const TracedModel& model = run_.target.model;
  const Type type{model.dtype(), {model.dimension()}};
  Named state = state_at(copy_from(positions_ + ((draws - 1) * type.bytes()), type),
                         records_[draws - 1].location.log_density);
  state.add("step_size", asarray(step_size_));
  state.add("scales", asarray(metric_.scales));
  state.add("directions", as_matrix(metric_.directions, model.dimension()));
  state.add("variances", asarray(metric_.variances));
  state.add("warmup_gradients", asarray(warmup_steps_ + density_.calls()));
  state.add("random_counter", asarray(counters_[draws - 1]));
  return state;
}

void Chain::advance() {
  if (iterations() < run_.warmup) {
    warm_up();
  } else {
    draw();
  }
  iterations_.fetch_add(1, std::memory_order_relaxed);
}

void Chain::begin_warm_up(std::optional<Probe> random_point) {
  const Options& options = run_.options;
  began_ = iterations();
  if (random_point) {
    auto [point, metric] = begin_by_paths(density_, std::move(*random_point), random_);
    adopt(options.adapt_mass_matrix ? std::move(metric) : metric_, point.position);
  }
  step_size_ = options.step_size;
  restart_step_size();
  scores_ = {};
  window_start_ = 0;
  bounds_ = {began_};
  for (const std::int64_t end : window_ends(run_.warmup - began_)) bounds_.push_back(began_ + end);
}

void Chain::warm_up() {
  if (iterations() == 0) begin_warm_up(random_point_);
  const bool is_early = run_.options.adapt_mass_matrix && bounds_.size() > 1 &&
                        iterations() - began_ < kEarlyIterations;
  const Transition transition = run_.kernel(system_, random_, location_, step_size_, is_early);
  location_ = transition.location;
  warmup_steps_ += transition.num_steps;
  if (search_) step_size_ = search_->learn(transition.accept_prob);

  const std::int64_t done = iterations() + 1;
  if (bounds_.size() > 1) {
    const std::int64_t stride =
        1 + ((bounds_[1] - bounds_[0] - 1) / most_window_draws(system_.pool().dimension()));
    if ((bounds_[1] - done) % stride == 0) {
      Probe probe = density_.at(system_.pool().to_doubles(location_.position.data()));
      scores_.positions.push_back(std::move(probe.position));
      scores_.gradients.push_back(std::move(probe.gradient));
    }
    if (done == bounds_[1]) end_window();
  }
  if (search_ && done == run_.warmup) step_size_ = search_->average();
}

bool Chain::is_stuck() const {
  // Once the scales are adapted, a healthy step is near 1.
  constexpr double kLeastStep = 1e-6;
  const auto window = std::span(scores_.positions).subspan(window_start_);
  return search_ && iterations() - began_ > kEarlyIterations / 2 &&
         (window.front() == window.back() ||
          (run_.options.adapt_mass_matrix && step_size_ < kLeastStep));
}

void Chain::end_window() {
  if (random_point_ && 2 * iterations() < run_.warmup && is_stuck()) {
    if (std::optional<Probe> point = random_start(density_, random_)) {
      begin_warm_up(std::move(point));
      return;
    }
  }
  bounds_.pop_front();
  if (run_.options.adapt_mass_matrix) {
    MetricBudget budget =
        budget_after(warmup_steps_, run_.target.density.work(), bounds_.size() == 1);
    budget.is_dense = run_.options.dense_mass;
    adopt(fisher_metric(scores_, metric_, budget), scores_.positions.back());
    if (iterations() - began_ < kEarlyIterations) restart_step_size();
    if (search_) search_->restart_average();
  }
  for (Rows* rows : {&scores_.positions, &scores_.gradients})
    rows->erase(rows->begin(), bounds_.size() > 1 ? rows->begin() + window_start_ : rows->end());
  window_start_ = std::ssize(scores_.positions);
}

void Chain::adopt(Metric metric, const Numbers& position) {
  metric_ = std::move(metric);
  system_.set_metric(metric_);
  location_ = system_.locate(system_.pool().from_doubles(position));
}

// Doubles or halves the step size until one step's chance of acceptance crosses the target.
void Chain::restart_step_size() {
  constexpr int kMaxDoublings = 60;
  const Options& options = run_.options;
  if (!options.adapt_step_size) return;
  const auto is_accepted = [&] {
    ++warmup_steps_;
    const State start = system_.launch(location_, random_);
    return start.energy - system_.step(start, step_size_).energy > logarithm(options.target_accept);
  };
  const bool grows = is_accepted();
  for (int i = 0; i < kMaxDoublings; ++i) {
    step_size_ *= grows ? 2 : 0.5;
    if (is_accepted() != grows) break;
  }
  search_.emplace(step_size_, options.target_accept);
}

void Chain::draw() {
  system_.watch_for_mistakes();
  Transition kept;
  // The iterations that thinning drops still count their steps and their divergences.
  for (std::int64_t i = 0; i < run_.options.thin; ++i) {
    Transition next = run_.kernel(system_, random_, location_, step_size_, false);
    location_ = next.location;
    next.num_steps += kept.num_steps;
    next.is_diverging = next.is_diverging || kept.is_diverging;
    kept = std::move(next);
  }
  const std::int64_t bytes = system_.pool().dimension() * item_size(system_.pool().dtype());
  std::memcpy(positions_ + (std::ssize(records_) * bytes), location_.position.data(), bytes);
  if (kept.is_diverging) divergences_.fetch_add(1, std::memory_order_relaxed);
  kept.location = {.log_density = location_.log_density};
  counters_.push_back(random_.counter());
  records_.push_back(std::move(kept));
}

}  // namespace frit::infer
