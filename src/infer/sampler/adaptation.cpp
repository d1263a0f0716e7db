#include "infer/sampler/adaptation.h"

#include <algorithm>
#include <cmath>

#include "infer/numerics/scalars.h"

namespace frit::infer {

// Trying steps that are too long is cheap, so the search is drawn towards ten times the start.
StepSizeSearch::StepSizeSearch(double step_size, double target_accept)
    : target_accept_(target_accept),
      centre_(logarithm(10 * step_size)),
      mean_log_(logarithm(step_size)) {}

double StepSizeSearch::learn(double accept_prob) {
  // These three are Hoffman and Gelman's.
  constexpr double kDamping = 10;
  constexpr double kShrinkage = 0.05;
  constexpr double kForgetting = 0.75;
  // Keeps a step and its half within float32's normal numbers.
  constexpr double kLargestLog = 80;
  ++count_;
  mean_shortfall_ += (target_accept_ - accept_prob - mean_shortfall_) / (count_ + kDamping);
  const double log_step = std::clamp(centre_ - (mean_shortfall_ * std::sqrt(count_) / kShrinkage),
                                     -kLargestLog, kLargestLog);
  mean_log_ += (log_step - mean_log_) * exponential(-kForgetting * logarithm(++averaged_));
  return exponential(log_step);
}

double StepSizeSearch::average() const { return exponential(mean_log_); }

std::vector<std::int64_t> window_ends(std::int64_t warmup) {
  constexpr std::int64_t kShortestWarmup = 20;
  // With their gradients, a few draws already give the scales.
  constexpr std::int64_t kFirstWindow = 6;
  constexpr std::int64_t kLeastClosing = 10;
  constexpr std::int64_t kClosingPercent = 12;
  // Each window ends this far into the time at which the next one does.
  constexpr std::int64_t kEarlierPercent = 60;
  if (warmup < kShortestWarmup) return {};
  std::vector<std::int64_t> ends;
  for (std::int64_t end = warmup - std::max(kLeastClosing, warmup * kClosingPercent / 100);
       end >= kFirstWindow; end = end * kEarlierPercent / 100) {
    ends.push_back(end);
  }
  std::ranges::reverse(ends);
  return ends;
}

}  // namespace frit::infer
