#include "runtime/lazy/unread_results.h"

#include <algorithm>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/counters.h"
#include "base/interrupts.h"
#include "base/locks.h"
#include "runtime/lazy/evaluate.h"
#include "runtime/lazy/pending.h"
#include "runtime/lazy/weak_nodes.h"

namespace frit::runtime {
namespace {

using namespace graph;

// Memory grows by this much between two walks. Filling it takes longer than the walk does.
constexpr std::int64_t kGrowthBetweenWalks = kRetainedBytesBudget / 2;
constexpr std::int64_t kGrowthPerWalkedNode = 1024;
// A result this much smaller than an array behind it is computed however many share that array.
constexpr std::int64_t kFarSmaller = 64;

// Guarded by Lock::Graph.
struct Unread {
  WeakNodes results;
  std::int64_t least_in_use = 0;
  std::int64_t growth_allowed = kGrowthBetweenWalks;
};

// Never destroyed: other threads may still be running at exit.
Unread& unread() {
  static Unread& instance = *new Unread;
  return instance;
}

thread_local bool is_finishing = false;

// What would be freed if nothing needed a node. Its users share `bytes` equally.
struct Retained {
  double bytes = 0;
  std::int64_t largest = 0;
};

// Each buffer that only the graph refers to, shared among its nodes.
std::vector<Retained> retained_arguments(const PendingGraph& pending) {
  std::unordered_map<const Buffer*, std::int64_t> references;
  for (const auto& entry : pending.entries) {
    const Node& node = **entry.node;
    if (node.is_stored() && !entry.is_held) ++references[node.storage.buffer.get()];
  }
  std::vector<Retained> retained(pending.entries.size());
  for (std::size_t slot = 0; slot < retained.size(); ++slot) {
    if (!pending[slot].is_stored()) continue;
    const std::shared_ptr<Buffer>& buffer = pending[slot].storage.buffer;
    const std::int64_t count = references[buffer.get()];
    if (count != buffer.use_count()) continue;
    retained[slot] = {.bytes = static_cast<double>(buffer->bytes()) / static_cast<double>(count),
                      .largest = buffer->bytes()};
  }
  return retained;
}

// The held results that are smaller than what they keep alive, oldest first, if together they are
// over the budget. The others keep no more alive than NumPy would hold for them.
Nodes choose_results(const PendingGraph& pending, std::span<const NodePtr> about_to_be_stored) {
  std::vector<Retained> retained = retained_arguments(pending);
  for (const NodePtr& node : about_to_be_stored) {
    const std::int64_t bytes = node->type.bytes();
    if (is_pending(*node) && !pending.entries[node->slot].is_held)
      retained[node->slot] = {.bytes = static_cast<double>(bytes), .largest = bytes};
  }
  Nodes chosen;
  double excess = 0;
  for (std::size_t slot = 0; slot < retained.size(); ++slot) {
    const Node& node = pending[slot];
    if (!is_pending(node)) continue;
    Retained& own = retained[slot];
    for (const NodePtr& operand : node.operands) {
      const Retained& behind = retained[operand->slot];
      own.bytes += behind.bytes / static_cast<double>(pending.entries[operand->slot].users);
      own.largest = std::max(own.largest, behind.largest);
    }
    if (!pending.entries[slot].is_held || has_several_results(node.primitive())) continue;
    const auto [bytes, largest] = std::exchange(own, {});
    const double saved = bytes - static_cast<double>(node.type.bytes());
    if (saved <= 0 && node.type.bytes() >= largest / kFarSmaller) continue;
    chosen.push_back(*pending.entries[slot].node);
    excess += std::max(saved, 0.0);
  }
  if (excess <= kRetainedBytesBudget) chosen.clear();
  return chosen;
}

// A result leaves the list as it is tried, so that one that fails or never ends is tried once.
Nodes take_over_budget(std::span<const NodePtr> about_to_be_stored) {
  Nodes listed;
  Nodes roots;
  const auto lock = hold(Lock::Graph);
  // Each root has two references of ours: in `roots`, and in the list that it comes from.
  listed = unread().results.take_alive();
  roots = listed;
  roots.append(about_to_be_stored.begin(), about_to_be_stored.end());
  const PendingGraph pending = survey_pending(roots, /*references_per_root=*/2);
  Nodes chosen = choose_results(pending, about_to_be_stored);
  std::vector<bool> is_done(pending.entries.size());
  for (const NodePtr& node : chosen) is_done[node->slot] = true;
  for (const NodePtr& node : listed) {
    if (is_pending(*node) && !is_done[node->slot]) unread().results.add(node);
    is_done[node->slot] = true;
  }
  unread().least_in_use = counters.bytes_in_use;
  unread().growth_allowed =
      std::max<std::int64_t>(kGrowthBetweenWalks, kGrowthPerWalkedNode * std::ssize(is_done));
  return chosen;
}

void try_to_finish(const NodePtr& node) {
  try {
    evaluate({&node, 1});
  } catch (const Error&) {
    return;  // It stays pending, and raises when it is read.
  }
}

}  // namespace

void watch_unread(const NodePtr& node) {
  auto lock = hold(Lock::Graph);
  if (has_memory_grown()) {
    lock.unlock();
    finish_unread({});
    lock.lock();
  }
  unread().results.add(node);
}

bool has_memory_grown() {
  Unread& state = unread();
  const std::int64_t in_use = counters.bytes_in_use.load(std::memory_order_relaxed);
  state.least_in_use = std::min(state.least_in_use, in_use);
  return in_use - state.least_in_use > state.growth_allowed;
}

void finish_unread(Nodes about_to_be_stored) {
  if (is_finishing || is_handling_signal()) return;
  Nodes chosen = take_over_budget(about_to_be_stored);
  if (chosen.empty()) return;
  about_to_be_stored.clear();
  is_finishing = true;
  try {
    // One at a time, so that each frees its arrays at once, and like results share a program.
    for (NodePtr& node : chosen) try_to_finish(std::exchange(node, nullptr));
  } catch (...) {
    is_finishing = false;
    const auto lock = hold(Lock::Graph);
    for (const NodePtr& node : chosen) {
      if (node) unread().results.add(node);
    }
    throw;
  }
  is_finishing = false;
  const auto lock = hold(Lock::Graph);
  unread().least_in_use = counters.bytes_in_use;
}

}  // namespace frit::runtime
