#pragma once

#include "convert.h"
#include "ops/python_numbers/operators.h"

/// Scalars, as Python sees them. A weak one stands for a Python number, and any other for NumPy's.
namespace frit::python {

/// Whether it is a Python number, or an array that stands for one.
inline bool is_number(nb::handle object) {
  Handle* handle = as_handle(object);
  return handle != nullptr ? handle->is_scalar() && handle->is_weak() : is_plain_number(object);
}

/// In a trace these record Python's operators. Outside one, Python carries them out.
nb::object number_operator(ops::Operator op, nb::handle left, nb::handle right);
nb::object number_operator(Array (*traced)(const Array&), unaryfunc in_python, const Array& x);
nb::object modular_power(nb::handle base, nb::handle exponent, nb::handle modulus);
nb::object rounded_number(const Array& x, int digits);

/// Whether it is a Python int of at most 31 bits, as nearly all are. A trace of `jit` that knows
/// this needs no checks on products of two, and holds only for such arguments.
bool is_small_integer(const Array& x);
void assume_small(const Array& parameter);

/// Makes `scalar_type`, whose `__class__` lets `isinstance` answer as it would for a number.
void bind_scalar_type(nb::module_& module);

}  // namespace frit::python
