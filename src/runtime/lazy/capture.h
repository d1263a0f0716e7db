#pragma once

#include <memory>

#include "device/argument.h"
#include "runtime/executable.h"
#include "runtime/lazy/pending.h"

namespace frit::runtime {

/// Pending work as a program that can run outside Lock::Graph.
struct Capture {
  std::shared_ptr<Executable> executable;
  /// They keep the arguments alive.
  SmallVector<graph::NodePtr, 8> inputs;
  device::Arguments arguments;
  /// The roots, and the other nodes that are worth storing on the way.
  graph::Nodes outputs;
};

/// For each entry of the graph, whether it is stored.
using OutputFlags = SmallVector<bool, 16>;
OutputFlags choose_outputs(const PendingGraph& pending);

/// Call under Lock::Graph. The executable is null if nothing is left to compute.
Capture capture(const PendingGraph& pending, const OutputFlags& is_output);

/// A stored or immediate node as an argument. It is donated if the node `is_finished` with and has
/// its buffer to itself.
device::Argument as_argument(const graph::Node& node, bool is_finished);

}  // namespace frit::runtime
