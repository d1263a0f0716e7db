#pragma once

#include <cstdint>

#include "graph/node.h"

/// The immediate path. Small work on computed arrays is quicker to do than to capture as a program,
/// so the reference engine's kernels do it where it stands.
namespace frit::runtime {

/// Past this, an array gains more from fusion than capturing costs.
inline constexpr std::int64_t kMostImmediateElements = 2048;

/// False in a trace, on a GPU, and under a chosen engine, which tests compare with this path.
bool may_run_immediately();

/// Whether its elements can be read now, with no error to report.
inline bool is_at_hand(const graph::Node& node) {
  return node.is_stored() && node.device.is_cpu() && node.storage.is_on_host() &&
         !node.storage.fault && node.lent_in == 0;
}

/// Computes and stores a node that is a few small steps from computed arrays, and returns whether
/// it is computed now. A failed check leaves it pending. Steps on known scalars run under any
/// engine.
bool run_immediately(const graph::NodePtr& node);

}  // namespace frit::runtime
