#include <algorithm>
#include <map>

#include "base/locks.h"
#include "graph/complex.h"
#include "graph/trace.h"
#include "runtime/lazy/before_settling.h"
#include "runtime/lazy/evaluate.h"
#include "runtime/lazy/pending.h"
#include "runtime/lazy/unread_results.h"

namespace frit::runtime {
namespace {

using namespace graph;

// Tells the places in a loop's body apart. Cutting at the same one each time makes equal pieces.
std::uint64_t signature(const Node& node) {
  const auto describe = [](const Node& each) {
    if (!is_pending(each)) return std::uint64_t{0};
    return mix(mix(static_cast<int>(each.primitive()), static_cast<int>(each.operation.scalar)),
               each.type.bytes());
  };
  std::uint64_t hash = describe(node);
  for (const NodePtr& operand : node.operands) {
    hash = mix(hash, describe(*operand));
    for (const NodePtr& earlier : operand->operands) hash = mix(hash, describe(*earlier));
  }
  return hash;
}

// Replaces the depths behind `node`, which go stale as parts of the graph are evaluated.
void measure_depth(const NodePtr& node, Nodes& garbage) {
  for (const auto& entry : find_pending({&node, 1}, garbage).entries) {
    Node& each = **entry.node;
    std::int32_t depth = 0;
    for (const NodePtr& operand : each.operands)
      depth = std::max<int>(depth, operand->backlog.depth);
    if (is_pending(each)) each.backlog.depth = depth + 1;
  }
}

// Where to cut next. A place that comes several times in each step of a loop, as in a bisection,
// would make pieces that differ, so this is the rarest one that recurs on the chain behind `last`.
std::uint64_t rarest_place(const Node& last) {
  struct Seen {
    std::int64_t times = 0;
    std::int64_t bytes = 0;
  };
  std::map<std::uint64_t, Seen> places;
  for (const Node* node = &last; is_pending(*node) && !node->operands.empty();) {
    if (node->primitive() != Primitive::Broadcast && !has_several_results(node->primitive())) {
      Seen& seen = places[signature(*node)];
      seen = {.times = seen.times + 1, .bytes = node->type.bytes()};
    }
    node = std::ranges::max_element(node->operands, {}, [](const NodePtr& operand) {
             return operand->backlog.depth.load();
           })->get();
  }
  const std::uint64_t here = signature(last);
  const Seen current = places[here];
  // Places before and after the loop come once or twice.
  std::erase_if(places, [&](const auto& place) {
    const auto [times, bytes] = place.second;
    return times < 3 || 2 * times > current.times || bytes > current.bytes;
  });
  const auto rarest =
      std::ranges::min_element(places, {}, [](const auto& place) { return place.second.times; });
  return rarest == places.end() ? here : rarest->first;
}

bool is_due(const NodePtr& node) {
  static thread_local std::uint64_t last_cut = 0;
  if (node->backlog.bytes >= kBorrowedBacklog) return true;
  // Storing a broadcast could take far more memory than the backlog does.
  if (node->backlog.depth <= kDepthBudget || node->primitive() == Primitive::Broadcast)
    return false;
  Nodes garbage;
  const auto lock = hold(Lock::Graph);
  const std::uint64_t place = signature(*node);
  const auto is_cut = [&] {
    return place == last_cut || node->backlog.depth > kDepthBudget + (kDepthBudget / 4);
  };
  if (!is_cut()) return false;
  measure_depth(node, garbage);
  if (node->backlog.depth <= kDepthBudget || !is_cut()) return false;
  last_cut = rarest_place(*node);
  return true;
}

}  // namespace

void settle_backlog(const NodePtr& node) {
  if (Trace::current() != nullptr || node->trace != 0) return;
  if (std::ranges::any_of(held_by(node), is_due)) {
    if (before_settling != nullptr) before_settling(node);
    return evaluate({&node, 1});
  }
  for (const NodePtr& part : held_by(node)) {
    if (is_pending(*part) && is_worth_watching(*part)) watch_unread(part);
  }
}

}  // namespace frit::runtime
