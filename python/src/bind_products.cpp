#include <algorithm>
#include <string>

#include "base/fail.h"
#include "binding.h"
#include "frit/contractions.h"
#include "frit/creation.h"
#include "frit/manipulation.h"
#include "frit/products.h"
#include "immediate/operations.h"
#include "ops/core/axes.h"
#include "order.h"
#include "ufunc.h"

namespace frit::python {
namespace {

Array contract(const Array& x, const Array& y, const Anything& axes) {
  const Handle* handle = as_handle(axes);
  if (handle != nullptr ? handle->type().rank() > 0 : PySequence_Check(axes.ptr()) != 0) {
    if (nb::len(axes) != 2) fail(ErrorKind::Value, "tensordot: axes is a count or a pair of lists");
    return tensordot(x, y, to_dims(axes[0]), to_dims(axes[1]));
  }
  const std::int64_t count = to_integer(axes);
  if (count < 0 || count > x.ndim() || count > y.ndim()) {
    fail(ErrorKind::Value, "tensordot: cannot sum over ", count, " axes of shapes ", x.shape(),
         " and ", y.shape());
  }
  Dims last;
  Dims first;
  for (std::int64_t axis = 0; axis < count; ++axis) {
    last.push_back(axis - count);
    first.push_back(axis);
  }
  return tensordot(x, y, last, first);
}

bool sums_nothing(std::string_view subscripts) {
  const std::size_t arrow = subscripts.find("->");
  const std::string_view given = subscripts.substr(0, arrow);
  const auto is_kept = [&](char label) {
    if (label == ' ') return true;
    if (arrow != std::string_view::npos)
      return subscripts.find(label, arrow) != std::string_view::npos;
    return label == '.' || std::ranges::count(given, label) == 1;
  };
  return std::ranges::all_of(given, is_kept);
}

// The letters for a list of axis numbers, in their order.
std::string letters_for(nb::handle sublist) {
  constexpr std::int64_t kLetters = 26;
  std::string text;
  for (const nb::handle label : sublist) {
    if (label.is(nb::ellipsis())) {
      text += "...";
      continue;
    }
    const std::int64_t number = to_integer(label);
    if (number < 0 || number >= 2 * kLetters) {
      fail(ErrorKind::Value, "einsum: axis number ", number, " is not from 0 to 51");
    }
    text += static_cast<char>(number < kLetters ? 'A' + number : 'a' + number - kLetters);
  }
  return text;
}

struct Summation {
  std::string subscripts;
  nb::list operands;
};

// Subscripts and then operands, or each operand followed by its axis numbers and then the result's.
Summation parse_summation(const nb::args& arguments) {
  if (arguments.size() < 2) fail(ErrorKind::Value, "einsum: needs subscripts and an operand");
  Summation parsed;
  if (PyUnicode_Check(arguments[0].ptr())) {
    parsed.subscripts = nb::str(arguments[0]).c_str();
    for (std::size_t i = 1; i < arguments.size(); ++i) parsed.operands.append(arguments[i]);
    return parsed;
  }
  for (std::size_t i = 0; i + 1 < arguments.size(); i += 2) {
    parsed.operands.append(arguments[i]);
    parsed.subscripts += (i == 0 ? "" : ",") + letters_for(arguments[i + 1]);
  }
  if (arguments.size() % 2 == 1)
    parsed.subscripts += "->" + letters_for(arguments[arguments.size() - 1]);
  return parsed;
}

ArrayObject summation(const nb::args& arguments, const Anything& out, std::optional<DType> dtype,
                      const Anything& order, const char* casting, const Anything& /*optimize*/) {
  const Order layout = to_order(order, Order::Kept);
  const Summation given = parse_summation(arguments);
  const Handle* only = given.operands.size() == 1 ? as_handle(given.operands[0]) : nullptr;
  if (only != nullptr && only->type().rank() > 0 && out.is_none() && !dtype &&
      layout == Order::Kept && sums_nothing(given.subscripts)) {
    nb::object view =
        view_of(given.operands[0], [&](const Array& x) { return einsum(given.subscripts, {x}); });
    if (as_handle(view)->is_view()) return view;
    return python_helper("_views", "einsum_view")(given.subscripts.c_str(), given.operands[0]);
  }
  std::vector<Array> operands = to_arrays(given.operands);
  if (dtype) {
    for (Array& operand : operands) {
      check_cast("einsum", operand, *dtype, casting);
      operand = asarray(operand, dtype);
    }
  }
  Array result = einsum(given.subscripts, operands);
  if (!out.is_none() && std::string_view(casting) == "unsafe")
    result = result.astype(to_dtype(out.attr("dtype")));
  nb::object delivered = deliver("einsum", result, out);
  return out.is_none() && layout == Order::ColumnMajor ? laid_out(delivered, layout) : delivered;
}

Array diagonal_sum(const Array& x, std::int64_t offset, int axis1, int axis2,
                   std::optional<DType> dtype) {
  return asarray(trace(asarray(x, dtype), offset, axis1, axis2), dtype);
}

// A vector of length 2 has the third component 0, and the product of two has no other.
Array crossed(const Array& x, const Array& y, int x_axis, int y_axis, int result_axis,
              std::optional<int> axis) {
  int planar = 0;
  const auto in_space = [&](const Array& given, int own_axis) {
    Array vectors = moveaxis(given, axis.value_or(own_axis), -1);
    if (vectors.shape().back() != 2) return vectors;
    ++planar;
    return concatenate({vectors, zeros_like(ops::slice_axis(vectors, vectors.ndim() - 1, 0, 1))},
                       -1);
  };
  const Array product = cross(in_space(x, x_axis), in_space(y, y_axis));
  return planar == 2 ? unstack(product, -1)[2] : moveaxis(product, -1, axis.value_or(result_axis));
}

ArrayObject dot_into(const ArrayLike& a, const ArrayLike& b, const Anything& out) {
  nb::object result = out.is_none() ? immediate::product(a, b) : nb::object();
  return result.is_valid() ? std::move(result) : deliver("dot", dot(to_array(a), to_array(b)), out);
}

}  // namespace

void bind_products(nb::module_& module) {
  def_ufuncs(module, {{{"matmul"}, matmul, "x1 @ x2. Leading axes are a batch, and broadcast."}});
  def_with_method(module, "dot", dot_into, "b"_a, "out"_a = nb::none(),
                  "Sum products over the last axis of a and the second last, or only, axis of b.");
  module.def("outer", with_out("outer", outer), "a"_a, "b"_a, "out"_a = nb::none(),
             "Every product of an element of a and an element of b, as a matrix.");
  module.def("tensordot", contract, "a"_a, "b"_a, "axes"_a = 2,
             "Sum products over pairs of axes, or over the last n of a and the first n of b.");
  def_with_method(module, "trace", with_out("trace", diagonal_sum), "offset"_a = 0, "axis1"_a = 0,
                  "axis2"_a = 1, "dtype"_a = nb::none(), "out"_a = nb::none(),
                  "The sum of a diagonal.");
  module.def("inner", inner, "a"_a, "b"_a, "Sum products over the last axes of a and b.");
  module.def("vdot", vdot, "a"_a, "b"_a, "The dot product of the flat arrays.");
  module.def("vecdot", vecdot, "x1"_a, "x2"_a, nb::kw_only(), "axis"_a = -1,
             "Dot products along one axis. The other axes broadcast.");
  module.def("cross", crossed, "a"_a, "b"_a, "axisa"_a = -1, "axisb"_a = -1, "axisc"_a = -1,
             "axis"_a = nb::none(),
             "Cross products of the vectors of length 2 or 3 along one axis.");
  module.def("_cross_in_space", cross, "x1"_a, "x2"_a, "axis"_a);
  module.def("kron", kron, "a"_a, "b"_a, "b scaled by each element of a, in blocks.");
  module.def("einsum", summation, "operands"_a, "out"_a = nb::none(), "dtype"_a = nb::none(),
             "order"_a = nb::none(), "casting"_a = "safe", "optimize"_a = true,
             nb::sig("def einsum(*operands: typing.Any, out: typing.Any = None, "
                     "dtype: numpy.typing.DTypeLike | None = None, order: typing.Any = None, "
                     "casting: str = 'safe', "
                     "optimize: typing.Any = True) -> Array"),
             "Einstein summation, as in 'ij,jk->ik' or with lists of axis numbers. The order of "
             "the products is always chosen.");
}

}  // namespace frit::python
