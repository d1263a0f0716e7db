#include <algorithm>

#include "base/fail.h"
#include "bind_views.h"
#include "binding.h"
#include "frit/creation.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "immediate/operations.h"
#include "order.h"

namespace frit::python {
namespace {

int rank_of(nb::handle source) {
  const Handle* handle = as_handle(source);
  return handle != nullptr ? handle->type().rank() : to_array(source).ndim();
}

Array reshape_by_columns(const Array& x, Shape shape) {
  std::ranges::reverse(shape);
  return transpose(reshape(transpose(x), std::move(shape)));
}

// "A" and "K" ask for the source's own order, which reshape can follow only if it is one of two.
Order reshape_order(nb::handle source, nb::handle order) {
  const Order given = to_order(order, Order::RowMajor);
  if (given == Order::RowMajor || given == Order::ColumnMajor) return given;
  const Dims axes = ordered_axes(given, source, rank_of(source));
  if (std::ranges::is_sorted(axes)) return Order::RowMajor;
  if (given == Order::Kept)
    fail(ErrorKind::Value, "reshape: has no order 'K'. Use 'C', 'F' or 'A'");
  return Order::ColumnMajor;
}

ArrayObject reshaped(const ArrayLike& source, const Shape& shape, const Anything& order,
                     const Anything& copy) {
  const Order how = reshape_order(source, order);
  const auto select = [&](const Array& x) {
    return how == Order::RowMajor ? reshape(x, shape) : reshape_by_columns(x, shape);
  };
  const bool must_copy = !copy.is_none() && nb::bool_(copy);
  nb::object result = must_copy ? wrap_mutable(select(to_array(source))) : view_of(source, select);
  if (as_handle(result)->is_view()) return result;
  if (!copy.is_none() && !must_copy) {
    fail(ErrorKind::Value, "reshape: shape ", shape, " needs a copy. Leave copy=False out");
  }
  return laid_out(std::move(result), how);
}

Array ravel_in_order(const Array& x, Order order, nb::handle source) {
  return ravel(order == Order::RowMajor ? x : transpose(x, ordered_axes(order, source, x.ndim())));
}

// NumPy's ravel copies unless the elements are adjacent, even where its reshape would not.
ArrayObject raveled(const ArrayLike& source, const Anything& order) {
  const Order how = to_order(order, Order::RowMajor);
  nb::object result =
      view_of(source, [&](const Array& x) { return ravel_in_order(x, how, source); });
  Handle& flat = *as_handle(result);
  return flat.is_row_major() ? result : wrap(flat.read());
}

Array flattened(Handle& self, const Anything& order) {
  return ravel_in_order(self.read(), to_order(order, Order::RowMajor), self.object());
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
      [](const ArrayLike& self, const nb::args& shape, const Anything& order,
         const Anything& copy) { return reshaped(self, to_dims(unpacked(shape)), order, copy); },
      "shape"_a, "order"_a = "C", "copy"_a = nb::none(), "The elements in another shape.");
  def_with_method(module, "ravel", raveled, "order"_a = "C",
                  "The elements along one axis: a view if they are adjacent, or else a copy.");
  type.def("flatten", flattened, "order"_a = "C", "A copy of the elements, along one axis.");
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
      "T",
      [](Handle& self) -> ArrayObject {
        nb::object view = immediate::transposed(self);
        return view.is_valid() ? view : self.view([](const Array& x) { return transpose(x); });
      },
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

ArrayObject differences_or_itself(const ArrayLike& x, int n, int axis,
                                  const std::optional<Array>& prepend,
                                  const std::optional<Array>& append) {
  if (n == 0 && as_handle(x) != nullptr) return nb::object(x);
  return wrap(differences(to_array(x), n, axis, prepend, append));
}

}  // namespace

void bind_manipulation(nb::module_& module) {
  bind_views(module);
  def_reshaping(module);
  def_transposing(module);
  module.def("unstack", unstacked, "x"_a, nb::kw_only(), "axis"_a = 0,
             "A view for each position along an axis.");
  def_with_method(module, "repeat", repeat, "repeats"_a, "axis"_a = nb::none(),
                  "Repeat each element, of the flat array if there is no axis.");
  module.def("tile", tile, "A"_a, "reps"_a, "Repeat the whole array along each axis.");
  module.def("diff", differences_or_itself, "a"_a, "n"_a = 1, "axis"_a = -1,
             "prepend"_a = nb::none(), "append"_a = nb::none(),
             "Differences of neighbours along an axis, taken n times.");
}

}  // namespace frit::python
