#include "runtime/lazy/may_fail.h"

#include <algorithm>
#include <array>

#include "base/locks.h"

namespace frit::runtime {
namespace {

using namespace graph;

// The serials of recent nodes that cannot fail, so that each step of a loop looks only at its own
// operations.
std::array<std::atomic<std::uint64_t>, 1024> cleared;

void clear(const Node& node) {
  cleared[node.serial % cleared.size()].store(node.serial, std::memory_order_relaxed);
}

bool is_cleared(const NodePtr& node) {
  if (node->is_stored()) return node->storage.fault == nullptr;
  return node->is_immediate() ||
         cleared[node->serial % cleared.size()].load(std::memory_order_relaxed) == node->serial;
}

}  // namespace

bool may_fail(const NodePtr& node) {
  if (is_cleared(node)) return false;
  // No other thread can reach a new node, so its operands need no lock.
  if (node.use_count() == 1 && node->primitive() == Primitive::Elementwise && !node->is_stored() &&
      std::ranges::all_of(node->operands, is_cleared)) {
    clear(*node);
    return false;
  }
  const auto lock = hold(Lock::Graph);
  const std::uint64_t visit = begin_visit();
  SmallVector<const Node*, 16> found = {node.get()};
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Node& next = *found[i];
    if (next.is_stored() ? next.storage.fault != nullptr : has_checks(next.operation)) return true;
    for (const NodePtr& operand : next.operands) {
      if (std::exchange(operand->visit, visit) != visit && !is_cleared(operand))
        found.push_back(operand.get());
    }
  }
  for (const Node* each : found) clear(*each);
  return false;
}

}  // namespace frit::runtime
