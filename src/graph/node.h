#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/buffer.h"
#include "frit/device.h"
#include "graph/operation.h"

namespace frit::graph {

struct Node;
using NodePtr = std::shared_ptr<Node>;
using Nodes = SmallVector<NodePtr, 3>;

/// Upper estimates of the pending work behind a node, which the runtime keeps within a budget.
struct Backlog {
  /// The longest chain of pending nodes.
  std::atomic<std::int32_t> depth = 0;
  /// The largest array that such a chain reads.
  std::atomic<std::int64_t> bytes = 0;
};

/// The backlog of a node that reads borrowed memory, which is beyond any budget.
inline constexpr std::int64_t kBorrowedBacklog = std::int64_t{1} << 56;

/// A value in the graph. What it means never changes, but once it is computed it holds its
/// elements and lets go of its operands.
struct Node {
  const Operation operation = {};
  const Type type;
  /// Order of creation, so operands have lower serials than their users.
  const std::uint64_t serial;
  /// The innermost trace whose parameters it depends on, or 0.
  std::uint64_t trace = 0;
  /// Whether it depends on a parameter whose value is not known.
  bool abstract = false;
  /// A scalar from the user's code, in `operation.bits()`. It is passed to kernels as an argument.
  bool literal = false;
  /// Where it is computed, and whether it must stay there. See placement.h.
  Device device;
  bool is_placed = false;
  Backlog backlog;

  // Guarded by Lock::Graph, except that `storage` is free to read once `is_stored()`.
  /// A trace's parameter has its value here, where that is known.
  Nodes operands;
  /// The Result nodes of an operation with several, so that one run can fill them all.
  std::vector<std::weak_ptr<Node>> results;
  Storage storage;
  /// For a node that is not placed: its elements on the last other device that needed them.
  std::unique_ptr<Storage> replica;
  /// Scratch for walks.
  std::uint64_t visit = 0;
  std::int32_t slot = 0;
  /// Whether an evaluation has already computed it without storing it.
  bool computed_before = false;
  /// The process in which an evaluation is overwriting its storage, or 0.
  std::int32_t lent_in = 0;

  Node(Operation&& operation, Type&& type, Nodes&& operands);
  Node(Type&& type, Storage&& storage);
  ~Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  Primitive primitive() const { return operation.primitive; }
  DType dtype() const { return type.dtype; }
  const Shape& shape() const { return type.shape; }
  bool is_stored() const { return stored_.load(std::memory_order_acquire); }
  /// Whether it is a scalar whose value is `operation.bits()`.
  bool is_immediate() const { return literal || primitive() == Primitive::Constant; }

  /// Call under Lock::Graph. Returns the operands, to be dropped after the lock.
  [[nodiscard]] Nodes store(Storage computed);

 private:
  std::atomic<bool> stored_ = false;
};

/// Takes a number from the sequence of serials: nodes made later have greater ones.
std::uint64_t next_serial();

/// A value for `Node::visit` that no node has. Call under Lock::Graph.
std::uint64_t begin_visit();

}  // namespace frit::graph
