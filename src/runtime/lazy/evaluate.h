#pragma once

#include <span>

#include "graph/node.h"
#include "runtime/devices/streams.h"

namespace frit::runtime {

/// Computes and stores the nodes, in one program for each device, and does not wait for a GPU. A
/// failed check is kept with the storage and not raised. Nodes that depend on a trace's parameters
/// are left as they are.
void evaluate(std::span<const graph::NodePtr> nodes);
/// As `evaluate`, but no part waits for earlier work on a device.
void enqueue(std::span<const graph::NodePtr> nodes);

/// Raises the failed check that an evaluated node depends on.
void raise_fault(const graph::NodePtr& node);

/// The node's elements on the host, computed if need be. Raises the failed check that they depend
/// on, or a tracer error if the node is abstract.
Storage read(const graph::NodePtr& node);
/// As `read`, but on the node's own device, where work that writes them may still be queued.
Storage read_on_device(const graph::NodePtr& node);

// Longer chains compile slowly unless they repeat; shorter ones pass over memory more often.
inline constexpr std::int32_t kDepthBudget = 1024;

/// Whether a pending result may keep enough memory alive to be worth the time that noting it takes.
inline bool is_worth_watching(const graph::Node& node) {
  // A smaller array takes little more memory than the nodes that keep it alive.
  constexpr std::int64_t kForSmallerResults = 4096;
  // A chain of the greatest depth holds at most 64 MB of smaller ones.
  constexpr std::int64_t kForAnyResult = 64 << 10;
  const std::int64_t bytes = node.backlog.bytes.load(std::memory_order_relaxed);
  return bytes >= kForAnyResult || (bytes >= kForSmallerResults && node.type.bytes() < bytes);
}

void settle_backlog(const graph::NodePtr& node);

/// Call it on the result of each operation that a user asks for. Outside a trace, it evaluates the
/// node if too much work is pending behind it, or if it reads borrowed memory. It may evaluate
/// other results too, if they keep too much memory alive.
inline void settle(const graph::NodePtr& node) {
  note_for_streams(node);
  const std::int32_t depth = node->backlog.depth.load(std::memory_order_relaxed);
  if (depth > kDepthBudget || (depth > 0 && is_worth_watching(*node))) settle_backlog(node);
}

/// Lets an interpreter give up its lock while frit compiles, waits or runs anything long. `leave`
/// returns a token for `resume`. Both are called on the thread that called frit.
struct BlockingHooks {
  void* (*leave)() = nullptr;
  void (*resume)(void* token) = nullptr;
};
void set_blocking_hooks(BlockingHooks hooks);

}  // namespace frit::runtime
