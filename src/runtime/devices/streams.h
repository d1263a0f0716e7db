#pragma once

#include <atomic>

#include "graph/node.h"

namespace frit::runtime {

/// On all threads together, so that code without streams pays one load.
inline constinit std::atomic<int> open_stream_scopes = 0;

void add_to_open_stream(const graph::NodePtr& node);

/// Call it on the result of each operation that a user asks for, so that `Stream::synchronize` can
/// find the pending ones.
inline void note_for_streams(const graph::NodePtr& node) {
  if (open_stream_scopes.load(std::memory_order_relaxed) != 0) add_to_open_stream(node);
}

/// Queues those of the nodes that are pending on `device`. It leaves out a broadcast and an array
/// beyond the device's memory, which their users never store either.
void queue_live_work(std::span<const graph::NodePtr> nodes, Device device);

}  // namespace frit::runtime
