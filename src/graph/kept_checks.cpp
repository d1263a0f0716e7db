#include "graph/kept_checks.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/locks.h"
#include "graph/build.h"
#include "graph/liveness.h"
#include "graph/walk.h"

namespace frit::graph {
namespace {

constinit thread_local bool is_keeping = true;

bool must_be_kept(const Operation& operation) {
  if (operation.primitive == Primitive::Check) return !operation.failure().only_if_used;
  return has_checks(operation) &&
         std::ranges::any_of(operation.body().instructions, must_be_kept, &Instruction::operation);
}

// The greatest of no elements is kNoFault. It depends on `x`, but the compiler computes none of it.
NodePtr token_after(const NodePtr& x) {
  const NodePtr nothing = slice(reshape(x, {x->type.size()}), {0}, {1}, {0});
  return reduce(Combine::Maximum, convert(nothing, DType::Int64), {0});
}

// Whether the used results of an operation depend on all the checks in its body. A derivative drops
// the others.
bool are_checks_used(const Operation& operation, std::vector<bool> is_used) {
  const Program& body = operation.body();
  is_used.resize(body.outputs.size());
  const std::vector<bool> live =
      live_values(body, marked_outputs(body, computed_results(operation, std::move(is_used))));
  const auto cause = [&](ValueId value) {
    return body[value].primitive() == Primitive::Check ? body[value].operands[1] : value;
  };
  std::vector<bool> is_covered(body.size());
  for (ValueId value = 0; value < body.size(); ++value) {
    if (live[value] && must_be_kept(body[value].operation)) is_covered[cause(value)] = true;
  }
  for (ValueId value = 0; value < body.size(); ++value) {
    if (must_be_kept(body[value].operation) && !is_covered[cause(value)]) return false;
  }
  return true;
}

NodePtr after_results(NodePtr token, const NodePtr& source) {
  const std::vector<Type>& types = source->operation.result_types();
  for (std::size_t i = 0; i < types.size(); ++i) {
    const NodePtr result = make_node(result_operation(i), types[i], {source});
    token = tied(std::move(token), token_after(result));
  }
  return token;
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
  std::unordered_map<const Node*, std::vector<bool>> used_results;
  {
    const auto lock = hold(Lock::Graph);
    reach(outputs, [&](const Node& node) {
      if (node.serial < first_serial || node.is_stored()) return false;
      if (node.primitive() == Primitive::Check) covered.insert(node.operands[1].get());
      if (node.primitive() == Primitive::Result) {
        std::vector<bool>& used = used_results[node.operands[0].get()];
        used.resize(node.operands[0]->operation.result_types().size());
        used[node.operation.position()] = true;
      }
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
    const bool is_check = node->primitive() == Primitive::Check;
    const auto used = used_results.find(cause.get());
    if (!is_check && used != used_results.end() && are_checks_used(cause->operation, used->second))
      continue;
    if (!token) token = empty_token();
    token = is_check ? check(token, cause, node->operation.failure()) : after_results(token, cause);
  }
  return token;
}

NodePtr empty_token() { return constant(DType::Int64, kNoFault); }

NodePtr tied(NodePtr x, NodePtr token) { return check(std::move(x), std::move(token), {}); }

UnkeptChecks::UnkeptChecks() : before_(std::exchange(is_keeping, false)) {}
UnkeptChecks::~UnkeptChecks() { is_keeping = before_; }

}  // namespace frit::graph
