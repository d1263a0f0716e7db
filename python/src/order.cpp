#include "order.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <vector>

#include "base/fail.h"
#include "base/shape_math.h"
#include "convert.h"
#include "graph/node.h"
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

// The distance between neighbours along each of `rank` axes, or 0 where it is broadcast.
Dims broadcast_steps(nb::handle operand, int rank) {
  const Handle* handle = as_handle(operand);
  const Dims lengths =
      handle != nullptr ? Dims(handle->type().shape) : to_dims(operand.attr("shape"));
  const Dims strides = handle != nullptr ? handle->strides() : to_dims(operand.attr("strides"));
  Dims steps(rank - lengths.size(), 0);
  for (std::size_t i = 0; i < lengths.size(); ++i)
    steps.push_back(lengths[i] > 1 ? std::abs(strides[i]) : 0);
  return steps;
}

// Whether every operand that has both axes has `axis` as the faster. Nothing if none has both.
std::optional<bool> is_faster(std::span<const Dims> operands, std::int64_t axis,
                              std::int64_t other) {
  std::optional<bool> answer;
  for (const Dims& steps : operands) {
    if (steps[axis] != 0 && steps[other] != 0)
      answer = answer.value_or(true) && steps[axis] < steps[other];
  }
  return answer;
}

// Each axis, from the last, moves inwards past those that the operands agree are slower.
Dims agreed_axes(std::span<const Dims> operands, int rank) {
  Dims axes;
  for (int axis = rank - 1; axis >= 0; --axis) {
    std::size_t place = 0;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const std::optional<bool> moves = is_faster(operands, axis, axes[i]);
      if (!moves) continue;
      if (!*moves) break;
      place = i + 1;
    }
    axes.insert(axes.begin() + place, axis);
  }
  return axes;
}

}  // namespace

Order to_order(nb::handle order, Order otherwise) {
  if (order.is_none()) return otherwise;
  if (PyUnicode_Check(order.ptr()) && PyUnicode_GetLength(order.ptr()) == 1) {
    constexpr std::u32string_view kLetters = U"CFAKcfak";
    const std::size_t found = kLetters.find(PyUnicode_ReadChar(order.ptr(), 0));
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

bool keeps_axes_in_order(nb::handle operand) {
  const Handle* handle = as_handle(operand);
  if (handle == nullptr) return is_plain_number(operand) || is_plainly_row_major(operand);
  if (!handle->is_view()) return handle->is_row_major();
  const auto distance = [](std::int64_t stride) { return std::abs(stride); };
  return std::ranges::is_sorted(handle->strides(), std::ranges::greater(), distance);
}

nb::object wrap_elementwise(Array&& value, std::span<PyObject* const> operands) {
  const bool may_differ =
      value.node()->type.rank() > 1 && !std::ranges::all_of(operands, keeps_axes_in_order);
  nb::object fresh = wrap(std::move(value));
  if (may_differ) follow_operands(*as_handle(fresh), operands);
  return fresh;
}

void follow_operands(Handle& array, std::span<PyObject* const> operands) {
  const int rank = array.type().rank();
  if (rank < 2) return;
  std::vector<Dims> steps;
  for (const nb::handle operand : operands) {
    if (as_handle(operand) != nullptr || is_numpy_value(operand))
      steps.push_back(broadcast_steps(operand, rank));
  }
  array.set_strides(dense_strides(array.type(), agreed_axes(steps, rank)));
}

Dims strides_taken_in(nb::handle source, const Type& type) {
  if (const Handle* handle = as_handle(source))
    return handle->is_row_major() ? Dims() : handle->strides();
  if (type.rank() < 2 || is_plainly_row_major(source)) return {};
  Dims strides = dense_strides(type, ordered_axes(Order::Kept, source, type.rank()));
  return is_row_major(type, strides) ? Dims() : strides;
}

}  // namespace frit::python
