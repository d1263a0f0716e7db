#include "order.h"

#include <algorithm>
#include <string_view>

#include "base/fail.h"
#include "base/shape_math.h"
#include "convert.h"
#include "layout.h"

namespace frit::python {
namespace {

Dims reversed_axes(int rank) {
  Dims axes = other_axes(rank, {});
  std::ranges::reverse(axes);
  return axes;
}

bool is_column_major(const Handle& array) {
  return is_dense(array.type(), array.strides(), reversed_axes(array.type().rank()));
}

// Whether there is nothing to follow: the usual case, which must be quick.
bool is_plainly_row_major(nb::handle model) {
  if (const Handle* handle = as_handle(model)) return handle->is_row_major();
  if (!is_numpy_value(model)) return true;
  Py_buffer buffer;
  if (PyObject_GetBuffer(model.ptr(), &buffer, PyBUF_STRIDES) != 0) {
    PyErr_Clear();
    return true;
  }
  const bool is_contiguous = PyBuffer_IsContiguous(&buffer, 'C') != 0;
  PyBuffer_Release(&buffer);
  return is_contiguous;
}

bool follows_model(Order order) { return order == Order::Either || order == Order::Kept; }

}  // namespace

Order to_order(nb::handle order, Order otherwise) {
  if (order.is_none()) return otherwise;
  if (PyUnicode_Check(order.ptr()) && PyUnicode_GET_LENGTH(order.ptr()) == 1) {
    constexpr std::u32string_view kLetters = U"CFAKcfak";
    const std::size_t found = kLetters.find(PyUnicode_READ_CHAR(order.ptr(), 0));
    if (found != std::u32string_view::npos) return static_cast<Order>(found % 4);
  }
  fail(ErrorKind::Value, "order: ", nb::repr(order).c_str(), " is not one of 'C', 'F', 'A', 'K'");
}

Dims ordered_axes(Order order, nb::handle model, int rank) {
  if (order == Order::ColumnMajor) return reversed_axes(rank);
  if (order == Order::RowMajor || is_plainly_row_major(model)) return other_axes(rank, {});
  const Handle* handle = as_handle(model);
  const bool is_by_columns = handle != nullptr
                                 ? is_column_major(*handle)
                                 : nb::cast<bool>(model.attr("flags").attr("f_contiguous"));
  if (is_by_columns) return reversed_axes(rank);
  const Dims strides = handle != nullptr ? handle->strides() : to_dims(model.attr("strides"));
  return order == Order::Kept && std::ssize(strides) == rank ? axis_order(strides)
                                                             : other_axes(rank, {});
}

bool has_order(const Handle& array, Order order) {
  if (follows_model(order)) return true;
  return order == Order::RowMajor ? array.is_row_major() : is_column_major(array);
}

nb::object laid_out(nb::object fresh, Order order, nb::handle model) {
  if (order == Order::RowMajor) return fresh;
  Handle& array = *as_handle(fresh);
  const int rank = array.type().rank();
  if (rank < 2 || (follows_model(order) && is_plainly_row_major(model))) return fresh;
  array.set_strides(dense_strides(array.type(), ordered_axes(order, model, rank)));
  return fresh;
}

}  // namespace frit::python
