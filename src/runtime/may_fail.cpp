#include "runtime/may_fail.h"

#include <array>

#include "base/locks.h"
#include "graph/program.h"

namespace frit::runtime {
namespace {

using namespace graph;

// The serials of recent nodes that cannot fail, so that each step of a loop looks only at its own
// operations. Guarded by Lock::Graph.
std::array<std::uint64_t, 1024> cleared;

std::uint64_t& entry_of(const Node& node) { return cleared[node.serial % cleared.size()]; }

bool has_check(const Operation& operation) {
  return operation.primitive == Primitive::Check ||
         (operation.primitive == Primitive::Loop && operation.body().has_checks);
}

}  // namespace

bool may_fail(const NodePtr& node) {
  if (node->is_stored()) return node->storage.fault != nullptr;
  if (node->is_immediate()) return false;
  const auto lock = hold(Lock::Graph);
  const std::uint64_t visit = begin_visit();
  SmallVector<const Node*, 16> found = {node.get()};
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Node& next = *found[i];
    if (next.is_stored() ? next.storage.fault != nullptr : has_check(next.operation)) return true;
    for (const NodePtr& operand : next.operands) {
      if (std::exchange(operand->visit, visit) != visit && entry_of(*operand) != operand->serial)
        found.push_back(operand.get());
    }
  }
  for (const Node* each : found) entry_of(*each) = each->serial;
  return false;
}

}  // namespace frit::runtime
