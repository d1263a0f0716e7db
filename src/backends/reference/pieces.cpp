#include "backends/reference/pieces.h"

#include <algorithm>

#include "base/interrupts.h"
#include "base/shape_math.h"
#include "base/thread_pool.h"
#include "frit/runtime.h"

namespace frit::reference {

void in_pieces(std::int64_t count, std::int64_t work,
               FunctionRef<void(std::int64_t, std::int64_t)> task) {
  // Some 30 us, which outweigh waking a thread.
  constexpr std::int64_t kLeastWork = 1 << 16;
  // Some milliseconds, after which it is time to poll. It also fills a huge page.
  constexpr std::int64_t kMostWork = 1 << 20;
  work = std::max<std::int64_t>(work, 1);
  const int threads = count < 2 * divide_rounding_up(kLeastWork, work) ? 1 : num_threads();
  if (threads == 1 || work > 16 * kMostWork) return task(0, count);
  const std::int64_t piece =
      std::clamp(divide_rounding_up(count, threads), divide_rounding_up(kLeastWork, work),
                 divide_rounding_up(kMostWork, work));
  for (std::int64_t done = 0; done < count; done += piece * threads) {
    const std::int64_t end = std::min(count, done + (piece * threads));
    parallel_for(divide_rounding_up(end - done, piece), threads, [&](std::int64_t index, int) {
      const Uninterruptible between_polls;
      task(done + (index * piece), std::min(end, done + ((index + 1) * piece)));
    });
    raise_if_interrupted();
  }
}

}  // namespace frit::reference
