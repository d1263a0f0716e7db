#include <algorithm>

#include "base/stopwatch.h"
#include "frit/flat.h"
#include "runtime/compile/tiering.h"

namespace frit::flat {
namespace {

// Long enough to pass a hiccup of the machine, and short enough for a prompt.
constexpr double kTargetSeconds = 0.2;
constexpr std::size_t kFewestRuns = 5;
constexpr std::size_t kMostRuns = 10'000;

double seconds_for(const std::function<void()>& run) {
  const Stopwatch stopwatch;
  run();
  return stopwatch.seconds();
}

}  // namespace

Timing timeit(const std::function<void()>& run) {
  const runtime::WaitForCompiles waiting;
  const double first = seconds_for(run);
  std::vector<double> times;
  double total = 0;
  while (times.size() < kFewestRuns || (total < kTargetSeconds && times.size() < kMostRuns)) {
    total += times.emplace_back(seconds_for(run));
  }
  std::ranges::sort(times);
  return {.first = first,
          .median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2,
          .minimum = times.front(),
          .runs = static_cast<int>(times.size())};
}

}  // namespace frit::flat
