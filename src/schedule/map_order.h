#pragma once

#include <optional>

#include "base/function_ref.h"
#include "schedule/kernel_pass.h"

/// The Maps around a kernel are its axes. Their runs are independent, so any order will do.
namespace frit::schedule {

/// Whether the nest is Maps around a body whose stores follow its loads, and are in no Loop.
bool can_be_reordered(const Nest& nest);

/// The variables of the nest's Maps, outermost first.
Ids axes_of(const Nest& nest);

/// Another way through a box of the axes. The place on an axis is its start plus the counters of
/// its levels times their steps.
struct MapOrder {
  struct Level {
    std::size_t axis;
    std::int64_t extent;
    std::int64_t step = 1;
  };
  /// Each is a Map. The outermost is first.
  std::vector<Level> levels;
  Dims starts;
  /// A level that is written out as copies of the body.
  std::optional<Level> unrolled;
};

/// Strip-mines an axis: its level steps by `width`, and `place` is given the level within a strip.
/// What whole strips leave over is a second nest.
Nests in_strips(const Nest& nest, std::size_t axis, std::int64_t width,
                FunctionRef<void(MapOrder&, const MapOrder::Level& within)> place);

}  // namespace frit::schedule
