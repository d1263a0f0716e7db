#pragma once

#include <utility>
#include <vector>

#include "graph/node.h"

namespace frit::runtime {

/// A list of nodes that keeps none of them alive. Use it under Lock::Graph.
class WeakNodes {
 public:
  void add(const graph::NodePtr& node) {
    // Most results die young, and a dead node's memory is not free until its entry goes.
    while (!nodes_.empty() && nodes_.back().expired()) nodes_.pop_back();
    if (nodes_.size() >= prune_at_) {
      std::erase_if(nodes_, [](const auto& each) { return each.expired(); });
      prune_at_ = kFewestToPrune + (2 * nodes_.size());
    }
    nodes_.emplace_back(node);
  }

  /// Empties the list. Drop the result outside the lock.
  graph::Nodes take_alive() {
    graph::Nodes alive;
    for (const std::weak_ptr<graph::Node>& each : std::exchange(nodes_, {})) {
      if (graph::NodePtr node = each.lock()) alive.push_back(std::move(node));
    }
    return alive;
  }

 private:
  static constexpr std::size_t kFewestToPrune = 256;

  std::vector<std::weak_ptr<graph::Node>> nodes_;
  std::size_t prune_at_ = 0;
};

}  // namespace frit::runtime
