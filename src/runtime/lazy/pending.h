#pragma once

#include <span>
#include <vector>

#include "graph/node.h"

namespace frit::runtime {

/// Whether the node is work still to do, as opposed to an argument of that work.
inline bool is_pending(const graph::Node& node) { return !node.is_stored() && !node.literal; }

/// The pending work behind some roots, with the arguments that it reads. Use under Lock::Graph.
struct PendingGraph {
  struct Entry {
    const graph::NodePtr* node;
    /// How often it is an operand in this graph.
    std::int32_t users = 0;
    bool is_root = false;
    /// Whether anything outside this graph refers to the node.
    bool is_held = false;
  };
  /// In the order of `graph::reach`, so a node's `slot` is its position.
  SmallVector<Entry, 16> entries;

  graph::Node& operator[](std::size_t slot) const { return **entries[slot].node; }
};

/// On the way, contiguous views of stored arrays become stored themselves, so that `a[i] * 2` is
/// one program for every i. The operands that they let go of are added to `garbage`.
PendingGraph find_pending(std::span<const graph::NodePtr> roots, graph::Nodes& garbage);

/// The same graph with its views left as they are, for a caller whose own references to the roots
/// do not count as holding them.
PendingGraph survey_pending(std::span<const graph::NodePtr> roots, int references_per_root);

}  // namespace frit::runtime
