#pragma once

#include <cstdint>
#include <optional>

#include "frit/array.h"

/// Python's operators on traced Python numbers, which are weak scalars. Each gives Python's value,
/// or a result that raises. Call them inside a trace.
namespace frit::ops {

enum class Operator : std::uint8_t {
  Add,
  Subtract,
  Multiply,
  Divide,
  FloorDivide,
  Remainder,
  Power,
  And,
  Or,
  Xor,
  ShiftLeft,
  ShiftRight,
  Less,
  LessEqual,
  Equal,
  NotEqual,
  Greater,
  GreaterEqual,
};

/// NumPy's function for the operator.
using ArrayFunction = Array (*)(const Array&, const Array&);
ArrayFunction array_function(Operator op);

Array python_operator(Operator op, const Array& x, const Array& y);
Array python_negative(const Array& x);
Array python_positive(const Array& x);
Array python_abs(const Array& x);
/// Only a bool among `jit`'s own numbers becomes -1 or -2. In frit's control flow and derivatives
/// `~` is the usual spelling of `not`, so there it gives a bool, on which arithmetic is refused.
Array python_invert(const Array& x);
/// `round(x, digits)`, unless the power of ten is too large to be exact.
std::optional<Array> python_round(const Array& x, int digits);
/// `pow(x, exponent, modulus)`.
Array python_power(const Array& x, const Array& exponent, const Array& modulus);

}  // namespace frit::ops
