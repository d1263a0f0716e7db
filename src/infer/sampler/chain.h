#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "frit/infer.h"
#include "infer/numerics/fisher_metric.h"
#include "infer/sampler/adaptation.h"
#include "infer/sampler/transitions.h"

namespace frit::infer {

/// From a location and a step size to the next location. The trajectory may be cut short for a
/// chain that has yet to find its scales.
using Kernel = std::function<Transition(Hamiltonian&, RandomStream&, const Location&,
                                        double step_size, bool is_early)>;

/// What all chains of a run share.
struct Run {
  const Target& target;
  const Options& options;
  /// The iterations of warm-up, of which a resumed run has none.
  std::int64_t warmup;
  Kernel kernel;
  std::atomic<bool> must_stop = false;
};

/// One Markov chain. Any thread may advance it, one at a time.
class Chain {
 public:
  /// The draws will be written to `positions`, without padding. Call `start` or `resume` next.
  Chain(const Run& run, const random::Key& key, std::byte* positions);

  /// Finds a starting point, with the values of `init` for the sites that it names.
  void start(const Named& init);
  /// Goes on from what `state_after` gave.
  void resume(const Named& state);

  /// One iteration of warm-up, or one draw.
  void advance();

  /// These two may be read while another thread advances the chain.
  std::int64_t iterations() const { return iterations_.load(std::memory_order_relaxed); }
  std::int64_t divergences() const { return divergences_.load(std::memory_order_relaxed); }

  /// One for each draw. Their vectors have been released.
  const std::vector<Transition>& records() const { return records_; }
  /// The entry of `Fit::states` for a fit that keeps this many draws.
  Named state_after(std::int64_t draws) const;

 private:
  void warm_up();
  void begin_warm_up(std::optional<Probe> random_point);
  void end_window();
  bool is_stuck() const;
  void adopt(Metric metric, const Numbers& position);
  void restart_step_size();
  void draw();

  const Run& run_;
  Density density_;
  Hamiltonian system_;
  RandomStream random_;
  Location location_;
  Metric metric_;
  double step_size_;

  /// Set if the start is frit's own choice, which it may then improve on or replace.
  std::optional<Probe> random_point_;
  std::optional<StepSizeSearch> search_;
  /// The iteration at which warm-up began, or began again.
  std::int64_t began_ = 0;
  /// The iteration at which the open window began, and then those at which the windows end.
  std::deque<std::int64_t> bounds_;
  /// The draws of the window before, and from `window_start_` on those of the open one.
  Scores scores_;
  std::int64_t window_start_ = 0;
  std::int64_t warmup_steps_ = 0;

  std::byte* positions_;
  std::vector<Transition> records_;
  /// Where the random stream stood after each draw.
  std::vector<std::int64_t> counters_;
  std::atomic<std::int64_t> iterations_ = 0;
  std::atomic<std::int64_t> divergences_ = 0;
};

}  // namespace frit::infer
