#include "backends/cpu/sweep/sweep.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/interrupts.h"
#include "base/shape_math.h"
#include "base/thread_pool.h"
#include "frit/runtime.h"

namespace frit::cpu {
namespace {

// A tile stays in a core's second-level cache, and so does most of the half gap that trails it.
constexpr double kTileBytes = 384 << 10;
constexpr double kGapBytes = 2 << 20;
// A region is at least this many gaps wide.
constexpr double kGapsPerRegion = 4;

constexpr double kEnd = std::numeric_limits<double>::infinity();

// The first nests of a queue that are worth running together.
struct Extent {
  std::size_t length = 0;
  int parallel_nests = 0;
  /// The share of the way that lies between two regions.
  double gap = 0;
  double bytes = 0;
};

Extent longest_stretch(Queue queue) {
  const Cut before = cut_before(queue, 0.5);
  const Cut after = cut_after(queue, 0.5);
  std::array<bool, kMaxSweptBuffers> is_counted{};
  Extent stretch;
  Extent longer;
  for (const QueuedNest& each : queue) {
    const SweptNest& nest = *each.nest;
    if (!nest.is_further_piece) stretch = longer;
    for (const Footprint& footprint : nest.footprints) {
      if (!std::exchange(is_counted[each.memories[footprint.buffer]], true))
        longer.bytes += static_cast<double>(nest.buffer_bytes[footprint.buffer]);
    }
    const auto between = static_cast<double>(after[longer.length] - before[longer.length]);
    longer.gap = std::max(longer.gap, between * nest.step);
    longer.parallel_nests += nest.shares > 1 ? 1 : 0;
    ++longer.length;
    if (longer.gap * longer.bytes > kGapBytes || longer.gap * kGapsPerRegion * num_threads() > 1) {
      return stretch;
    }
  }
  return longer;
}

class TiledRun {
 public:
  TiledRun(Queue stretch, const Extent& extent) : stretch_(stretch) {
    const std::int64_t threads = num_threads();
    const double most =
        std::min({static_cast<double>(threads * kTasksPerThread),
                  1 / std::max(kGapsPerRegion * extent.gap, 1e-9), extent.bytes / kTileBytes});
    regions_ = threads == 1 ? 1 : std::max<std::int64_t>(std::llround(most) / threads, 1) * threads;
    tiles_ = std::max<std::int64_t>(
        std::llround(extent.bytes / kTileBytes / static_cast<double>(regions_)), 1);
  }

  // The gap in the middle is only an estimate of the others.
  bool has_disjoint_gaps() const {
    for (std::int64_t region = 0; region < regions_; ++region) {
      const Cut begin = cut_after(stretch_, place(region));
      const Cut end = cut_before(stretch_, place(region + 1));
      for (std::size_t i = 0; i < stretch_.size(); ++i) {
        if (begin[i] > end[i] && !stretch_[i].nest->wraps_around) return false;
      }
    }
    return true;
  }

  void run() const {
    parallel_for(regions_, num_threads(), [&](std::int64_t region, int) {
      Cut done = cut_after(stretch_, place(region));
      for (std::int64_t tile = 1; tile <= tiles_ && !should_stop(); ++tile)
        advance(done,
                cut_before(stretch_, tile < tiles_ ? place(region, tile) : place(region + 1)));
    });
    parallel_for(regions_ - 1, num_threads(), [&](std::int64_t gap, int) {
      Cut done = cut_before(stretch_, place(gap + 1));
      if (!should_stop()) advance(done, cut_after(stretch_, place(gap + 1)));
    });
    run_ends();
  }

 private:
  void run_ends() const {
    const Cut first = cut_after(stretch_, -kEnd);
    const Cut last = cut_before(stretch_, kEnd);
    for (std::size_t i = 0; i < stretch_.size() && !should_stop(); ++i) {
      const auto& [nest, task, addresses, memories] = stretch_[i];
      if (first[i] > 0) task(addresses, 0, first[i]);
      if (last[i] < nest->units && !nest->wraps_around) task(addresses, last[i], nest->units);
    }
  }

  double place(std::int64_t region, std::int64_t tile = 0) const {
    if (region == regions_) return kEnd;
    if (region == 0 && tile == 0) return -kEnd;
    return static_cast<double>((region * tiles_) + tile) / static_cast<double>(regions_ * tiles_);
  }

  void advance(Cut& done, const Cut& next) const {
    for (std::size_t i = 0; i < stretch_.size(); ++i) {
      if (next[i] > done[i] && !stretch_[i].nest->wraps_around)
        stretch_[i].task(stretch_[i].addresses, std::exchange(done[i], next[i]), next[i]);
    }
  }

  Queue stretch_;
  std::int64_t regions_;
  std::int64_t tiles_;
};

// Returns how many nests have run.
std::size_t run_first_stretch(Queue queue) {
  const Extent extent = longest_stretch(queue);
  const Queue stretch = queue.first(std::max<std::size_t>(extent.length, 1));
  if (extent.parallel_nests > 1) {
    if (const TiledRun together(stretch, extent); together.has_disjoint_gaps()) {
      together.run();
      return stretch.size();
    }
  }
  for (const QueuedNest& each : stretch)
    run_tasks(each.task, each.addresses, each.nest->units, each.nest->shares);
  return stretch.size();
}

}  // namespace

std::uint8_t Sweep::memory_number(std::byte* address) {
  const auto known = std::span(memories_).first(memory_count_);
  const std::size_t number = std::ranges::find(known, address) - known.begin();
  if (number == memory_count_) memories_[memory_count_++] = address;
  return static_cast<std::uint8_t>(number);
}

void Sweep::add(const SweptNest& nest, Task task, std::byte** addresses) {
  const std::size_t count = nest.buffer_bytes.size();
  if (queued_ == kMaxQueuedNests || address_count_ + count > kMaxAddresses ||
      memory_count_ + count > kMaxSweptBuffers ||
      copied_words_ + (kMaxCopiedBytes / sizeof(Bits)) > copies_.size()) {
    finish();
  }
  queue_[queued_++] = {&nest, task, &addresses_[address_count_], &memory_numbers_[address_count_]};
  const std::size_t first = std::exchange(address_count_, address_count_ + count);
  std::copy_n(addresses, count, &addresses_[first]);
  for (const Footprint& footprint : nest.footprints)
    memory_numbers_[first + footprint.buffer] = memory_number(addresses[footprint.buffer]);
  for (const std::size_t buffer : nest.copied) {
    const std::int64_t bytes = nest.buffer_bytes[buffer];
    addresses_[first + buffer] = reinterpret_cast<std::byte*>(&copies_[copied_words_]);
    std::copy_n(addresses[buffer], bytes, addresses_[first + buffer]);
    copied_words_ += divide_rounding_up(bytes, sizeof(Bits));
  }
}

void Sweep::finish() {
  for (Queue rest = Queue(queue_).first(queued_); !rest.empty() && !should_stop();)
    rest = rest.subspan(run_first_stretch(rest));
  queued_ = address_count_ = memory_count_ = copied_words_ = 0;
}

}  // namespace frit::cpu
