#include "subscript.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "binding.h"
#include "convert.h"
#include "foreign.h"
#include "frit/creation.h"
#include "graph/build.h"
#include "immediate/operations.h"
#include "ops/core/at_once.h"
#include "ops/indexing/selection.h"
#include "recipe.h"
#include "root_memory.h"
#include "row_swap.h"
#include "stable_abi.h"
#include "trace_scope.h"

namespace frit::python {
namespace {

// Python clamps the bounds of a slice, however large they are.
std::optional<std::int64_t> to_bound(PyObject* bound) {
  if (bound == Py_None) return std::nullopt;
  const Py_ssize_t value = PyNumber_AsSsize_t(bound, nullptr);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return std::max(value, -PY_SSIZE_T_MAX);
}

std::int64_t to_position(nb::handle object) {
  const Py_ssize_t value = PyNumber_AsSsize_t(object.ptr(), PyExc_IndexError);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

bool is_integer_scalar(const Handle* handle) {
  return handle != nullptr && handle->is_scalar() && is_integer(handle->type().dtype);
}

Index from_handle(Handle& handle) {
  Array array = handle.read();
  if (is_integer_scalar(&handle) && array.node()->trace == 0) return to_position(to_number(array));
  return array;
}

Index to_index(nb::handle item) {
  PyObject* object = item.ptr();
  if (PyLong_CheckExact(object)) return to_position(item);
  if (PySlice_Check(object)) {
    return Slice{to_bound(layouts.slice_start(item)), to_bound(layouts.slice_stop(item)),
                 to_bound(layouts.slice_step(item)).value_or(1)};
  }
  if (object == Py_None) return kNewAxis;
  if (object == Py_Ellipsis) return kEllipsis;
  if (Handle* handle = as_handle(item)) return from_handle(*handle);
  const bool is_sequence = PySequence_Check(object) != 0 && !PyUnicode_Check(object);
  if (!is_sequence && !PyBool_Check(object) && PyIndex_Check(object) != 0) return to_position(item);
  if (!is_sequence && !PyBool_Check(object) && !is_numpy_value(item)) {
    fail(ErrorKind::Index, "index: a ", class_name(item),
         " is not an index. Use integers, slices, ..., None, or integer or bool arrays");
  }
  const Array array = to_array(item, std::nullopt);
  // An empty list has no dtype of its own.
  if (array.size() == 0 && !is_numpy_value(item)) return array.astype(DType::Int64);
  // Weak positions are constants, which are checked at the call.
  return array.with_weak(is_integer(array.dtype()));
}

bool is_basic(const Indices& indices) {
  return std::ranges::none_of(
      indices, [](const Index& each) { return std::holds_alternative<Array>(each); });
}

// An integer scalar selects a view, as NumPy's does, even while it is traced.
bool selects_view(nb::handle key, const Indices& indices) {
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const nb::handle item = PyTuple_Check(key.ptr()) ? tuple_items(key)[i] : key.ptr();
    if (std::holds_alternative<Array>(indices[i]) && !is_integer_scalar(as_handle(item)))
      return false;
  }
  return true;
}

// The result is read-only if it is one element, since `x[0][...] = 1` would not reach x.
nb::object picked_from(const Handle& self, Array picked) {
  nb::object result = wrap(std::move(picked));
  if (as_handle(result)->is_scalar() && self.type().rank() > 0) as_handle(result)->freeze();
  return result;
}

// In a loop, `a[i][j]` must cost what `a[i, j]` does, and not a copy of the row.
std::optional<graph::Nodes> position_in_root(Handle& self, const Indices& indices) {
  const Shape& shape = self.type().shape;
  if (!self.is_view() || TraceScope::innermost_id() == 0 || indices.size() != shape.size() ||
      self.is_flat())
    return std::nullopt;
  const auto is_position = [](const Index& each) {
    const auto* array = std::get_if<Array>(&each);
    return array != nullptr ? array->ndim() == 0 && is_integer(array->dtype())
                            : std::holds_alternative<std::int64_t>(each);
  };
  const Recipe recipe = self.recipe();
  if (shape.empty() || !self.root().is_writable() || self.root().type().rank() == 0 ||
      !std::ranges::all_of(indices, is_position) ||
      (is_basic(indices) && !recipe.has_traced_positions()))
    return std::nullopt;
  graph::Nodes position;
  for (const Index& each : indices) {
    const auto axis = static_cast<int>(position.size());
    const auto* array = std::get_if<Array>(&each);
    position.push_back(ops::checked_positions(
                           "index", array != nullptr ? *array : Array(std::get<std::int64_t>(each)),
                           axis, shape[axis], ops::Reporting::OnRead)
                           .node());
  }
  return recipe.position_in(self.root().type().shape, std::move(position));
}

// `key` is looked at only if the indices hold an array.
nb::object select(Handle& self, nb::handle key, const Indices& indices) {
  if (const auto position = position_in_root(self, indices))
    return picked_from(self, Array(graph::gather(self.root().read().node(), *position)));
  const auto is_position = [](const Index& x) { return std::holds_alternative<std::int64_t>(x); };
  if (std::ssize(indices) == self.type().rank() && std::ranges::all_of(indices, is_position))
    return picked_from(self, index(self.read(), indices));
  if (is_basic(indices)) return self.view([&](const Array& x) { return index(x, indices); });
  Array picked = index(self.read(), indices);
  const bool is_element = picked.ndim() == 0 && std::ssize(indices) == self.type().rank();
  if (selects_view(key, indices) && !is_element && self.type().size() > 0 && !self.is_flat())
    return self.traced_view(indices, std::move(picked));
  return picked_from(self, std::move(picked));
}

// `x[i] += y` updates a view and then assigns it to the place that it already has.
bool is_already_there(Handle& self, nb::handle key, const Indices& indices, nb::handle value) {
  Handle* source = as_handle(value);
  if (source == nullptr || !source->is_view() || &source->root() != &self.root()) return false;
  return selects_view(key, indices) && as_handle(select(self, key, indices))->is_same_view(*source);
}

Array values_for(Handle& self, nb::handle key, nb::handle value) {
  Handle* source = as_handle(value);
  const bool moves_row = source != nullptr && source->is_view() && PyLong_CheckExact(key.ptr()) &&
                         &source->root() == &self.root() && self.type().rank() > 1;
  if (!moves_row) return to_array(value, self.type().dtype);
  return asarray(row_to_write(self, to_position(key), *source), self.type().dtype);
}

// Shared memory may be a large file, or have other writers, so only what is selected is written.
bool write_in_part(Handle& self, const Indices& indices, const Array& values) {
  if (!is_basic(indices)) return self.memory().write_selected(self, indices, values);
  const nb::object selected = self.view([&](const Array& x) { return index(x, indices); });
  Handle& part = *as_handle(selected);
  if (!part.is_view()) return false;
  part.write(update(zeros(part.type().shape, part.type().dtype), {}, values));
  return true;
}

bool is_abstract(nb::handle object) {
  Handle* handle = as_handle(object);
  return handle != nullptr && handle->read().node()->abstract;
}

// A slice with a traced bound, a traced mask, or an array that one of those has given.
bool may_have_run_time_length(nb::handle key) {
  if (PyTuple_Check(key.ptr()))
    return std::ranges::any_of(nb::borrow<nb::tuple>(key), may_have_run_time_length);
  if (PySlice_Check(key.ptr()))
    return is_abstract(layouts.slice_start(key)) || is_abstract(layouts.slice_stop(key));
  const Handle* handle = as_handle(key);
  if (handle == nullptr) return may_mean_more(key);
  return handle->type().dtype == DType::Bool && is_abstract(key);
}

}  // namespace

Indices to_indices(nb::handle key) {
  Indices indices;
  if (!PyTuple_Check(key.ptr())) {
    indices.push_back(to_index(key));
    return indices;
  }
  indices.reserve(Py_SIZE(key.ptr()));
  for (const nb::handle item : nb::borrow<nb::tuple>(key)) indices.push_back(to_index(item));
  return indices;
}

nb::object get_item(Handle& self, nb::handle key) {
  if (nb::object part = immediate::get_item(self, key); part.is_valid()) return part;
  if (PyLong_CheckExact(key.ptr())) note_row_taken();
  if (TraceScope::innermost_id() != 0 && may_have_run_time_length(key)) {
    nb::object part = python_helper("_lengths", "select")(self.object(), key);
    if (!part.is(Py_NotImplemented)) return part;
  }
  if (Handle* positions = as_handle(key); positions != nullptr && !positions->is_scalar()) {
    if (auto selected = ops::select_at_once(self.read(), positions->read())) {
      return picked_from(self, *std::move(selected));
    }
  }
  return select(self, key, to_indices(key));
}

void set_item(Handle& self, nb::handle key, nb::handle value) {
  if (immediate::set_item(self, key, value)) return;
  if (self.is_scalar()) {
    self.write_scalar(update(self.read(), to_indices(key), to_array(value, self.type().dtype)));
    return;
  }
  self.require_writable();
  if (TraceScope::innermost_id() != 0 && (may_have_run_time_length(key) || may_mean_more(value)) &&
      python_helper("_lengths", "assign")(self.object(), key, value).is(Py_True))
    return;
  const Indices indices = to_indices(key);
  if (!is_basic(indices)) require_same_labels("assignment", std::array{key.ptr(), value.ptr()});
  if (is_already_there(self, key, indices, value)) return;
  const Array values = values_for(self, key, value);
  if (const auto place = values.ndim() == 0 ? position_in_root(self, indices) : std::nullopt) {
    self.root().update([&](const Array& x) {
      return Array(graph::scatter(graph::Combine::Replace, x.node(), values.node(), *place));
    });
    return;
  }
  // Computing the values by themselves leaves the update free to reuse the array's memory.
  raise_late_error(values);
  if (self.writes_through() && write_in_part(self, indices, values)) return;
  self.update([&](const Array& x) { return update(x, indices, values); });
}

}  // namespace frit::python
