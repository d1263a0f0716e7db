#include "root_memory.h"

#include <algorithm>
#include <cstring>

#include "base/fail.h"
#include "device/allocation.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/strided.h"
#include "graph/build.h"
#include "graph/complex.h"
#include "graph/trace.h"
#include "ops/manipulation/strided_copy.h"
#include "runtime/devices/transfer.h"
#include "runtime/lazy/evaluate.h"
#include "runtime/lazy/may_fail.h"

namespace frit::python {
namespace {

constinit thread_local DetachedReads* detached_reads = nullptr;

// The same memory, marked so that every operation on it runs at its call and none reuses it.
Storage borrowed_alias(const Storage& own) {
  const std::shared_ptr<Buffer>& buffer = own.buffer;
  if (own.is_on_host())
    return {std::make_shared<Buffer>(buffer->data(), buffer->bytes(), buffer), own.offset};
  std::shared_ptr<device::Allocation> allocation(buffer, buffer->allocation());
  return {std::make_shared<Buffer>(std::move(allocation), buffer->bytes(), /*borrowed=*/true),
          own.offset};
}

// It waits, since the other side may read on any stream.
void copy_on_device(const Storage& from, const Storage& to, std::int64_t bytes) {
  device::Allocation& target = *to.buffer->allocation();
  const std::shared_ptr<device::Queue> queue = device::current_queue(target.driver());
  queue->copy({.memory = &target.use_on(queue), .offset = to.offset},
              {.memory = &from.buffer->allocation()->use_on(queue), .offset = from.offset}, bytes);
  runtime::wait_for(to);
}

}  // namespace

// The node stays if it can, since callers may hold references to its type.
void RootMemory::store(Storage storage) {
  root_.forget_views();
  const graph::NodePtr& old = root_.value().node();
  if (old->is_stored() && old.use_count() == 1) {
    old->replica.reset();
    ensure(old->store(std::move(storage)).empty(), "a stored node has operands");
    return;
  }
  graph::NodePtr node = graph::stored(old->type, std::move(storage));
  node->device = old->device;
  node->is_placed = old->is_placed;
  root_.value_ = Array(std::move(node), root_.is_weak());
}

// Computing or copying the value lets other threads run, which may write or share the array.
Storage RootMemory::exclusive_storage() {
  for (;;) {
    wait_for_loan();
    if (own_.buffer) return own_;
    if (sharing_ != Sharing::Nobody) return root_.value().node()->storage;
    root_.forget_views();
    const Array value = root_.value();
    Storage storage = elements_on_device(value);
    const graph::NodePtr& node = value.node();
    // The root, this function and the node itself hold references.
    const bool is_held = node->is_stored() && node->storage.buffer == storage.buffer;
    if (storage.buffer.use_count() > (is_held ? 2 : 1) || (is_held && node.use_count() > 2))
      storage = runtime::duplicate(storage, value.type().bytes());
    if (root_.value().node() == node && sharing_ == Sharing::Nobody) return storage;
  }
}

Storage RootMemory::share(Sharing how) {
  Storage storage = exclusive_storage();
  if (how <= sharing_) return storage;
  const graph::Node& node = *root_.value().node();
  if (how == Sharing::Snapshot) {
    // Complex parts and literals are kept elsewhere, so NumPy has a copy already.
    if (!node.is_stored()) return storage;
    if (node.storage.buffer != storage.buffer) store(storage);
  } else if (!own_.buffer) {
    store(borrowed_alias(storage));
    own_ = storage;
  }
  sharing_ = how;
  return storage;
}

void RootMemory::pin() {
  const Array value = root_.own_value();
  Array placed = value.to_device(value.device());
  if (root_.value().node() != value.node()) return;
  root_.forget_views();
  root_.value_ = std::move(placed);
}

void RootMemory::stop_sharing() {
  sharing_ = Sharing::Nobody;
  own_ = {};
}

void RootMemory::settle() {
  wait_for_loan();
  if (sharing_ == Sharing::Snapshot) {
    const graph::Node& node = *root_.value().node();
    if (node.storage.buffer.use_count() > 1)
      store(runtime::duplicate(node.storage, node.type.bytes()));
    stop_sharing();
  } else if (sharing_ == Sharing::Followed && own_.buffer.use_count() == 2) {
    // Only this object and the alias are left.
    store(own_);
    stop_sharing();
  }
}

void RootMemory::write_through(const Array& value, const Layout& layout) {
  const Storage target = root_.value().node()->storage;
  const Type& type = value.type();
  if (!target.is_on_host()) {
    copy_on_device(elements_on_device(value), target, type.bytes());
    return;
  }
  const Storage source = runtime::read(value.node());
  ops::copy_strided(type, source.data(), ops::row_major_byte_strides(type),
                    target.data() + layout.offset, layout.strides);
}

bool RootMemory::write_selected(Handle& array, const Indices& indices, const Array& values) {
  const Storage target = root_.value().node()->storage;
  const Type type = array.type();
  if (!target.is_on_host() || !root_.is_row_major() || root_.type().dtype == DType::Bool ||
      array.is_flat() || graph::Trace::current() != nullptr) {
    return false;
  }
  const Layout layout{array.offset(), array.strides()};
  Array offsets = layout.offset;
  for (int axis = 0; axis < type.rank(); ++axis)
    offsets = expand_dims(offsets, -1) + (arange(type.shape[axis]) * layout.strides[axis]);
  offsets = index(offsets.to_device(Device()), indices);
  const Array fitted = update(zeros(offsets.shape(), type.dtype).to_device(Device()), {}, values);
  const std::vector<std::int64_t> places = offsets.to_vector<std::int64_t>();
  const Storage source = runtime::read(detached(fitted.node()));
  const int width = item_size(type.dtype);
  for (std::size_t i = 0; i < places.size(); ++i)
    std::memcpy(target.data() + places[i], source.data() + (i * width), width);
  ++root_.writes_;
  return true;
}

DetachedReads::DetachedReads() : enclosing_(std::exchange(detached_reads, this)) {}

DetachedReads::~DetachedReads() { detached_reads = enclosing_; }

Array DetachedReads::of(Array value) {
  if (detached_reads == nullptr) return value;
  auto& copies = detached_reads->copies_;
  const auto known =
      std::ranges::find(copies, value.node(), [](const auto& each) { return each.first; });
  if (known != copies.end()) return Array(known->second);
  return Array(copies.emplace_back(value.node(), detached(value.node())).second);
}

Storage elements_on_device(const Array& value) {
  if (!graph::is_pair(*value.node()) || value.device().is_cpu())
    return runtime::read_on_device(value.node());
  const Array floats = view_as(value.reshape({-1}), real_dtype(value.dtype()));
  return runtime::read_on_device(floats.to_device(value.device()).node());
}

nb::object moved_copy(Handle& source, nb::object copy) {
  const bool is_temporary = !source.is_view() && Py_REFCNT(source.object().ptr()) == 1;
  if (!is_temporary && !source.is_scalar() && source.read().node()->abstract)
    as_handle(copy)->freeze();
  return copy;
}

void raise_late_error(const Array& value) {
  const graph::NodePtr& node = value.node();
  if (node->trace != 0 || graph::Trace::current() != nullptr || !runtime::may_fail(node)) return;
  runtime::evaluate({&node, 1});
  runtime::raise_fault(node);
}

}  // namespace frit::python
