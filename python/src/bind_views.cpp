#include "bind_views.h"

#include "base/fail.h"
#include "binding.h"
#include "frit/creation.h"
#include "frit/manipulation.h"
#include "frit/placing.h"
#include "ops/core/operands.h"
#include "recipe.h"

namespace frit::python {
namespace {

nb::object as_array_object(nb::handle source) {
  return as_handle(source) != nullptr ? nb::borrow(source)
                                      : wrap_mutable(asarray(to_array(source)));
}

// Where there can be no view, a write to the copy would be lost, so it is refused.
ArrayObject view_by(nb::handle source, FunctionRef<Recipe(const Type&)> recipe_for) {
  const nb::object array = as_array_object(source);
  Handle& parent = *as_handle(array);
  const Recipe recipe = recipe_for(parent.type());
  if (nb::object view = parent.view_like(recipe); view.is_valid()) return view;
  Array copy(recipe.read(parent.read().node()));
  return frozen(parent.is_scalar() ? wrap(std::move(copy)) : wrap_mutable(std::move(copy)));
}

ArrayObject diagonal_view(const ArrayLike& x, std::int64_t offset, int axis1, int axis2) {
  return view_by(x, [&](const Type& type) { return Recipe::diagonal(type, offset, axis1, axis2); });
}

ArrayObject diag_either(const ArrayLike& source, std::int64_t k) {
  const ArrayLike x = as_array_object(source);
  if (as_handle(x)->type().rank() == 2) return diagonal_view(x, k, 0, 1);
  return wrap(diag(to_array(x), k));
}

ArrayObject windows(const ArrayLike& x, const Shape& window, const Axes& axes, bool /*subok*/,
                    bool is_writable) {
  ArrayObject view =
      view_by(x, [&](const Type& type) { return Recipe::sliding_window_view(type, window, axes); });
  return is_writable ? view : frozen(view);
}

ArrayObject strided(const ArrayLike& x, const Shape& shape, const Dims& strides,
                    std::int64_t offset) {
  return view_by(
      x, [&](const Type& type) { return Recipe::as_strided(type, shape, strides, offset); });
}

ArrayObject reinterpreted(const ArrayLike& self, std::optional<DType> dtype) {
  if (!dtype || dtype == as_handle(self)->type().dtype)
    return view_of(self, [](const Array& x) { return x; });
  return view_by(self, [&](const Type& type) { return Recipe::view_as(type, *dtype); });
}

void set_flat(Handle& self, const Array& values) {
  if (values.size() == 0) return;
  self.write(resize(asarray(values, self.type().dtype), self.type().shape));
}

nb::object stretched(nb::handle source, const Shape& shape) {
  Handle* handle = as_handle(source);
  if (handle == nullptr || handle->is_scalar()) return wrap(broadcast_to(to_array(source), shape));
  if (handle->type().shape == shape) return nb::borrow(source);
  return handle->view([&](const Array& x) { return broadcast_to(x, shape); });
}

nb::tuple broadcast_all(const nb::args& sources, bool /*subok*/) {
  Shape shape;
  for (const nb::handle source : sources) {
    const Handle* handle = as_handle(source);
    const Shape own = handle != nullptr ? handle->type().shape : Shape(to_array(source).shape());
    shape = ops::broadcast_shapes("broadcast_arrays", shape, own);
  }
  nb::list results;
  for (const nb::handle source : sources) results.append(stretched(source, shape));
  return nb::tuple(results);
}

nb::tuple grids(const nb::args& coordinates, bool must_copy, bool sparse, const char* indexing) {
  const auto how = choose<GridIndexing>("meshgrid", indexing, {"xy", "ij"});
  const std::vector<Array> lines = meshgrid(to_arrays(coordinates), how, sparse || !must_copy);
  if (must_copy) return nb::borrow<nb::tuple>(nb::cast(lines));
  nb::list views;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    views.append(
        view_of(coordinates[i], [&](const Array& x) { return reshape(x, lines[i].shape()); }));
  }
  const nb::tuple results(views);
  return sparse ? results : broadcast_all(nb::borrow<nb::args>(results), false);
}

}  // namespace

void bind_views(nb::module_& module) {
  nb::class_<Handle> type = array_class();
  def_with_method(module, "diagonal", diagonal_view, "offset"_a = 0, "axis1"_a = 0, "axis2"_a = 1,
                  "A read-only view of a diagonal, which becomes the last axis.");
  module.def("diag", diag_either, "v"_a, "k"_a = 0,
             "Diagonal k of a matrix, or the matrix that has a vector there.");
  module.def("sliding_window_view", windows, "x"_a, "window_shape"_a, "axis"_a = nb::none(),
             nb::kw_only(), "subok"_a = false, "writeable"_a = false,
             "A view of every window of a shape. Windows that overlap are read-only.");
  module.def("_as_strided", strided, "x"_a, "shape"_a, "strides"_a, "offset"_a);
  const auto view = [](const ArrayLike& self, const Anything& dtype, const Anything& kind) {
    const nb::handle own = array_class();
    if (!kind.is_none() && !kind.is(own))
      fail(ErrorKind::Type, "view: frit's arrays have no other class. Call numpy.asarray first");
    const bool keeps_dtype = dtype.is_none() || dtype.is(own);
    return reinterpreted(self, keeps_dtype ? std::nullopt : std::optional(to_dtype(dtype)));
  };
  type.def("view", view, "dtype"_a = nb::none(), "type"_a = nb::none(),
           "A view of everything, whose bytes may be read as another dtype.");
  type.def_prop_rw(
      "flat", [](Handle& self) -> ArrayObject { return self.flat(); }, set_flat,
      "The elements along one axis. Writes reach the array, and what is selected is a copy.");
  module.def(
      "broadcast_arrays", broadcast_all, "args"_a, "subok"_a = false,
      nb::sig("def broadcast_arrays(*args: ArrayLike, subok: bool = False) -> tuple[Array, ...]"),
      "Views of the arrays in one shape. Those that are stretched are read-only.");
  module.def("meshgrid", grids, "xi"_a, "copy"_a = true, "sparse"_a = false, "indexing"_a = "xy",
             nb::sig("def meshgrid(*xi: ArrayLike, copy: bool = True, sparse: bool = False, "
                     "indexing: str = 'xy') -> tuple[Array, ...]"),
             "The coordinates of each point of a grid, from those along its axes.");
}

}  // namespace frit::python
