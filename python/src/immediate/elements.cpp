#include "immediate/elements.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "convert.h"
#include "graph/build.h"
#include "graph/complex.h"
#include "immediate/numbers.h"
#include "root_memory.h"
#include "runtime/devices/transfer.h"
#include "runtime/lazy/evaluate.h"
#include "runtime/lazy/immediate.h"
#include "stable_abi.h"
#include "view_state.h"

namespace frit::python {
namespace {

using runtime::kMostImmediateElements;

constexpr std::int64_t kPendingWrites = 8;
// Reading a little of a pending array takes about as long as computing this much of it.
constexpr std::int64_t kBytesPerPendingRead = 4096;
constexpr std::int64_t kThinShare = 4;
constexpr int kMostSteadySizes = 8;

bool is_computed(const graph::NodePtr& node) {
  return std::ranges::all_of(graph::held_by(node), [](const graph::NodePtr& part) {
    return part->is_stored() || part->is_immediate();
  });
}

bool is_exclusive(const graph::NodePtr& node) {
  return node.use_count() == 1 && node->is_stored() && node->storage.buffer.use_count() == 1 &&
         !node->storage.buffer->borrowed();
}

bool are_parts_exclusive(const graph::NodePtr& node) {
  return node.use_count() == 1 && std::ranges::all_of(graph::held_by(node), is_exclusive);
}

graph::NodePtr own_copy(const graph::NodePtr& part) {
  return runtime::place_like(
      graph::stored(part->type, runtime::duplicate(part->storage, part->type.bytes())), *part);
}

bool hold(DType dtype, bool is_weak, Bits real, Bits imag, Elements& elements) {
  elements.dtype = dtype;
  elements.is_weak = is_weak;
  elements.bits = {real, imag};
  elements.parts = {reinterpret_cast<std::byte*>(elements.bits.data()),
                    reinterpret_cast<std::byte*>(&elements.bits[1])};
  return true;
}

bool read_number(PyObject* object, Elements& elements) {
  if (PyFloat_CheckExact(object))
    return hold(DType::Float64, true, to_bits(float_value(object)), 0, elements);
  if (PyLong_CheckExact(object)) {
    int overflow = 0;
    const std::int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
    return overflow == 0 && hold(DType::Int64, true, to_bits(value), 0, elements);
  }
  if (PyBool_Check(object)) return hold(DType::Bool, true, object == Py_True ? 1 : 0, 0, elements);
  if (PyComplex_CheckExact(object)) {
    return hold(DType::Complex128, true, to_bits(PyComplex_RealAsDouble(object)),
                to_bits(PyComplex_ImagAsDouble(object)), elements);
  }
  return numpy_scalar_dtype(object) == DType::Float64 &&
         hold(DType::Float64, false, to_bits(float_value(object)), 0, elements);
}

bool is_unchanged_by_view(DType stored, DType seen) {
  return stored == seen || (item_size(stored) == item_size(seen) && stored != DType::Bool &&
                            seen != DType::Bool && !is_complex(stored) && !is_complex(seen));
}

}  // namespace

bool Access::locate(const Handle& array, Region& region) {
  const Shape& shape = array.type().shape;
  const Handle::View* view = array.view_.get();
  if (shape.size() > Region::kMostAxes || (view != nullptr && (!view->is_located || view->is_flat)))
    return false;
  const Dims* strides = view != nullptr ? &view->layout.strides : nullptr;
  if (strides == nullptr && !array.is_row_major()) strides = &array.memory_->strides;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    region.append(shape[axis], strides != nullptr ? (*strides)[axis] : 0);
  if (strides == nullptr) region.make_dense(item_size(array.type().dtype));
  region.offset = view != nullptr ? view->layout.offset : 0;
  return true;
}

bool Access::is_thin(Handle& array, const Region& part) {
  Handle& root = array.root();
  const std::int64_t whole = root.type().size();
  if (kThinShare * part.size <= whole) return true;
  root.part_sizes_ |= std::uint64_t{1} << (part.size % 64);
  return std::popcount(root.part_sizes_) > kMostSteadySizes;
}

std::byte* Access::plain_element(Handle& array, nb::handle key, bool writes) {
  if (array.view_ || array.memory_ || array.is_scalar_) return nullptr;
  const graph::NodePtr& node = array.value().node();
  const Shape& shape = array.type().shape;
  const bool is_tuple = PyTuple_CheckExact(key.ptr());
  if ((is_tuple ? Py_SIZE(key.ptr()) : 1) != std::ssize(shape) || !runtime::is_at_hand(*node))
    return nullptr;
  std::int64_t flat = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const immediate::Number index(is_tuple ? tuple_items(key)[axis] : key.ptr());
    if (index.kind != immediate::Number::Kind::Integer ||
        index.bits >= static_cast<Bits>(shape[axis]))
      return nullptr;
    flat = (flat * shape[axis]) + index.integer();
  }
  if (is_complex(node->dtype()) ||
      (writes && (!is_exclusive(node) || node->replica || array.next_ != &array)))
    return nullptr;
  if (writes) ++array.writes_;
  return node->storage.data() + (flat * item_size(node->dtype()));
}

