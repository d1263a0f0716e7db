#include "graph/kept_checks.h"

#include <algorithm>
#include <unordered_set>

#include "base/locks.h"
#include "graph/build.h"
#include "graph/program.h"
#include "graph/walk.h"

namespace frit::graph {
namespace {

constinit thread_local bool is_keeping = true;

bool must_be_kept(const Operation& operation) {
  if (operation.primitive == Primitive::Check) return !operation.failure().only_if_used;
  return operation.primitive == Primitive::Loop && operation.body().has_checks &&
         std::ranges::any_of(operation.body().instructions, must_be_kept, &Instruction::operation);
}

// The greatest of no elements is kNoFault. It depends on `x`, but the compiler computes none of it.
NodePtr token_after(const NodePtr& x) {
  const NodePtr nothing = slice(reshape(x, {x->type.size()}), {0}, {1}, {0});
  return reduce(Combine::Maximum, convert(nothing, DType::Int64), {0});
}

}  // namespace

void CheckLog::add(const NodePtr& node) {
  if (!is_keeping) return;
  const bool is_check = node->primitive() == Primitive::Check;
  const NodePtr& cause = node->operands[is_check ? 1 : 0];
  // Constant faults only mark a value that must not be used.
  if (cause->primitive() == Primitive::Constant) return;
  if (must_be_kept((is_check ? node : cause)->operation)) entries_.push_back({node, cause});
}

Nodes CheckLog::take_visited(std::uint64_t visit) {
  Nodes taken;
  std::erase_if(entries_, [&](const Entry& entry) {
    if (entry.cause->visit != visit) return false;
    taken.push_back(entry.node);
    return true;
  });
  return taken;
}

NodePtr CheckLog::token_for_unused(std::span<const NodePtr> outputs,
                                   std::uint64_t first_serial) const {
  if (entries_.empty()) return nullptr;
  std::unordered_set<const Node*> covered;
  {
    const auto lock = hold(Lock::Graph);
    reach(outputs, [&](const Node& node) {
      if (node.serial < first_serial || node.is_stored()) return false;
      if (node.primitive() == Primitive::Check) covered.insert(node.operands[1].get());
      if (node.primitive() == Primitive::Loop) covered.insert(&node);
      return true;
    });
    // Whoever read a value while tracing has had its errors, and may have handled them.
    for (const auto& [node, cause] : entries_) {
      if (node->is_stored() || node->computed_before) covered.insert(cause.get());
    }
  }
  const UnkeptChecks already_in_the_log;
  NodePtr token;
  for (const auto& [node, cause] : entries_) {
    if (!covered.insert(cause.get()).second) continue;
    if (!token) token = empty_token();
    token = node->primitive() == Primitive::Check ? check(token, cause, node->operation.failure())
                                                  : tied(token, token_after(node));
  }
  return token;
}

NodePtr empty_token() { return constant(DType::Int64, kNoFault); }

NodePtr tied(NodePtr x, NodePtr token) { return check(std::move(x), std::move(token), {}); }

UnkeptChecks::UnkeptChecks() : before_(std::exchange(is_keeping, false)) {}
UnkeptChecks::~UnkeptChecks() { is_keeping = before_; }

}  // namespace frit::graph
