// Where a handle's elements would lie in NumPy's memory, and the views that no probe can find.
#include "base/fail.h"
#include "frit/manipulation.h"
#include "handle.h"
#include "ops/manipulation/strided_copy.h"
#include "root_memory.h"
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

nb::object Handle::traced_view(const Indices& indices, Array selected) {
  std::unique_ptr<View> view = start_view();
  const Type type = selected.type();
  view->recipe.extend(indices, type.shape);
  ensure(locate(*view), "a subscript has no layout");
  return make_view(std::move(view), std::move(selected), type);
}

nb::object Handle::picked_view(const Indices& positions, const Dims& axes, const Dims& steps) {
  std::unique_ptr<View> view = start_view();
  view->recipe.extend(type().shape, positions, axes, steps);
  ensure(locate(*view), "a window has no layout");
  const Type selected = view->recipe.type(root().type());
  return make_view(std::move(view), std::nullopt, selected);
}

nb::object Handle::flat() {
  const Array stand_in = probe();
  const Array selected = ravel(stand_in);
  std::unique_ptr<View> view = start_view();
  ensure(view->recipe.extend(stand_in.node(), selected.node()), "ravel is not a view");
  view->is_flat = true;
  if (is_scalar_) view->recipe.make_read_only();
  if (!locate(*view)) {
    view->layout = {.strides = ops::row_major_byte_strides(selected.type())};
    view->is_located = false;
  }
  return make_view(std::move(view), std::nullopt, selected.type());
}

bool Handle::is_flat() const { return view_ && view_->is_flat; }

Recipe Handle::recipe() const {
  Recipe result = view_ ? view_->recipe : Recipe();
  if (is_frozen_) result.make_read_only();
  return result;
}

nb::object Handle::view_like(const Recipe& recipe) {
  if (is_scalar_) return {};
  std::unique_ptr<View> view = start_view();
  view->recipe.extend(recipe);
  if (!locate(*view)) return {};
  const Type selected = recipe.type(type());
  if (!view->recipe.is_read_only() && may_repeat_elements(selected, view->layout.strides))
    view->recipe.make_read_only();
  return make_view(std::move(view), std::nullopt, selected);
}

bool Handle::is_same_view(Handle& other) {
  return view_ && other.view_ && &root() == &other.root() && view_->recipe == other.view_->recipe;
}

bool Handle::overlaps(Handle& other) {
  std::int64_t distance = 0;
  if (&root() != &other.root()) {
    if (!root().memory_ || !other.root().memory_) return false;
    const auto here = borrowed_host_address(root().value_);
    const auto there = borrowed_host_address(other.root().value_);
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
  return view_->recipe.follow(root().type(), layout, Recipe::TracedPositions::Read) ? layout.offset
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