// Values are stored in row-major order, whatever layout NumPy would have given them.
bool Access::to_stored_order(const Handle& array, Region& part) {
  const Handle& root = array.const_root();
  if (root.is_row_major()) return true;
  const Dims& strides = root.memory_->strides;
  const bool is_box = !array.view_ || array.view_->box_of.is(root.object());
  if ((!is_box && part.size > 1) || !is_dense(root.type(), strides, axis_order(strides)))
    return false;
  const auto stored = [&](std::int64_t offset) {
    std::int64_t flat = 0;
    for (std::size_t axis = 0; const std::int64_t length : root.type().shape) {
      flat = (flat * length) + (length == 1 ? 0 : offset / strides[axis] % length);
      ++axis;
    }
    return flat * item_size(root.type().dtype);
  };
  const std::int64_t first = stored(part.offset);
  for (int axis = 0; axis < part.rank; ++axis)
    part.strides[axis] =
        part.shape[axis] > 1 ? stored(part.offset + part.strides[axis]) - first : 0;
  part.offset = first;
  return true;
}

bool Access::find(Handle& array, const Region& part, Elements& elements) {
  Handle& root = array.root();
  const graph::NodePtr& whole = root.value().node();
  const std::span<const graph::NodePtr> nodes = graph::held_by(whole);
  for (const graph::NodePtr& node : nodes) {
    // Another library's true byte need not be 1.
    if (!runtime::is_at_hand(*node) ||
        (node->dtype() == DType::Bool && node->storage.buffer->borrowed()))
      return false;
  }
  elements.dtype = array.type().dtype;
  elements.is_placed = whole->is_placed;
  Region& region = elements.region;
  if (&part != &region) region = part;
  if (part.size == 0 || !is_unchanged_by_view(whole->dtype(), elements.dtype) ||
      !to_stored_order(array, region))
    return false;
  elements.is_thin = part.size > kMostImmediateElements && is_thin(array, part);
  if (nodes.size() == 1) {
    std::byte* first = whole->storage.data() + region.offset;
    elements.parts = {first, first + elements.width()};
    return true;
  }
  for (int axis = 0; axis < region.rank; ++axis) region.strides[axis] /= 2;
  elements.parts = {nodes[0]->storage.data() + (region.offset / 2),
                    nodes[1]->storage.data() + (region.offset / 2)};
  return true;
}

bool Access::read(nb::handle object, Elements& elements) {
  Handle* array = as_handle(object);
  if (array == nullptr) return read_number(object.ptr(), elements);
  if (const Bits* bits = array->number()) {
    elements.is_placed = array->is_placed_number_;
    return hold(array->type().dtype, false, bits[0], bits[1], elements);
  }
  Handle& root = array->root();
  if (root.is_weak()) return false;
  // Other threads must not run, since the caller may hold the elements of another operand.
  if (root.memory_ && root.memory_->is_lent()) return false;
  if (!locate(*array, elements.region)) return false;
  if (find(*array, elements.region, elements)) return true;
  return root.type().size() <= kMostImmediateElements && !is_computed(root.value().node()) &&
         runtime::run_immediately(root.value().node()) && find(*array, elements.region, elements);
}

