// Python loops over single elements. Recording and running a graph for each step would take tens
// of times as long as NumPy does, so outside a trace these work on stored elements directly.
#include <cstring>

#include "graph/node.h"
#include "handle.h"
#include "root_memory.h"
#include "runtime/devices/transfer.h"
#include "runtime/lazy/evaluate.h"
#include "trace_scope.h"
#include "view_state.h"

namespace frit::python {
namespace {

// A few writes in a row, such as a stencil's boundary values, stay pending and fuse. More than
// that look like a loop that fills the array, which is better off stored.
constexpr std::uint64_t kPendingElementWrites = 8;

// Reading one element of a pending array takes about as long as computing this much of it. The
// whole array is computed once the reads have cost as much as that would.
constexpr std::int64_t kBytesPerPendingRead = 4096;

bool can_be_read(const graph::Node& node) {
  return node.is_stored() && !node.storage.fault && !is_complex(node.dtype());
}

bool can_be_overwritten(const graph::NodePtr& node) {
  return can_be_read(*node) && node.use_count() == 1 && node->storage.buffer.use_count() == 1 &&
         !node->storage.buffer->borrowed();
}

std::int64_t offset_of(const graph::Node& node, const Dims& position) {
  std::int64_t flat = 0;
  for (std::size_t axis = 0; axis < position.size(); ++axis)
    flat = (flat * node.shape()[axis]) + position[axis];
  return flat * item_size(node.dtype());
}

// Reading from a device lets other threads run.
std::optional<Bits> known_bits(const graph::NodePtr& scalar) {
  if (scalar->is_immediate()) return scalar->operation.bits();
  if (!can_be_read(*scalar)) return std::nullopt;
  Bits bits = 0;
  std::memcpy(&bits, runtime::read(scalar).data(), item_size(scalar->dtype()));
  return bits;
}

}  // namespace

// Where an element is in the root's row-major value, if it is one of the root's own.
std::optional<std::int64_t> Handle::stored_offset(const Dims& position) {
  if (!view_) return offset_of(*value_.node(), position);
  const Handle& whole = root();
  const DType stored = whole.type().dtype;
  const bool is_reinterpreted = stored != type().dtype;
  if (!view_->is_located ||
      (is_reinterpreted && (stored == DType::Bool || item_size(stored) != item_size(type().dtype))))
    return std::nullopt;
  const std::int64_t offset = view_->layout.offset_of(position);
  if (!whole.memory_ || whole.memory_->strides.empty()) return offset;
  const Dims& strides = whole.memory_->strides;
  if (!is_dense(whole.type(), strides, axis_order(strides))) return std::nullopt;
  Dims in_root = whole.type().shape;
  for (std::size_t axis = 0; axis < in_root.size(); ++axis)
    in_root[axis] = in_root[axis] == 1 ? 0 : offset / strides[axis] % in_root[axis];
  return offset_of(*whole.value_.node(), in_root);
}

std::optional<Bits> Handle::peek(const Dims& position) {
  if (TraceScope::innermost_id() != 0) return std::nullopt;
  if (root().memory_) root().memory_->wait_for_loan();
  const bool is_kept = can_be_read(*value_.node());
  if (Handle& whole = root();
      !is_kept && !whole.value_.node()->is_stored() &&
      ++whole.pending_reads_ >= whole.type().bytes() / kBytesPerPendingRead) {
    whole.pending_reads_ = 0;
    runtime::evaluate(graph::Nodes{whole.value_.node()});
  }
  const graph::Node& node = *(is_kept ? value_ : root().value_).node();
  if (!can_be_read(node) || !node.storage.is_on_host()) return std::nullopt;
  const auto offset = is_kept ? offset_of(node, position) : stored_offset(position);
  if (!offset) return std::nullopt;
  Bits bits = 0;
  std::memcpy(&bits, node.storage.data() + *offset, item_size(node.dtype()));
  return type().dtype == DType::Bool ? Bits{bits != 0} : bits;
}

bool Handle::poke(const Dims& position, const Array& value) {
  if (TraceScope::innermost_id() != 0 || !is_writable() || value.ndim() != 0) return false;
  Handle& target = root();
  if (target.memory_) target.memory_->wait_for_loan();
  if (target.run_end_ != target.writes_) target.run_start_ = target.writes_;
  target.run_end_ = target.writes_ + 1;
  const graph::Node& scalar = *value.node();
  if (target.run_end_ - target.run_start_ > kPendingElementWrites) {
    runtime::evaluate(graph::Nodes{target.value_.node(), value.node()});
  }
  const std::optional<Bits> bits = known_bits(value.node());
  target.forget_views();
  const graph::NodePtr& node = target.value_.node();
  const bool is_mixed = scalar.is_placed && scalar.device != node->device;
  const bool is_shared = writes_through() && can_be_read(*node) && node->storage.is_on_host();
  if (!bits || is_mixed || !(is_shared || can_be_overwritten(node))) return false;
  const std::optional<std::int64_t> offset = stored_offset(position);
  if (!offset) return false;
  runtime::overwrite(*node, *offset,
                     std::as_bytes(std::span(&*bits, 1)).first(item_size(scalar.dtype())));
  ++target.writes_;
  return true;
}

}  // namespace frit::python
