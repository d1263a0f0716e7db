#include <algorithm>

#include "base/fail.h"
#include "bind_padding.h"
#include "binding.h"
#include "frit/assembly.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/grids.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "graph/node.h"
#include "ops/core/axes.h"
#include "subscript.h"

namespace frit::python {
namespace {

void def_at_least(nb::module_& module, const char* name, Array (*function)(const Array&),
                  const char* doc) {
  const auto each = [function](const nb::args& arrays) -> Anything {
    nb::list results;
    for (const nb::handle array : arrays) {
      results.append(view_of(array, [&](const Array& x) { return function(x); }));
    }
    return results.size() == 1 ? nb::borrow(results[0]) : nb::tuple(results);
  };
  module.def(name, each, nb::sig(concat("def ", name, "(*arys: ArrayLike) -> typing.Any").c_str()),
             doc);
}

// A number of parts, or the positions to cut at. Only array_split allows unequal parts.
ArrayList cut(const ArrayLike& source, const Anything& where, int axis, bool is_even) {
  const Dims numbers = to_dims(where);
  const bool is_count = nb::cast<int>(numpy().attr("ndim")(where)) == 0;
  return views_of(source, [&](const Array& x) {
    if (!is_count) return split(x, numbers, axis);
    return is_even ? split(x, numbers[0], axis) : array_split(x, numbers[0], axis);
  });
}

void def_split(nb::module_& module, const char* name, bool is_even, const char* doc) {
  module.def(
      name,
      [is_even](const ArrayLike& source, const Anything& where, int axis) {
        return cut(source, where, axis, is_even);
      },
      "ary"_a, "indices_or_sections"_a, "axis"_a = 0, doc);
}

void def_split_along(nb::module_& module, const char* name, int axis, const char* doc) {
  module.def(
      name,
      [axis](const ArrayLike& source, const Anything& where) {
        const bool is_vector = nb::cast<int>(numpy().attr("ndim")(source)) == 1;
        if (is_vector && axis == 0)
          fail(ErrorKind::Value, "vsplit: a vector has no rows. Use split");
        return cut(source, where, is_vector && axis == 1 ? 0 : axis, true);
      },
      "ary"_a, "indices_or_sections"_a, doc);
}

// insert and delete also take a slice of their axis.
Array to_positions(nb::handle key, const Array& x, std::optional<int> axis) {
  if (!PySlice_Check(key.ptr())) return to_array(key);
  return index(arange(ops::along_axis("slice", x, axis).length()), to_indices(key));
}

Array inserted(const Array& x, const Anything& key, const Array& values, std::optional<int> axis) {
  return insert(x, to_positions(key, x, axis), values, axis);
}

Array deleted(const Array& x, const Anything& key, std::optional<int> axis) {
  return erase(x, to_positions(key, x, axis), axis);
}

std::vector<Array> converted(const char* name, std::vector<Array> arrays,
                             std::optional<DType> dtype, const char* casting) {
  if (arrays.empty() || (!dtype && std::string_view(casting) == "same_kind")) return arrays;
  const DType common = dtype.value_or(result_type(arrays));
  for (Array& array : arrays) {
    check_cast(name, array, common, casting);
    array = asarray(array, common);
  }
  return arrays;
}

template <class Axis>
auto joiner(const char* name, Array (*join)(const std::vector<Array>&, Axis)) {
  return [=](const std::vector<Array>& arrays, Axis axis, const Anything& out,
             std::optional<DType> dtype, const char* casting) -> ArrayObject {
    if (dtype && !out.is_none()) fail(ErrorKind::Type, name, ": give out or dtype, not both");
    if (!out.is_none()) dtype = to_dtype(out.attr("dtype"));
    return deliver(name, join(converted(name, arrays, dtype, casting), axis), out);
  };
}

// A shift that is known selects slices, which is quicker.
Array rolled(const Array& x, const Anything& shift, const Axes& axes) {
  if (PyLong_Check(shift.ptr())) return roll(x, to_dims(shift), axes);
  const Array shifts = to_array(shift);
  const bool is_known = shifts.node()->trace == 0 && shifts.ndim() <= 1;
  return is_known ? roll(x, to_dims(shift), axes) : roll_by(x, shifts, axes);
}

void def_joining(nb::module_& module) {
  const auto dtype = "dtype"_a = nb::none();
  const auto casting = "casting"_a = "same_kind";
  module.def("concatenate", joiner("concatenate", concatenate), "arrays"_a, "axis"_a.none() = 0,
             "out"_a = nb::none(), nb::kw_only(), dtype, casting,
             "Join arrays along an axis that they have.");
  module.attr("concat") = module.attr("concatenate");
  module.def("stack", joiner("stack", stack), "arrays"_a, "axis"_a = 0, "out"_a = nb::none(),
             nb::kw_only(), dtype, casting, "Join arrays of one shape along a new axis.");
  const auto def_stack = [&](const char* name, Array (*join)(const std::vector<Array>&),
                             const char* doc) {
    const auto call = [=](const std::vector<Array>& arrays, std::optional<DType> common,
                          const char* rule) { return join(converted(name, arrays, common, rule)); };
    module.def(name, call, "tup"_a, nb::kw_only(), dtype, casting, doc);
  };
  def_stack("vstack", vstack, "Join along the first axis, with vectors as rows.");
  def_stack("hstack", hstack, "Join along the second axis, or vectors end to end.");
  module.def("dstack", dstack, "tup"_a, "Join along the third axis.");
  module.def("column_stack", column_stack, "tup"_a, "Join side by side, with vectors as columns.");
  module.def("roll", rolled, "a"_a, "shift"_a, "axis"_a = nb::none(),
             "Shift the elements. Those that leave one end enter at the other.");
}

// Adds a last parameter: the axis that the samples lie along.
template <class... Parameters>
auto along_any_axis(Array (*function)(Parameters...)) {
  return [function](Parameters... arguments, int axis) {
    return moveaxis(function(arguments...), 0, axis);
  };
}

Anything index_grids(const Shape& shape, std::optional<DType> given, bool sparse) {
  const DType dtype = given.value_or(DType::Int64);
  if (!sparse) return wrap(indices(shape, dtype));
  std::vector<Array> axes;
  for (const std::int64_t length : shape) axes.push_back(indices({length}, dtype)[0]);
  return nb::cast(meshgrid(axes, GridIndexing::Matrix, true));
}

// Column-major order is row-major order with the axes reversed.
template <class Sequence>
Sequence in_order(const char* name, const char* order, Sequence by_axis) {
  if (choice_index(name, order, {"C", "F"}) == 1) std::ranges::reverse(by_axis);
  return by_axis;
}

std::vector<Array> unraveled(const Array& flat, const Shape& shape, const char* order) {
  constexpr const char* kName = "unravel_index";
  return in_order(kName, order, unravel_index(flat, in_order(kName, order, shape)));
}

Array raveled(const std::vector<Array>& positions, const Shape& shape, const Anything& mode,
              const char* order) {
  constexpr const char* kName = "ravel_multi_index";
  const auto parse = [](nb::handle text) {
    return choose<TakeMode>(kName, nb::str(text).c_str(), {"raise", "clip", "wrap"});
  };
  std::vector<TakeMode> modes;
  if (PyUnicode_Check(mode.ptr())) {
    modes.assign(shape.size(), parse(mode));
  } else {
    for (const nb::handle each : mode) modes.push_back(parse(each));
  }
  return ravel_multi_index(in_order(kName, order, positions), in_order(kName, order, shape),
                           in_order(kName, order, modes));
}

void def_grids(nb::module_& module) {
  module.def("logspace", along_any_axis(logspace), "start"_a, "stop"_a, "num"_a = 50,
             "endpoint"_a = true, "base"_a = 10.0, "dtype"_a = nb::none(), "axis"_a = 0,
             "base to the power of evenly spaced values.");
  module.def("geomspace", along_any_axis(geomspace), "start"_a, "stop"_a, "num"_a = 50,
             "endpoint"_a = true, "dtype"_a = nb::none(), "axis"_a = 0,
             "Values in a constant ratio, from start to stop.");
  module.def("vander", vander, "x"_a, "N"_a = nb::none(), "increasing"_a = false,
             "The powers of a vector, as columns.");
  module.def("indices", index_grids, "dimensions"_a, "dtype"_a = nb::none(), "sparse"_a = false,
             "For each axis of a shape, every element's position along it.");
  module.def("unravel_index", unraveled, "indices"_a, "shape"_a, "order"_a = "C",
             "The positions along each axis, from positions in the flat array.");
  module.def("ravel_multi_index", raveled, "multi_index"_a, "dims"_a, "mode"_a = "raise",
             "order"_a = "C", "The positions in the flat array, from positions along each axis.");
  module.def("tril_indices", tril_indices, "n"_a, "k"_a = 0, "m"_a = nb::none(),
             "The rows and the columns of the elements on and below diagonal k.");
  module.def("triu_indices", triu_indices, "n"_a, "k"_a = 0, "m"_a = nb::none(),
             "The rows and the columns of the elements on and above diagonal k.");
  module.def("flatnonzero", flatnonzero, "a"_a, "Where the flat array is not zero.");
  module.def("argwhere", argwhere, "a"_a, "The position of each non-zero element, as a row.");
}

}  // namespace

void bind_assembly(nb::module_& module) {
  def_at_least(module, "atleast_1d", atleast_1d, "A view of each array with at least one axis.");
  def_at_least(module, "atleast_2d", atleast_2d, "A view of each array with at least two axes.");
  def_at_least(module, "atleast_3d", atleast_3d, "A view of each array with at least three axes.");
  def_joining(module);
  def_pad(module);
  def_split(module, "split", true, "Views of a number of equal parts, or of those between cuts.");
  def_split(module, "array_split", false, "As split, but the first parts may be one longer.");
  def_split_along(module, "vsplit", 0, "split along the first axis.");
  def_split_along(module, "hsplit", 1, "split along the second axis, or a vector's only one.");
  def_split_along(module, "dsplit", 2, "split along the third axis.");
  module.def("flipud", viewing(flipud), "m"_a, "A view with the first axis reversed.");
  module.def("fliplr", viewing(fliplr), "m"_a, "A view with the second axis reversed.");
  module.def("rot90", viewing(rot90), "m"_a, "k"_a = 1, "axes"_a = Dims{0, 1},
             "A view turned by k quarters, from the first of two axes towards the second.");
  module.def(
      "append",
      [](const Array& x, const Array& y, std::optional<int> axis) { return append(x, y, axis); },
      "arr"_a, "values"_a, "axis"_a = nb::none(), "A copy with values at its end.");
  module.def("insert", inserted, "arr"_a, "obj"_a, "values"_a, "axis"_a = nb::none(),
             "A copy with values before some positions.");
  module.def("delete", deleted, "arr"_a, "obj"_a, "axis"_a = nb::none(),
             "A copy without some positions.");
  def_grids(module);
}

}  // namespace frit::python
