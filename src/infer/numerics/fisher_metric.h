#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "infer/numerics/metric.h"

namespace frit::infer {

/// Positions, and the log density's gradient at each.
struct Scores {
  Rows positions;
  Rows gradients;
};

/// What an estimate may cost, in multiply-adds.
struct MetricBudget {
  /// A leapfrog step without any correction. A direction is kept if it saves more than it adds.
  double step_work = 0;
  /// The estimate itself. If that does not pay for all directions, it looks among the principal
  /// components of the positions and of the gradients.
  double estimate_work = 0;
  std::size_t most_rank = std::numeric_limits<std::size_t>::max();
  /// Keeps every direction, at any cost.
  bool is_dense = false;
};

/// The budget for an estimate after so many steps of warm-up. The last estimate serves all the
/// draws.
inline MetricBudget budget_after(std::int64_t steps, double step_work, bool is_last) {
  constexpr double kEarlierShare = 0.03;
  constexpr double kLastShare = 0.25;
  return {step_work,
          (is_last ? kLastShare : kEarlierShare) * step_work * static_cast<double>(steps)};
}

/// The metric under which the draws are closest to a standard normal in Fisher divergence, after
/// Seyboldt, Carlson and Carpenter (arXiv 2603.18845). For a normal density, one more draw than
/// there are dimensions makes it exact. It is `previous` where the draws say nothing.
Metric fisher_metric(Scores scores, const Metric& previous, const MetricBudget& budget);

}  // namespace frit::infer
