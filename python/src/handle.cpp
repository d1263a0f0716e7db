#include "handle.h"

#include <cstring>

#include "base/fail.h"
#include "base/small_part.h"
#include "error_state.h"
#include "graph/build.h"
#include "graph/complex.h"
#include "graph/placement.h"
#include "graph/trace.h"
#include "immediate/operations.h"
#include "ops/manipulation/strided_copy.h"
#include "root_memory.h"
#include "runtime/devices/transfer.h"
#include "runtime/lazy/immediate.h"
#include "runtime/lazy/own_memory.h"
#include "trace_scope.h"
#include "view_state.h"

namespace frit::python {
namespace {

// A value that a view keeps can stop a jitted call from reusing the parent's buffer. Up to this
// size that costs nothing, so a new view keeps its first value and saves making it again.
constexpr std::int64_t kKeptFromTheStartBytes = 16 << 10;

Handle* newest_handle = nullptr;

bool holds_borrowed_memory(const graph::Node& node) {
  if (graph::is_pair(node))
    return holds_borrowed_memory(*node.operands[0]) || holds_borrowed_memory(*node.operands[1]);
  return node.is_stored() && node.storage.buffer->borrowed();
}

[[gnu::always_inline]] inline bool may_share_memory(const graph::Node& node) {
  if (node.is_stored()) {
    const Buffer& buffer = *node.storage.buffer;
    return buffer.borrowed() || is_small_part(node.type.bytes(), buffer);
  }
  return node.primitive() == graph::Primitive::Reshape ||
         node.primitive() == graph::Primitive::Slice || is_complex(node.dtype());
}

// An operation that changes nothing may return its operand's memory. Its owner could overwrite it,
// or it could be part of a far larger buffer.
[[gnu::always_inline]] inline void detach(Array& value) {
  const graph::Node& node = *value.node();
  if (!may_share_memory(node)) return;
  graph::NodePtr copy =
      holds_borrowed_memory(node) ? detached(value.node()) : runtime::copy_if_part(value.node());
  if (copy) value = Array(std::move(copy), value.weak());
}

// A filled array stays a number until something reads it.
void finish_if_quick(const Array& value) {
  const graph::NodePtr& node = value.node();
  if (node->type.size() > runtime::kMostImmediateElements || TraceScope::innermost_id() != 0)
    return;
  if (graph::held_by(node)[0]->primitive() != graph::Primitive::Broadcast)
    runtime::run_immediately(node);
}

// What is computed on the host can be passed to kernels as a number.
std::optional<std::array<Bits, 2>> known_parts(const graph::NodePtr& scalar) {
  std::array<Bits, 2> parts = {};
  if ((scalar->is_placed && !scalar->device.is_cpu()) ||
      (scalar->is_stored() && is_complex(scalar->dtype())))
    return std::nullopt;
  for (std::size_t i = 0; const graph::NodePtr& part : graph::held_by(scalar)) {
    if (part->is_immediate()) {
      parts[i++] = part->operation.bits();
    } else if (part->is_stored() && part->storage.is_on_host() && !part->storage.fault) {
      std::memcpy(&parts[i++], part->storage.data(), item_size(part->dtype()));
    } else {
      return std::nullopt;
    }
  }
  return parts;
}

graph::NodePtr literal_of(DType dtype, const std::array<Bits, 2>& parts, bool is_placed) {
  const auto part = [&](Bits bits) {
    graph::NodePtr node = graph::literal(real_dtype(dtype), bits);
    node->is_placed = is_placed;
    if (is_placed) node->device = Device();
    return node;
  };
  return is_complex(dtype) ? graph::pair(part(parts[0]), part(parts[1])) : part(parts[0]);
}

// A write that replaces every element does not depend on the old ones, and must not move the array.
Array on_device_of(const graph::NodePtr& old, Array value) {
  const graph::Node& node = *value.node();
  if (!old->is_placed) return value;
  if (!node.is_placed) return Array(runtime::place_like(std::move(value).node(), *old));
  if (node.device != old->device) graph::fail_mixed("assignment", old->device, node.device);
  return value;
}

nb::object make_handle(Array&& value, bool is_scalar) {
  nb::object object =
      nb::inst_alloc(reinterpret_cast<PyObject*>(is_scalar ? scalar_type : handle_type));
  if (is_scalar) {
    new (nb::inst_ptr<ScalarHandle>(object)) ScalarHandle(object, std::move(value));
  } else {
    new (nb::inst_ptr<Handle>(object)) Handle(object, std::move(value), false);
  }
  nb::inst_mark_ready(object);
  return object;
}

}  // namespace

graph::NodePtr detached(graph::NodePtr node) {
  if (!holds_borrowed_memory(*node)) return node;
  if (graph::is_pair(*node)) return graph::map_parts(node, detached);
  graph::NodePtr copy =
      graph::stored(node->type, runtime::duplicate(node->storage, node->type.bytes()));
  copy->device = node->device;
  copy->is_placed = node->is_placed;
  return copy;
}

Handle::Handle(nb::handle object, Type type, bool is_scalar)
    : object_(object),
      type_(std::move(type)),
      older_(std::exchange(newest_handle, this)),
      scope_(TraceScope::innermost_id()),
      is_scalar_(is_scalar) {
  if (older_ != nullptr) older_->newer_ = this;
}

Handle::Handle(nb::handle object, Array value, bool is_scalar)
    : Handle(object, value.node()->type, is_scalar) {
  value_ = std::move(value);
}

Handle::Handle(nb::handle object, DType dtype, const std::array<Bits, 2>& number, bool is_placed)
    : Handle(object, Type{.dtype = dtype}, true) {
  number_ = number;
  has_number_ = true;
  is_placed_number_ = is_placed;
}

Handle::~Handle() {
  unlink();
  if (older_ != nullptr) older_->newer_ = newer_;
  (newer_ != nullptr ? newer_->older_ : newest_handle) = older_;
}

std::vector<Array> Handle::live_values() {
  std::vector<Array> values;
  for (const Handle* handle = newest_handle; handle != nullptr; handle = handle->older_) {
    const bool is_lent = handle->memory_ && handle->memory_->is_lent();
    if (!handle->is_view() && !is_lent && handle->value_) values.push_back(*handle->value_);
  }
  return values;
}

Array& Handle::value() {
  if (!value_) value_.emplace(literal_of(type_.dtype, number_, is_placed_number_));
  return *value_;
}

RootMemory& Handle::memory() {
  Handle& whole = root();
  whole.value();
  whole.has_number_ = false;
  if (!whole.memory_) whole.memory_ = std::make_unique<RootMemory>(whole);
  return *whole.memory_;
}

Array& Handle::own_value() {
  if (memory_) memory_->settle();
  return value();
}

Device Handle::device() {
  return TraceScope::innermost_id() == 0 ? root().value().device() : root().read_root().device();
}

bool Handle::is_in_reach() const { return const_root().scope_ <= TraceScope::innermost_id(); }

Array Handle::read() {
  if (TraceScope::innermost_id() != 0) TraceScope::note_read(*this, root().scope_);
  return view_ ? read_view() : read_root();
}

Array Handle::read_root() {
  if ((!memory_ || memory_->is_settled()) && scope_ >= TraceScope::innermost_id()) return value();
  Array read =
      scope_ >= TraceScope::innermost_id() ? own_value() : TraceScope::capture(*this, scope_);
  if (memory_ && holds_borrowed_memory(*read.node())) return DetachedReads::of(std::move(read));
  return read;
}

Array Handle::read_view() {
  const bool is_tracing = TraceScope::innermost_id() != 0;
  if (!is_tracing && next_ != this) return *value_;
  // A loop that uses `x[i]` from outside must capture that row, or its gradient is the size of x.
  const bool is_traced = view_recipe().has_traced_positions();
  if (is_traced && next_ != this) return *value_;
  Handle& parent = root();
  const Array whole = parent.read_root();
  graph::NodePtr copy = is_tracing ? nullptr : immediate::copy_of(*this);
  Array value(copy ? std::move(copy) : view_recipe().read(whole.node()));
  // Making the value may have let another thread run.
  const bool is_current = whole.node() == parent.value().node();
  const bool keeps = is_traced ? scope_ == TraceScope::innermost_id()
                               : !is_tracing && is_current && !is_borrowed();
  if (keeps && next_ == this) {
    value_ = value;
    link_to(parent);
  }
  return value;
}

void Handle::link_to(Handle& parent) {
  previous_ = &parent;
  next_ = std::exchange(parent.next_, this);
  next_->previous_ = this;
}

void Handle::unlink() {
  previous_->next_ = next_;
  next_->previous_ = previous_;
  next_ = previous_ = this;
}

void Handle::forget_views() {
  while (next_ != this) {
    Handle& view = *next_;
    view.value_.reset();
    view.unlink();
  }
}

void Handle::require_writable() {
  if (is_scalar_) {
    fail(ErrorKind::Type, "assignment: a ", type().dtype,
         " scalar is a value and cannot be updated. Make an array of it with frit.array");
  }
  if (is_frozen_) {
    fail(ErrorKind::Value, "assignment destination is read-only. Update a copy instead");
  }
  if (TraceScope::innermost_id() != 0) TraceScope::require_writable(*this);
}

// Making an Array may compute it, and so let another thread write to another part of the root.
bool Handle::try_write(Array value, std::uint64_t writes_seen) {
  ensure(value.node()->type == type(), "an array was given a value of another type");
  if (type().size() == 0) return true;
  Handle& target = root();
  detach(value);
  apply_error_state(value);
  if (value.weak()) value = value.with_weak(false);
  raise_late_error(value);
  if (target.scope_ < TraceScope::innermost_id()) {
    const graph::NodePtr whole = target.read_root().node();
    if (view_) value = Array(view_recipe().write(whole, std::move(value).node()));
    TraceScope::update(target, on_device_of(whole, std::move(value)));
    target.forget_views();
    return true;
  }
  if (writes_through()) {
    if (target.writes_ != writes_seen) return false;
    write_shared(value);
    return true;
  }
  const graph::Node& change = *graph::held_by(value.node())[0];
  const bool is_partial =
      !change.is_stored() && change.primitive() == graph::Primitive::UpdateSlice;
  const bool is_large = !is_partial && type().size() > runtime::kMostImmediateElements;
  if (view_) {
    const graph::NodePtr whole = target.own_value().node();
    value = Array(view_recipe().write(whole, std::move(value).node()));
  }
  if (!value.node()->is_placed || value.node()->device != target.value().node()->device)
    value = on_device_of(target.value().node(), std::move(value));
  finish_if_quick(value);
  if (target.memory_) target.memory_->wait_for_loan();
  if (target.writes_ != writes_seen || writes_through()) return false;
  ++target.writes_;
  target.forget_views();
  if (is_large) target.small_reads_ = target.small_writes_ = 0;
  std::swap(target.value(), value);
  if (target.memory_) target.memory_->stop_sharing();
  return true;
}

void Handle::write_shared(const Array& value) {
  if (graph::Trace::current() != nullptr || value.node()->trace != 0) {
    fail(ErrorKind::Tracer, "assignment: a traced function cannot write to memory that it shares ",
         "with another library. Pass the array in as an argument, or update a copy");
  }
  Handle& target = root();
  const graph::NodePtr whole = target.value().node();
  if (view_ && view_->is_located && whole->storage.is_on_host() && target.is_row_major() &&
      whole->dtype() != DType::Bool) {
    memory().write_through(on_device_of(whole, value), view_->layout);
  } else {
    const Array updated = view_ ? Array(view_recipe().write(whole, value.node())) : value;
    memory().write_through(on_device_of(whole, updated),
                           {.strides = ops::row_major_byte_strides(whole->type)});
  }
  ++target.writes_;
}

void Handle::write(const Array& value) {
  require_writable();
  while (!try_write(value, root().writes_)) {
  }
}

void Handle::write_scalar(const Array& value) {
  if (is_frozen_ || is_weak()) require_writable();
  if (scope_ < TraceScope::innermost_id()) TraceScope::refuse_write(type());
  this->value();
  has_number_ = is_scalar_ = false;
  Py_INCREF(reinterpret_cast<PyObject*>(handle_type));
  Py_SET_TYPE(object_.ptr(), handle_type);
  Py_DECREF(reinterpret_cast<PyObject*>(scalar_type));
  write(value);
}

void Handle::update(FunctionRef<Array(const Array&)> change) {
  require_writable();
  for (bool is_done = false; !is_done;) {
    const std::uint64_t writes_seen = root().writes_;
    is_done = try_write(change(read()), writes_seen);
  }
}

bool Handle::is_borrowed() { return holds_borrowed_memory(*root().value().node()); }

bool Handle::writes_through() const {
  const Handle& whole = const_root();
  return whole.memory_ && whole.memory_->sharing() == Sharing::Both;
}

nb::object Handle::make_view(std::unique_ptr<View> view, std::optional<Array> value, Type type) {
  nb::object object = nb::inst_alloc(reinterpret_cast<PyObject*>(handle_type));
  Handle& result = *new (nb::inst_ptr<Handle>(object)) Handle(object, std::move(type), false);
  nb::inst_mark_ready(object);
  result.is_frozen_ = is_frozen_ || (view->recipe && view->recipe->is_read_only());
  result.root_ = root_;
  result.view_ = std::move(view);
  result.value_ = std::move(value);
  if (result.value_) result.link_to(root());
  return object;
}

Array Handle::probe() const { return Array(Recipe::probe(type())); }

std::unique_ptr<Handle::View> Handle::start_view() {
  auto view = std::make_unique<View>(nb::borrow(root().object_));
  view->recipe = view_ ? view_recipe() : Recipe();
  return view;
}

// Finds the layout, and returns false if there is none.
bool Handle::locate(View& view) {
  const Handle& whole = root();
  view.layout.strides = whole.strides();
  view.is_located = !view.recipe->has_traced_positions();
  return view.recipe->follow(whole.type(), view.layout);
}

nb::object Handle::view_of_probe(const Array& probe, const Array& selected) {
  if (is_scalar_ || is_flat()) return {};
  std::unique_ptr<View> view = start_view();
  if (!view->recipe->extend(probe.node(), selected.node()) || !locate(*view)) return {};
  std::optional<Array> value;
  if (!view->is_located) value.emplace(view->recipe->read(root().read_root().node()));
  if (!view_ && probe.node() == this->value().node()) value = selected;
  return make_view(std::move(view), std::move(value), selected.type());
}

nb::object Handle::view(FunctionRef<Array(const Array&)> select) {
  if (!view_ && type().bytes() <= kKeptFromTheStartBytes && !is_complex(type().dtype) &&
      TraceScope::innermost_id() == 0 && !own_value().weak() && !is_borrowed()) {
    const Array whole = value();
    if (nb::object kept = view_of_probe(whole, select(whole)); kept.is_valid()) return kept;
  }
  const Array stand_in = probe();
  nb::object result = view_of_probe(stand_in, select(stand_in));
  return result.is_valid() ? result : wrap(select(read()));
}

nb::list Handle::views(FunctionRef<std::vector<Array>(const Array&)> select) {
  const Array stand_in = probe();
  std::vector<Array> copies;
  nb::list results;
  for (const Array& selected : select(stand_in)) {
    const nb::object result = view_of_probe(stand_in, selected);
    if (!result.is_valid() && copies.empty()) copies = select(read());
    results.append(result.is_valid() ? result : wrap(copies[results.size()]));
  }
  return results;
}

nb::object wrap(Array value) {
  apply_error_state(value);
  detach(value);
  finish_if_quick(value);
  if (value.node()->type.rank() > 0) return make_handle(std::move(value), false);
  const bool is_plain = TraceScope::innermost_id() == 0 && graph::Trace::current() == nullptr;
  if (const auto parts = is_plain ? known_parts(value.node()) : std::nullopt) {
    const bool is_placed = value.node()->is_placed;
    if (!value.weak()) return wrap_number(value.dtype(), *parts, is_placed);
    value = Array(literal_of(value.dtype(), *parts, is_placed), true);
  }
  return make_handle(std::move(value), true);
}

nb::object wrap_computed(graph::NodePtr node) { return make_handle(Array(std::move(node)), false); }

nb::object wrap_number(DType dtype, const std::array<Bits, 2>& parts, bool is_placed) {
  nb::object object = nb::inst_alloc(reinterpret_cast<PyObject*>(scalar_type));
  new (nb::inst_ptr<ScalarHandle>(object)) ScalarHandle(object, dtype, parts, is_placed);
  nb::inst_mark_ready(object);
  return object;
}

nb::object wrap_mutable(Array value) {
  apply_error_state(value);
  detach(value);
  finish_if_quick(value);
  return make_handle(std::move(value), false);
}

nb::object wrap_shared(Array value) {
  nb::object object = make_handle(std::move(value), false);
  Handle& root = *nb::inst_ptr<Handle>(object);
  if (root.is_borrowed()) root.memory().share_borrowed();
  return object;
}

}  // namespace frit::python
