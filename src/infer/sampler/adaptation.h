#pragma once

#include <cstdint>
#include <vector>

namespace frit::infer {

/// Finds the step size that gives a mean acceptance probability, by the dual averaging of Hoffman
/// and Gelman (2014).
class StepSizeSearch {
 public:
  StepSizeSearch(double step_size, double target_accept);

  /// Returns the step size to try next.
  double learn(double accept_prob);
  /// Leaves the steps so far out of the average, since they were for another metric.
  void restart_average() { averaged_ = 0; }
  /// The step size to keep.
  double average() const;

 private:
  double target_accept_;
  double centre_;
  double count_ = 0;
  double mean_shortfall_ = 0;
  double averaged_ = 0;
  double mean_log_;
};

/// The iterations of a warm-up after which the metric is estimated again. The windows between them
/// grow, and the iterations after the last one settle the step size. Empty for a short warm-up.
std::vector<std::int64_t> window_ends(std::int64_t warmup);

}  // namespace frit::infer
