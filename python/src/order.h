#pragma once

#include <span>

#include "handle.h"

/// NumPy's `order` argument, and the layouts that it gives to new arrays.
namespace frit::python {

enum class Order : std::uint8_t {
  RowMajor,
  ColumnMajor,
  /// "A": column-major if the model is, and otherwise row-major.
  Either,
  /// "K": the order of the model's own strides.
  Kept,
};

/// "C", "F", "A" or "K" in either case, or None for `otherwise`.
Order to_order(nb::handle order, Order otherwise);

/// The axes of an array of this rank, from the slowest to the fastest. `model` may be any object:
/// only frit's and NumPy's arrays have a layout to follow.
Dims ordered_axes(Order order, nb::handle model, int rank);

/// Whether the array can be returned as it is to a caller that asks for this order.
bool has_order(const Handle& array, Order order);

/// `fresh`, a new array that is no view, with the layout that the order asks for.
nb::object laid_out(nb::object fresh, Order order, nb::handle model = nb::none());

/// Whether it is row-major, or a slice of something that is.
bool keeps_axes_in_order(nb::handle operand);

/// `wrap` for the result of an elementwise operation, whose axes lie as its operands' do.
nb::object wrap_elementwise(Array&& value, std::span<PyObject* const> operands);
/// The same for a new array that is wrapped already.
void follow_operands(Handle& array, std::span<PyObject* const> operands);

/// The strides that `frit.asarray(source)`, of this type, has. There are none if it is row-major.
Dims strides_taken_in(nb::handle source, const Type& type);

}  // namespace frit::python
