#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "graph/node.h"

namespace frit::transforms {

/// Untraced copies of traced nodes whose parameters have values. It remembers those that the traced
/// function still holds, so a read at each step of a long Python loop costs only that step.
class KnownValues {
 public:
  graph::NodePtr find(const graph::NodePtr& node);

 private:
  struct Entry {
    std::weak_ptr<graph::Node> traced;
    graph::NodePtr value;
    /// How many references to the traced node come from nodes that have been copied.
    std::int64_t copied_uses = 0;
  };

  void copy(const graph::NodePtr& traced, graph::Nodes operands);

  /// By the traced node's serial.
  std::unordered_map<std::uint64_t, Entry> entries_;
};

}  // namespace frit::transforms
