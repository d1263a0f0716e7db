// Where a handle's elements would lie in NumPy's memory, and the views that no probe can find.
#include <algorithm>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/manipulation.h"
#include "graph/build.h"
#include "graph/complex.h"
#include "handle.h"
#include "ops/manipulation/strided_copy.h"
#include "root_memory.h"
#include "runtime/devices/transfer.h"
#include "trace_scope.h"
#include "view_state.h"

namespace frit::python {
namespace {

// Two roots can lie in the same memory only if both have borrowed it.
std::optional<std::int64_t> borrowed_host_address(const Array& value) {
  const graph::Node& node = *value.node();
  if (!node.is_stored() || !node.storage.buffer->borrowed() || !node.storage.is_on_host())
    return std::nullopt;
  return reinterpret_cast<std::intptr_t>(node.storage.data());
}

}  // namespace

const Recipe& Handle::view_recipe() const {
  if (view_->recipe) return *view_->recipe;
  Handle& whole = *as_handle(view_->box_of);
  Recipe recipe = whole.view_ ? whole.view_recipe() : Recipe();
  recipe.extend_to_box(whole.type().shape, {.offset = whole.offset(), .strides = whole.strides()},
                       type_.shape, view_->layout);
  return view_->recipe.emplace(std::move(recipe));
}

void Handle::set_shape(const Shape& shape) {
  const Array stand_in = probe();
  const Array reshaped = reshape(stand_in, shape);
  if (reshaped.shape() == type_.shape) return;
  std::unique_ptr<View> view = start_view();
  const bool is_outside = scope_ < TraceScope::innermost_id() || has_fixed_shape_;
  if (is_scalar_ || is_flat() || is_outside ||
      !view->recipe->extend(stand_in.node(), reshaped.node()) || !locate(*view)) {
    throw nb::attribute_error("the shape of this array cannot be set in place. Use reshape");
  }
  Recipe back;
  const Array new_probe(Recipe::probe(reshaped.type()));
  ensure(back.extend(new_probe.node(), reshape(new_probe, type_.shape).node()), "not a view");
  // Its views are newer than it is.
  for (const Handle* each = newer_; each != nullptr; each = each->newer_) {
    if (each->root_ == root_) each->view_recipe();
  }
  for (const Handle* each = newer_; each != nullptr; each = each->newer_) {
    if (each->root_ != root_) continue;
    each->view_->box_of.reset();
    if (view_) continue;
    Recipe longer = back;
    longer.extend(each->view_recipe());
    each->view_->recipe = std::move(longer);
  }
  root().forget_views();
  type_.shape = reshaped.shape();
  if (view_) {
    view_ = std::move(view);
    return;
  }
  const auto rearranged = [&](const graph::NodePtr& x) {
    if (!x->is_stored()) return graph::reshape(x, type_.shape);
    return runtime::place_like(graph::stored({x->dtype(), type_.shape}, x->storage), *x);
  };
  value_ = Array(rearranged(own_value().node()));
  if (memory_) memory_->strides.clear();
  set_strides(view->layout.strides);
}

nb::object Handle::traced_view(const Indices& indices, Array selected) {
  std::unique_ptr<View> view = start_view();
  const Type type = selected.type();
  view->recipe->extend(indices, type.shape);
  ensure(locate(*view), "a subscript has no layout");
  return make_view(std::move(view), std::move(selected), type);
}

nb::object Handle::picked_view(const Indices& positions, const Dims& axes, const Dims& steps) {
  std::unique_ptr<View> view = start_view();
  view->recipe->extend(type().shape, positions, axes, steps);
  ensure(locate(*view), "a window has no layout");
  const Type selected = view->recipe->type(root().type());
  return make_view(std::move(view), std::nullopt, selected);
}

nb::object Handle::flat() {
  const Array stand_in = probe();
  const Array selected = ravel(stand_in);
  std::unique_ptr<View> view = start_view();
  ensure(view->recipe->extend(stand_in.node(), selected.node()), "ravel is not a view");
  view->is_flat = true;
  if (is_scalar_) view->recipe->make_read_only();
  if (!locate(*view)) {
    view->layout = {.strides = ops::row_major_byte_strides(selected.type())};
    view->is_located = false;
  }
  return make_view(std::move(view), std::nullopt, selected.type());
}

bool Handle::is_flat() const { return view_ && view_->is_flat; }

Recipe Handle::recipe() const {
  Recipe result = view_ ? view_recipe() : Recipe();
  if (is_frozen_) result.make_read_only();
  return result;
}

nb::object Handle::view_like(const Recipe& recipe) {
  if (is_scalar_) return {};
  std::unique_ptr<View> view = start_view();
  view->recipe->extend(recipe);
  if (!locate(*view)) return {};
  const Type selected = recipe.type(type());
  if (!view->recipe->is_read_only() && may_repeat_elements(selected, view->layout.strides))
    view->recipe->make_read_only();
  return make_view(std::move(view), std::nullopt, selected);
}

bool Handle::is_same_view(Handle& other) {
  return view_ && other.view_ && &root() == &other.root() && view_recipe() == other.view_recipe();
}

bool Handle::overlaps(Handle& other) {
  std::int64_t distance = 0;
  if (&root() != &other.root()) {
    if (!root().memory_ || !other.root().memory_) return false;
    const auto here = borrowed_host_address(root().value());
    const auto there = borrowed_host_address(other.root().value());
    if (!here || !there) return false;
    distance = *there - *here;
  }
  const auto region = [](Handle& handle) -> std::pair<Type, Layout> {
    if (handle.view_ && handle.view_->is_located) return {handle.type(), handle.view_->layout};
    return {handle.root().type(), {.strides = handle.root().strides()}};
  };
  const auto [first, of_first] = region(*this);
  auto [second, of_second] = region(other);
  of_second.offset += distance;
  return may_overlap(first, of_first, second, of_second);
}

Dims Handle::strides() const {
  if (view_) return view_->layout.strides;
  if (memory_ && !memory_->strides.empty()) return memory_->strides;
  return ops::row_major_byte_strides(type());
}

std::int64_t Handle::offset() {
  if (!view_) return 0;
  if (view_->is_located) return view_->layout.offset;
  Layout layout{.strides = root().strides()};
  return view_recipe().follow(root().type(), layout, Recipe::TracedPositions::Read) ? layout.offset
                                                                                    : 0;
}

bool Handle::is_row_major() const {
  if (!view_) return !memory_ || memory_->strides.empty();
  return python::is_row_major(type(), view_->layout.strides);
}

void Handle::set_strides(Dims strides) {
  ensure(!view_ && std::ssize(strides) == type().rank(), "strides were set wrongly");
  if (!python::is_row_major(type(), strides)) memory().strides = std::move(strides);
}

}  // namespace frit::python
