#pragma once

#include "convert.h"
#include "ops/python_numbers/operators.h"

/// Scalars, as Python sees them. A weak one stands for a Python number, and any other for NumPy's.
namespace frit::python {

/// Whether it is a Python number, or an array that stands for one.
inline bool is_number(nb::handle object) {
  Handle* handle = as_handle(object);
  return handle != nullptr ? handle->is_scalar() && handle->own_value().weak()
                           : is_plain_number(object);
}

/// In a trace these record Python's operators. Outside one, Python carries them out.
nb::object number_operator(ops::Operator op, nb::handle left, nb::handle right);
nb::object number_operator(Array (*traced)(const Array&), unaryfunc in_python, const Array& x);
nb::object modular_power(nb::handle base, nb::handle exponent, nb::handle modulus);

/// `__class__`, through which `isinstance` answers for a scalar, and the attributes of numbers.
PyGetSetDef* scalar_attributes();

}  // namespace frit::python
