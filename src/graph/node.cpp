#include "graph/node.h"

#include <algorithm>

#include "graph/placement.h"

namespace frit::graph {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

std::int64_t held_bytes(const Storage& storage) {
  return storage.buffer->borrowed() ? kBorrowedBacklog : storage.buffer->bytes();
}

}  // namespace

std::uint64_t next_serial() {
  static constinit std::atomic<std::uint64_t> serial = 1;
  return serial.fetch_add(1, kRelaxed);
}

std::uint64_t begin_visit() {
  static std::uint64_t visit = 0;
  return ++visit;
}

Node::Node(Operation&& operation, Type&& type, Nodes&& operands)
    : operation(std::move(operation)),
      type(std::move(type)),
      serial(next_serial()),
      operands(std::move(operands)) {
  std::int32_t depth = 0;
  std::int64_t largest = 0;
  for (const NodePtr& operand : this->operands) {
    trace = std::max(trace, operand->trace);
    abstract |= operand->abstract;
    depth = std::max(depth, operand->backlog.depth.load(kRelaxed));
    largest = std::max(largest, operand->backlog.bytes.load(kRelaxed));
    if (!operand->is_stored())
      largest = std::max(largest, std::min(operand->type.bytes(), kBorrowedBacklog - 1));
  }
  backlog.depth.store(depth + 1, kRelaxed);
  backlog.bytes.store(largest, kRelaxed);
  choose_device(*this);
}

Node::Node(Type&& type, Storage&& storage)
    : type(std::move(type)),
      serial(next_serial()),
      device(home()),
      storage(std::move(storage)),
      stored_(true) {
  backlog.bytes.store(held_bytes(this->storage), kRelaxed);
}

Node::~Node() {
  // Destroying operands in turn would recurse as deep as the graph is. So the outermost destructor
  // on a thread keeps a list, and the inner ones add to it.
  static thread_local Nodes* orphans = nullptr;
  if (operands.empty()) return;
  if (orphans != nullptr) {
    for (NodePtr& operand : operands) orphans->push_back(std::move(operand));
    return;
  }
  orphans = &operands;
  while (!operands.empty()) {
    const NodePtr last = std::move(operands.back());
    operands.pop_back();
  }
  orphans = nullptr;
}

Nodes Node::store(Storage computed) {
  storage = std::move(computed);
  backlog.depth.store(0, kRelaxed);
  backlog.bytes.store(held_bytes(storage), kRelaxed);
  stored_.store(true, std::memory_order_release);
  return std::move(operands);
}

}  // namespace frit::graph
