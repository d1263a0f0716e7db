#include "runtime/lazy/capture.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "runtime/cache/plan_cache.h"

namespace frit::runtime {
namespace {

using namespace graph;
using Flags = SmallVector<bool, 16>;
using Numbers = SmallVector<ValueId, 16>;

// Which of the intermediate results that the user still holds are stored. Storing costs a pass
// over memory, and not storing costs computing it again if it is ever needed.
constexpr std::int64_t kAlwaysStoredBytes = 4096;
constexpr std::int64_t kModestBytes = 32 << 20;
constexpr int kCostOfStoring = 16;
// Smaller buffers are not worth the bookkeeping of lending them.
constexpr std::int64_t kDonatedFromBytes = 4096;

std::int64_t affordable_bytes() {
  constexpr int kShareOfMemory = 16;
  static const std::int64_t bytes =
      sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / kShareOfMemory;
  return bytes;
}

int own_cost(const Node& node) {
  if (node.primitive() == Primitive::Elementwise) return info(node.operation.scalar).cost;
  return node.primitive() <= Primitive::Slice ? 0 : kCostOfStoring;
}

// The nodes that something can still reach once the outputs are stored.
Flags find_survivors(const PendingGraph& pending, const Flags& is_output) {
  Flags survives(pending.entries.size(), false);
  for (std::size_t slot = pending.entries.size(); slot-- > 0;) {
    survives[slot] |= pending.entries[slot].is_held;
    if (!survives[slot] || is_output[slot]) continue;
    for (const NodePtr& operand : pending[slot].operands) survives[operand->slot] = true;
  }
  return survives;
}

// Equal literals are one argument, so that the steps of a plain loop look alike.
class LiteralTable {
 public:
  /// The value of an equal literal, or `fresh` if this is the first.
  ValueId value_of(const Node& literal, ValueId fresh) {
    const Key key{literal.dtype(), literal.operation.bits()};
    for (const auto& [known, value] : first_few_) {
      if (known == key) return value;
    }
    if (first_few_.size() == kFew) return others_.try_emplace(key, fresh).first->second;
    first_few_.push_back({key, fresh});
    return fresh;
  }

 private:
  using Key = std::pair<DType, Bits>;
  static constexpr std::size_t kFew = 8;
  SmallVector<std::pair<Key, ValueId>, kFew> first_few_;
  std::map<Key, ValueId> others_;
};

ProgramPtr make_program(const PendingGraph& pending, const Numbers& values, const Nodes& outputs) {
  Program program;
  for (std::size_t slot = 0; slot < values.size(); ++slot) {
    const Node& node = pending[slot];
    if (values[slot] < program.size()) continue;
    if (!is_pending(node)) {
      program.add_input(node.type);
      continue;
    }
    ValueIds operands;
    for (const NodePtr& operand : node.operands) operands.push_back(values[operand->slot]);
    program.add({node.operation, node.type, std::move(operands)});
  }
  for (const NodePtr& output : outputs) program.outputs.push_back(values[output->slot]);
  return seal(std::move(program));
}

}  // namespace

device::Argument as_argument(const Node& node, bool is_finished) {
  if (node.is_immediate())
    return {.data = reinterpret_cast<const std::byte*>(&node.operation.bits())};
  const Storage& storage = node.storage;
  return {.data = storage.is_on_host() ? storage.data() : nullptr,
          .storage = &storage,
          .donated = is_finished && storage.buffer.use_count() == 1 &&
                     !storage.buffer->borrowed() && storage.buffer->bytes() == node.type.bytes() &&
                     node.type.bytes() >= kDonatedFromBytes};
}

OutputFlags choose_outputs(const PendingGraph& pending) {
  struct History {
    int cost = 0;
    bool is_repeated = false;
  };
  const std::size_t count = pending.entries.size();
  std::int64_t modest_bytes = kModestBytes;
  for (std::size_t slot = 0; slot < count; ++slot) {
    const Node& node = pending[slot];
    if (node.is_stored()) modest_bytes = std::max(modest_bytes, node.type.bytes());
  }
  Flags is_output(count, false);
  SmallVector<History, 16> histories(count, {});
  for (std::size_t slot = 0; slot < count; ++slot) {
    const Node& node = pending[slot];
    if (!is_pending(node)) continue;
    History history{.is_repeated = node.computed_before && own_cost(node) > 0};
    for (const NodePtr& operand : node.operands) {
      history.cost = std::max(history.cost, histories[operand->slot].cost);
      history.is_repeated |= histories[operand->slot].is_repeated;
    }
    history.cost = std::min(history.cost + own_cost(node), kCostOfStoring);
    const auto is_worth_storing = [&] {
      if (history.cost == 0 || has_several_results(node.primitive())) return false;
      const std::int64_t bytes = node.type.bytes();
      return bytes <= kAlwaysStoredBytes || node.primitive() == Primitive::Result ||
             (history.cost == kCostOfStoring && bytes <= modest_bytes) ||
             (history.is_repeated && bytes <= std::max(modest_bytes, affordable_bytes()));
    };
    const PendingGraph::Entry& entry = pending.entries[slot];
    is_output[slot] = entry.is_root || (entry.is_held && is_worth_storing());
    if (!is_output[slot]) histories[slot] = history;
  }
  return is_output;
}

Capture capture(const PendingGraph& pending, const OutputFlags& is_output) {
  const Flags survives = find_survivors(pending, is_output);

  // The key describes the program without building it, which a cache hit never has to.
  Capture captured;
  Hasher key;
  LiteralTable literals;
  Numbers values;
  ValueId next_value = 0;
  for (std::size_t slot = 0; slot < pending.entries.size(); ++slot) {
    Node& node = pending[slot];
    values.push_back(node.literal ? literals.value_of(node, next_value) : next_value);
    if (values.back() != next_value) continue;
    ++next_value;
    if (!is_pending(node)) {
      key.add((static_cast<std::uint64_t>(node.dtype()) << 8) | (~Bits{0} << 56));
      key.add(node.shape());
      captured.inputs.push_back(*pending.entries[slot].node);
      captured.arguments.push_back(as_argument(node, !survives[slot]));
      continue;
    }
    node.computed_before = true;
    hash_operation(key, node.operation, node.type);
    key.add((2 * node.operands.size()) + (is_output[slot] ? 1 : 0));
    for (const NodePtr& operand : node.operands) key.add(values[operand->slot]);
    if (is_output[slot]) captured.outputs.push_back(*pending.entries[slot].node);
  }
  if (captured.outputs.empty()) return captured;
  captured.executable = cached_executable(
      key.finish(), {}, [&] { return make_program(pending, values, captured.outputs); });
  return captured;
}

}  // namespace frit::runtime
