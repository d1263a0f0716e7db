#include "schedule/unroll.h"

#include <algorithm>

#include "loops/interleaved_groups.h"
#include "loops/lane_strides.h"
#include "loops/queries.h"
#include "schedule/map_order.h"

namespace frit::schedule {
namespace {

// Beyond this, lanes along the axis itself are full enough.
constexpr std::int64_t kLongestUnrolled = 16;
// Four rows of two registers are as many sums as AVX2 can hold beside their operands.
constexpr std::int64_t kJammedSteps = 4;
// Each result of a Reduce has its partial sums on the stack.
constexpr std::int64_t kMostResults = 24;
// Before the copies have shared anything. It bounds the time that a proposal takes.
constexpr std::int64_t kMostStatements = 4000;

void propose(const Nest& nest, std::size_t axis, std::int64_t copies,
             std::vector<Nests>& proposals) {
  std::int64_t results = 0;
  for (const Id reduce : find_all(nest, Kind::Reduce))
    results = std::max(results, std::ssize(nest[reduce].combines));
  if (copies * results > kMostResults || copies * std::ssize(nest.statements) > kMostStatements)
    return;
  proposals.push_back(
      in_strips(nest, axis, copies,
                [](MapOrder& order, const MapOrder::Level& level) { order.unrolled = level; }));
}

// How many steps of `axis` to take together, if that can save loads or shuffles.
std::int64_t steps_to_jam(const Nest& nest, Id axis, Id last_axis) {
  for (const Id reduce : find_all(nest, nest.blocks[innermost_block(nest)], Kind::Reduce)) {
    const std::vector<std::int64_t> strides = lane_strides(nest, axis);
    const auto is_shared = [&](Id load) { return strides[load] == loops::kUniform; };
    if (std::ranges::any_of(find_all(nest, nest.body(reduce), Kind::Load), is_shared))
      return kJammedSteps;
  }
  for (const Id id : nest.blocks[innermost_block(nest)].statements) {
    if (nest[id].kind != Kind::Load && nest[id].kind != Kind::Store) continue;
    const loops::Index position = position_of(nest, id);
    if (std::abs(coefficient(position, axis)) == 1 &&
        std::abs(coefficient(position, last_axis)) > loops::kMaxShuffledStride) {
      return std::max<std::int64_t>(loops::kSegmentBytes / item_size(nest[id].dtype), kJammedSteps);
    }
  }
  return 1;
}

}  // namespace

std::vector<Nests> unroll(const Nest& nest, const Target& target, Scratch& /*scratch*/) {
  const Ids axes = axes_of(nest);
  const bool reduces = !find_all(nest, Kind::Reduce).empty();
  std::vector<Nests> proposals;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    // Without a loop to share, all that can be won is longer lanes. Threads gain nothing by those.
    const bool frees_lanes = target.vector_bytes > 0 && axis > 0 && axis + 1 == axes.size();
    if ((reduces || frees_lanes) && nest.extent(axes[axis]) <= kLongestUnrolled)
      propose(nest, axis, nest.extent(axes[axis]), proposals);
  }
  return proposals;
}

std::vector<Nests> unroll_and_jam(const Nest& nest, const Target& target, Scratch& /*scratch*/) {
  const Ids axes = axes_of(nest);
  std::vector<Nests> proposals;
  for (std::size_t axis = 0; axis < axes.size() && target.vector_bytes > 0; ++axis) {
    const std::int64_t steps = steps_to_jam(nest, axes[axis], axes.back());
    if (steps > 1) propose(nest, axis, std::min(steps, nest.extent(axes[axis])), proposals);
  }
  return proposals;
}

}  // namespace frit::schedule