bool Access::read(Handle& array, const Region& part, Elements& elements) {
  Handle& root = array.root();
  if (root.memory_) root.memory_->wait_for_loan();
  if (find(array, part, elements)) return true;
  const bool is_small = root.type().size() <= kMostImmediateElements;
  if (is_computed(root.value().node()) ||
      (!is_small &&
       ++root.small_reads_ <= kPendingWrites + (root.type().bytes() / kBytesPerPendingRead)))
    return false;
  root.small_reads_ = 0;
  runtime::evaluate(graph::Nodes{root.value().node()});
  return find(array, part, elements);
}

void Access::prepare_write(Handle& array, const Region& part, nb::handle value) {
  Handle& root = array.root();
  if (root.memory_) root.memory_->settle();
  if (root.small_writes_ < kPendingWrites) {
    ++root.small_writes_;
    return;
  }
  Handle* source = as_handle(value);
  const bool is_pending = source != nullptr && source->number() == nullptr &&
                          !is_computed(source->root().own_value().node());
  if (!is_pending && is_computed(root.value().node())) return;
  if (part.size > 1 && !root.value().device().is_cpu()) return;
  graph::Nodes nodes = {root.value().node()};
  if (is_pending && &source->root() != &root) nodes.push_back(source->read().node());
  runtime::evaluate(nodes);
}

bool Access::open(Handle& array, const Region& part, Elements& elements, graph::NodePtr& old) {
  Handle& root = array.root();
  if (root.memory_ && !root.memory_->is_settled())
    return root.writes_through() && !root.memory_->is_lent() && find(array, part, elements);
  root.forget_views();
  if (!are_parts_exclusive(root.value().node())) {
    const graph::NodePtr whole = root.value().node();
    const auto is_at_hand = [](const graph::NodePtr& x) { return runtime::is_at_hand(*x); };
    const bool is_small = root.type().size() <= kMostImmediateElements;
    if (!is_small || !runtime::run_immediately(whole) ||
        !std::ranges::all_of(graph::held_by(whole), is_at_hand))
      return false;
    // The old elements are another operand's, or pending work has yet to read them.
    old = whole;
    root.value_ =
        Array(graph::is_pair(*whole) ? graph::map_parts(whole, own_copy) : own_copy(whole));
  }
  for (const graph::NodePtr& node : graph::held_by(root.value().node())) node->replica.reset();
  return find(array, part, elements);
}

bool Access::write_on_device(Handle& array, const Region& element, nb::handle value) {
  Handle& root = array.root();
  const DType dtype = root.type().dtype;
  if (root.value().device().is_cpu() || is_complex(dtype) || dtype != array.type().dtype)
    return false;
  const Array scalar = to_array(value, dtype);
  const graph::Node& source = *scalar.node();
  const bool is_mixed = source.is_placed && source.device != root.value().device();
  if (scalar.ndim() != 0 || is_mixed || !is_computed(scalar.node())) return false;
  const Storage bits = runtime::read(scalar.node());
  if (root.memory_ && !root.memory_->is_settled()) return false;
  root.forget_views();
  Region place = element;
  const graph::NodePtr& node = root.value().node();
  if (!is_exclusive(node) || node->storage.fault || !to_stored_order(array, place)) return false;
  runtime::overwrite(*node, place.offset, std::span(bits.data(), item_size(dtype)));
  ++root.writes_;
  return true;
}

nb::object Access::view(Handle& array, const Region& part) {
  nb::handle box_of = array.object();
  if (array.view_ && array.view_->box_of.is_valid()) {
    box_of = array.view_->box_of;
  } else if (!array.is_row_major()) {
    const Dims strides = array.strides();
    if (!is_dense(array.type(), strides, axis_order(strides))) return {};
  }
  auto view = std::make_unique<Handle::View>(nb::borrow(array.root().object()));
  view->box_of = nb::borrow(box_of);
  view->layout.offset = part.offset;
  view->layout.strides.append(part.strides.begin(), part.strides.begin() + part.rank);
  // A new axis lies just outside the next one.
  for (std::int64_t axis = part.rank, span = item_size(array.type().dtype); axis-- > 0;) {
    std::int64_t& stride = view->layout.strides[axis];
    if (stride == 0) stride = span;
    span = std::abs(stride) * part.shape[axis];
  }
  return array.make_view(std::move(view), std::nullopt, {array.type().dtype, part.lengths()});
}

}  // namespace frit::python
