#include <algorithm>

#include "base/fail.h"
#include "binding.h"
#include "frit/creation.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/placing.h"

namespace frit::python {
namespace {

bool is_column_major(const char* order) {
  return choice_index("order", order, {"C", "F", "A", "K"}) == 1;
}

Array reshape_in_order(const Array& x, Shape shape, const char* order) {
  if (!is_column_major(order)) return reshape(x, std::move(shape));
  std::ranges::reverse(shape);
  return transpose(reshape(transpose(x), std::move(shape)));
}

Array ravel_in_order(const Array& x, const char* order) {
  return ravel(is_column_major(order) ? transpose(x) : x);
}

ArrayObject reshaped(const ArrayLike& source, const Shape& shape, const char* order,
                     const Anything& copy) {
  const auto select = [&](const Array& x) { return reshape_in_order(x, shape, order); };
  if (!copy.is_none() && nb::bool_(copy)) return wrap_mutable(select(to_array(source)));
  nb::object result = view_of(source, select);
  if (!copy.is_none() && !as_handle(result)->is_view()) {
    fail(ErrorKind::Value, "reshape: shape ", shape, " needs a copy. Leave copy=False out");
  }
  return result;
}

// NumPy's ravel copies unless the elements are adjacent, even where its reshape would not.
ArrayObject raveled(const ArrayLike& source, const char* order) {
  nb::object result = view_of(source, [&](const Array& x) { return ravel_in_order(x, order); });
  Handle& flat = *as_handle(result);
  if (flat.type().size() > 1 && flat.strides()[0] != item_size(flat.type().dtype))
    return wrap(flat.read());
  return result;
}

ArrayObject flat(const ArrayLike& self) {
  return view_or_frozen_copy(self, [](const Array& x) { return ravel(x); });
}

void set_flat(Handle& self, const Array& values) {
  if (values.size() == 0) return;
  self.write(resize(asarray(values, self.type().dtype), self.type().shape));
}

// The methods take `x.reshape(2, 3)` as well as `x.reshape((2, 3))`.
nb::handle unpacked(const nb::args& arguments) {
  return arguments.size() == 1 ? arguments[0] : nb::handle(arguments);
}

void def_reshaping(nb::module_& module) {
  nb::class_<Handle> type = array_class();
  module.def("reshape", reshaped, "a"_a, "shape"_a, "order"_a = "C", nb::kw_only(),
             "copy"_a = nb::none(), "The elements in another shape. One length may be -1.");
  type.def(
      "reshape",
      [](const ArrayLike& self, const nb::args& shape, const char* order, const Anything& copy) {
        return reshaped(self, to_dims(unpacked(shape)), order, copy);
      },
      "shape"_a, "order"_a = "C", "copy"_a = nb::none(), "The elements in another shape.");
  def_with_method(module, "ravel", raveled, "order"_a = "C",
                  "The elements along one axis: a view if they are adjacent, or else a copy.");
  type.def("flatten", ravel_in_order, "order"_a = "C", "A copy of the elements, along one axis.");
  type.def_prop_rw("flat", flat, set_flat,
                   "The elements along one axis. Read-only unless it is a view.");
  def_with_method(module, "squeeze", viewing(squeeze), "axis"_a = nb::none(),
                  "A view without the axes of length 1.");
  module.def("expand_dims", viewing(expand_dims), "a"_a, "axis"_a = 0,
             "A view with new axes of length 1.");
  module.def(
      "broadcast_to",
      [](const ArrayLike& x, const Shape& shape) {
        return frozen(viewing(broadcast_to)(x, shape));
      },
      "array"_a, "shape"_a, "A read-only view that repeats the array to fill a shape.");
  module.def(
      "broadcast_arrays", [](const nb::args& all) { return broadcast_arrays(to_arrays(all)); },
      nb::sig("def broadcast_arrays(*args: ArrayLike) -> tuple[Array, ...]"),
      "Copies of the arrays, broadcast to one shape.");
}

void def_transposing(nb::module_& module) {
  nb::class_<Handle> type = array_class();
  module.def("transpose", viewing(transpose), "a"_a, "axes"_a = nb::none(),
             "A view with the axes in another order, by default reversed.");
  module.attr("permute_dims") = module.attr("transpose");
  type.def(
      "transpose",
      [](const ArrayLike& self, const nb::args& axes) {
        return viewing(transpose)(self, axes.empty() ? Axes() : to_axes(unpacked(axes)));
      },
      "A view with the axes in another order, by default reversed.");
  type.def_prop_ro(
      "T", [](const ArrayLike& self) { return viewing(transpose)(self, {}); },
      "A view with the axes reversed.");
  type.def_prop_ro("mT", viewing(matrix_transpose), "A view with the last two axes swapped.");
  module.def("matrix_transpose", viewing(matrix_transpose), "x"_a,
             "A view with the last two axes swapped.");
  def_with_method(module, "swapaxes", viewing(swapaxes), "axis1"_a, "axis2"_a,
                  "A view with two axes swapped.");
  module.def("moveaxis", viewing<const Dims&, const Dims&>(moveaxis), "a"_a, "source"_a,
             "destination"_a, "A view with some axes moved to new positions.");
  module.def("flip", viewing(flip), "m"_a, "axis"_a = nb::none(),
             "A view with the elements reversed along the axes.");
}

nb::typed<nb::tuple, ArrayObject, nb::ellipsis> unstacked(const ArrayLike& x, int axis) {
  return nb::tuple(viewing(unstack)(x, axis));
}

Array differences(const Array& x, int n, int axis, const std::optional<Array>& prepend,
                  const std::optional<Array>& append) {
  if (n == 0 || (!prepend && !append)) return diff(x, n, axis);
  Shape edge = moveaxis(x, axis, 0).shape();
  edge[0] = 1;
  const auto widened = [&](const Array& part) {
    return part.ndim() > 0 ? part : moveaxis(full(edge, part), 0, axis);
  };
  std::vector<Array> parts = {x};
  if (prepend) parts.insert(parts.begin(), widened(*prepend));
  if (append) parts.push_back(widened(*append));
  return diff(concatenate(parts, axis), n, axis);
}

ArrayObject diagonal_copy(const Array& x, std::int64_t offset, int axis1, int axis2) {
  return frozen(wrap(diagonal(x, offset, axis1, axis2)));
}

ArrayObject diag_either(const Array& x, std::int64_t k) {
  return x.ndim() == 2 ? diagonal_copy(x, k, 0, 1) : ArrayObject(wrap(diag(x, k)));
}

}  // namespace

void bind_manipulation(nb::module_& module) {
  def_reshaping(module);
  def_transposing(module);
  module.def("unstack", unstacked, "x"_a, nb::kw_only(), "axis"_a = 0,
             "A view for each position along an axis.");
  def_with_method(module, "repeat", repeat, "repeats"_a, "axis"_a = nb::none(),
                  "Repeat each element, of the flat array if there is no axis.");
  module.def("tile", tile, "A"_a, "reps"_a, "Repeat the whole array along each axis.");
  module.def("diff", differences, "a"_a, "n"_a = 1, "axis"_a = -1, "prepend"_a = nb::none(),
             "append"_a = nb::none(), "Differences of neighbours along an axis, taken n times.");
  def_with_method(module, "diagonal", diagonal_copy, "offset"_a = 0, "axis1"_a = 0, "axis2"_a = 1,
                  "A read-only copy of a diagonal, which becomes the last axis.");
  module.def("diag", diag_either, "v"_a, "k"_a = 0,
             "Diagonal k of a matrix, or the matrix that has a vector there.");
}

}  // namespace frit::python
