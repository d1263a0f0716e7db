#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "backends/cpu/sweep/swept_nest.h"
#include "backends/cpu/tasks.h"

namespace frit::cpu {

inline constexpr std::size_t kMaxQueuedNests = 256;

/// One run of a nest that has not happened yet.
struct QueuedNest {
  const SweptNest* nest;
  Task task;
  std::byte** addresses;
  /// For each address, its number among the distinct ones in the queue.
  const std::uint8_t* memories;
};

/// Consecutive runs.
using Queue = std::span<const QueuedNest>;

/// For each nest of a queue, a boundary between its units.
using Cut = std::array<std::int64_t, kMaxQueuedNests>;

/// The units below this cut lie before `place`, and need no unit above it to have run. The cut
/// leans back from nest to nest by as much as a nest reads of its neighbours.
Cut cut_before(Queue queue, double place);

/// The units above this cut lie after `place`, and need no unit below it to have run.
Cut cut_after(Queue queue, double place);

}  // namespace frit::cpu
