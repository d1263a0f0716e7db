#include "schedule/tile.h"

#include <algorithm>

#include "loops/queries.h"
#include "schedule/map_order.h"

namespace frit::schedule {
namespace {

constexpr std::int64_t kCacheLineBytes = 64;
// Rows that are a power of two apart compete for the same few sets of the cache.
constexpr std::int64_t kRowsOfTranspose = 32;
// Enough for a tile in registers, and narrow enough that a long panel stays in the second level.
constexpr std::int64_t kRegistersOfPanel = 4;

}  // namespace

std::vector<Nests> tile(const Nest& nest, const Target& target, Scratch& /*scratch*/) {
  const Ids axes = axes_of(nest);
  if (target.vector_bytes == 0 || axes.size() < 2) return {};
  const std::size_t last = axes.size() - 1;
  // The axis to interchange with, and the width of a strip.
  std::vector<std::pair<std::size_t, std::int64_t>> choices;
  const auto consider = [&](Id access, bool is_reduced) {
    const loops::Index position = position_of(nest, access);
    const std::int64_t size = item_size(nest[access].dtype);
    const auto bytes = [&](std::size_t axis) {
      return std::abs(coefficient(position, axes[axis])) * size;
    };
    if (bytes(last) == 0 || (!is_reduced && bytes(last) <= kCacheLineBytes)) return;
    const std::int64_t width =
        is_reduced ? kRegistersOfPanel * target.vector_bytes / size : kRowsOfTranspose;
    for (std::size_t axis = last; axis-- > 0 && width < nest.extent(axes[last]);) {
      if (bytes(axis) >= kCacheLineBytes) continue;
      if (std::ranges::count(choices, std::pair(axis, width)) == 0)
        choices.emplace_back(axis, width);
      return;
    }
  };
  for (const Id id : nest.body(maps_of(nest).back()).statements) {
    if (nest[id].kind == Kind::Load || nest[id].kind == Kind::Store) consider(id, false);
    if (nest[id].kind != Kind::Reduce) continue;
    for (const Id load : find_all(nest, nest.body(id), Kind::Load)) consider(load, true);
  }

  std::vector<Nests> proposals;
  proposals.reserve(choices.size());
  for (const auto& [outer, width] : choices) {
    proposals.push_back(in_strips(nest, last, width,
                                  [outer = outer](MapOrder& order, const MapOrder::Level& within) {
                                    auto& levels = order.levels;
                                    std::rotate(levels.begin() + static_cast<std::ptrdiff_t>(outer),
                                                levels.end() - 1, levels.end());
                                    levels.push_back(within);
                                  }));
  }
  return proposals;
}

}  // namespace frit::schedule
