#include "runtime/lazy/pending.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "base/locks.h"
#include "base/small_part.h"
#include "graph/build.h"
#include "graph/complex.h"
#include "graph/walk.h"
#include "runtime/devices/devices.h"
#include "runtime/lazy/own_memory.h"

namespace frit::runtime {
namespace {

using namespace graph;

// A small view on the host is copied, so that it neither keeps its parent alive nor stops its
// reuse.
constexpr std::int64_t kCopiedViewBytes = 4096;
constexpr int kMaxViewChain = 4;

// Where the elements of a view start in its operand, if they lie there in one piece.
std::optional<std::int64_t> contiguous_start(const Node& view) {
  if (view.primitive() == Primitive::Reshape) {
    // A reshape to the same shape is a copy, which `copy_if_part` has asked for.
    return view.shape() == view.operands[0]->shape() ? std::nullopt : std::optional(0);
  }
  if (view.primitive() != Primitive::Slice) return std::nullopt;
  const Shape& whole = view.operands[0]->shape();
  std::int64_t start = 0;
  std::int64_t stride = 1;
  std::int64_t covered = 1;
  for (std::size_t axis = whole.size(); axis-- > 0;) {
    const std::int64_t length = view.shape()[axis];
    if (length > 1 && (view.operation.step(axis) != 1 || covered != stride)) return std::nullopt;
    start += view.operation.start(axis) * stride;
    stride *= whole[axis];
    covered *= length;
  }
  return covered == 0 ? 0 : start;
}

std::optional<Storage> storage_of_view(const Node& view) {
  std::int64_t offset = 0;
  const Node* source = &view;
  for (int link = 0; !source->is_stored(); ++link) {
    const auto start = contiguous_start(*source);
    if (!start || link == kMaxViewChain) return std::nullopt;
    offset += *start * item_size(view.dtype());
    source = source->operands[0].get();
  }
  if (source->lent_in != 0) return std::nullopt;
  const Storage& parent = source->storage;
  // The part may hold none of the NaNs.
  if (parent.fault && parent.fault->kind() == ErrorKind::NotANumber) return std::nullopt;
  const std::int64_t bytes = view.type.bytes();
  if (view.is_placed && !source->is_placed && device_of(parent) != view.device) return std::nullopt;
  if (bytes > kCopiedViewBytes || !parent.is_on_host()) {
    if (parent.buffer->borrowed()) return std::nullopt;
    return Storage{parent.buffer, parent.offset + offset, parent.fault};
  }
  Storage copy = Storage::allocate(bytes);
  if (bytes > 0) std::memcpy(copy.data(), parent.data() + offset, bytes);
  copy.fault = parent.fault;
  return copy;
}

PendingGraph graph_of(std::span<const NodePtr* const> nodes, std::span<const NodePtr> roots,
                      int references_per_root) {
  PendingGraph pending;
  pending.entries.reserve(nodes.size());
  SmallVector<std::int64_t, 16> ours(nodes.size(), 0);
  for (const NodePtr* node : nodes) {
    pending.entries.push_back({.node = node});
    for (const NodePtr& operand : (*node)->operands) ++pending.entries[operand->slot].users;
  }
  for (const NodePtr& root : roots) {
    pending.entries[root->slot].is_root = true;
    ours[root->slot] += references_per_root;
  }
  for (PendingGraph::Entry& entry : pending.entries)
    entry.is_held = entry.node->use_count() > entry.users + ours[(*entry.node)->slot];
  return pending;
}

// Whether `storage_of_view` has left the node in a far larger buffer, or may yet.
bool may_lie_in_larger_array(const NodePtr& part) {
  const Node& node = *part;
  const std::int64_t bytes = node.type.bytes();
  if (node.is_stored()) return is_small_part(bytes, *node.storage.buffer);
  if (node.primitive() != Primitive::Reshape && node.primitive() != Primitive::Slice) return false;
  if (bytes <= kCopiedViewBytes && node.device.is_cpu()) return false;
  const auto lock = hold(Lock::Graph);
  const Node* source = &node;
  while (!source->is_stored() && contiguous_start(*source)) source = source->operands[0].get();
  return source->is_stored() ? is_small_part(bytes, *source->storage.buffer)
                             : bytes < source->type.bytes();
}

}  // namespace

PendingGraph find_pending(std::span<const NodePtr> roots, Nodes& garbage) {
  const auto nodes = reach(roots, [&](Node& node) {
    if (!is_pending(node)) return false;
    std::optional<Storage> storage = storage_of_view(node);
    if (!storage) return true;
    for (NodePtr& operand : node.store(std::move(*storage))) garbage.push_back(std::move(operand));
    return false;
  });
  return graph_of(nodes, roots, 0);
}

PendingGraph survey_pending(std::span<const NodePtr> roots, int references_per_root) {
  return graph_of(reach(roots, [](const Node& node) { return is_pending(node); }), roots,
                  references_per_root);
}

NodePtr copy_if_part(const NodePtr& node) {
  if (node->trace != 0 || !std::ranges::any_of(held_by(node), may_lie_in_larger_array))
    return nullptr;
  return map_parts(node, [](const NodePtr& part) {
    NodePtr copy = make_node({.primitive = Primitive::Reshape}, part->type, {part});
    copy->device = part->device;
    return copy;
  });
}

}  // namespace frit::runtime
