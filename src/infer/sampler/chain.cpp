#include "infer/sampler/chain.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "infer/sampler/start.h"

namespace frit::infer {

Chain::Chain(const Run& run, const random::Key& key, std::byte* positions)
    : run_(run),
      system_(run.target, run.must_stop),
      random_(key),
      location_(find_start(run.model, system_, random_)),
      step_size_(run.options.step_size),
      positions_(positions) {
  if (run.options.adapt_mass_matrix) window_bounds_ = window_bounds(run.options.warmup);
  restart_step_size();
}

void Chain::advance() {
  if (iterations() == run_.options.warmup) system_.watch_for_mistakes();
  Transition transition = run_.kernel(system_, random_, location_, step_size_);
  location_ = transition.location;
  if (iterations() < run_.options.warmup) {
    adapt(transition.accept_prob);
  } else {
    record(std::move(transition));
  }
  iterations_.fetch_add(1, std::memory_order_relaxed);
}

void Chain::adapt(double accept_prob) {
  const std::int64_t done = iterations() + 1;
  if (search_) step_size_ = search_->learn(accept_prob);
  if (spread_) spread_->add(system_.pool().to_doubles(location_.position));
  if (std::ranges::binary_search(window_bounds_, done)) {
    if (spread_) adopt_mass_matrix();
    spread_.reset();
    if (done != window_bounds_.back())
      spread_.emplace(run_.target.dimension, run_.options.dense_mass);
  }
  if (search_ && done == run_.options.warmup) step_size_ = search_->average();
}

void Chain::adopt_mass_matrix() {
  const std::vector<double> factor = spread_->factor();
  // An improper posterior can carry a chain off to infinity.
  if (!std::ranges::all_of(factor, [](double x) { return std::isfinite(x); })) return;
  if (run_.options.dense_mass) {
    system_.set_dense(factor);
  } else {
    system_.set_diagonal(factor);
  }
  location_ = system_.locate(location_.position);
  restart_step_size();
}

// Doubles or halves the step size until one step's chance of acceptance crosses the target.
void Chain::restart_step_size() {
  constexpr int kMaxDoublings = 60;
  const Options& options = run_.options;
  if (!options.adapt_step_size || options.warmup == 0) return;
  const auto is_accepted = [&] {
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

void Chain::record(Transition transition) {
  const std::int64_t bytes = run_.target.dimension * item_size(run_.target.dtype);
  std::memcpy(positions_ + (std::ssize(records_) * bytes), location_.position.data(), bytes);
  if (transition.is_diverging) divergences_.fetch_add(1, std::memory_order_relaxed);
  transition.location = {.log_density = location_.log_density};
  records_.push_back(std::move(transition));
}

}  // namespace frit::infer
