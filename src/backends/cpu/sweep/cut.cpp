#include "backends/cpu/sweep/cut.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/shape_math.h"

namespace frit::cpu {
namespace {

constexpr std::int64_t kNowhere = std::numeric_limits<std::int64_t>::max();

// The same bytes with the units counted from the last, and addresses negated.
Footprint mirrored(Footprint footprint, std::int64_t units) {
  const std::int64_t span = footprint.stride * (units - 1);
  footprint.low = -(std::exchange(footprint.high, -(footprint.low + span)) + span);
  return footprint;
}

// For each memory, the lowest byte that the units left out so far have yet to touch.
class Frontier {
 public:
  Frontier() {
    touched_.fill(kNowhere);
    written_.fill(kNowhere);
  }

  std::int64_t units_free_to_run(std::size_t memory, const Footprint& footprint) const {
    const std::int64_t limit = (footprint.is_written ? touched_ : written_)[memory];
    if (footprint.high > limit) return 0;
    if (limit == kNowhere || footprint.stride == 0) return kNowhere;
    return ((limit - footprint.high) / footprint.stride) + 1;
  }

  void leave_out(std::size_t memory, const Footprint& footprint, std::int64_t first_unit) {
    const std::int64_t low = footprint.low + (first_unit * footprint.stride);
    touched_[memory] = std::min(touched_[memory], low);
    if (footprint.is_written) written_[memory] = std::min(written_[memory], low);
  }

 private:
  std::array<std::int64_t, kMaxSweptBuffers> touched_{};
  std::array<std::int64_t, kMaxSweptBuffers> written_{};
};

std::int64_t units_before(const SweptNest& nest, double place) {
  return static_cast<std::int64_t>(std::clamp(std::ceil((place - nest.start) / nest.step), 0.0,
                                              static_cast<double>(nest.units)));
}

// Whether it lies in the half from which a cut starts. The cut from the other end then minds it.
bool is_behind(const SweptNest& nest, const Footprint& footprint, bool from_the_end) {
  const std::int64_t middle = nest.buffer_bytes[footprint.buffer] / 2;
  return from_the_end ? footprint.low > middle
                      : footprint.high + (footprint.stride * (nest.units - 1)) < middle;
}

// How many units of each nest can run on one side of `place`.
Cut units_on_one_side(Queue queue, double place, bool from_the_end) {
  Cut counts{};
  Frontier frontier;
  const auto for_footprints = [&](const QueuedNest& each, const auto& visit) {
    for (const Footprint& footprint : each.nest->footprints) {
      if (each.nest->wraps_around && is_behind(*each.nest, footprint, from_the_end)) continue;
      visit(each.memories[footprint.buffer],
            from_the_end ? mirrored(footprint, each.nest->units) : footprint);
    }
  };
  // The pieces of one pass do not wait for each other.
  std::size_t first_piece = 0;
  for (std::size_t i = 0; i < queue.size(); ++i) {
    const SweptNest& nest = *queue[i].nest;
    for (; !nest.is_further_piece && first_piece < i; ++first_piece) {
      if (counts[first_piece] == queue[first_piece].nest->units) continue;
      for_footprints(queue[first_piece], [&](std::size_t memory, const Footprint& footprint) {
        frontier.leave_out(memory, footprint, counts[first_piece]);
      });
    }
    if (nest.wraps_around) continue;
    counts[i] = from_the_end ? nest.units - units_before(nest, place) : units_before(nest, place);
    for_footprints(queue[i], [&](std::size_t memory, const Footprint& footprint) {
      counts[i] = std::min(counts[i], frontier.units_free_to_run(memory, footprint));
    });
  }
  return counts;
}

}  // namespace

Cut cut_before(Queue queue, double place) { return units_on_one_side(queue, place, false); }

Cut cut_after(Queue queue, double place) {
  Cut cut = units_on_one_side(queue, place, true);
  for (std::size_t i = 0; i < queue.size(); ++i) cut[i] = queue[i].nest->units - cut[i];
  return cut;
}

}  // namespace frit::cpu
