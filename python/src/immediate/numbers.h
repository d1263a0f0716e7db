#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "base/float_mode.h"
#include "handle.h"
#include "ops/python_numbers/operators.h"
#include "stable_abi.h"
#include "trace_scope.h"

/// The commonest operators on float64 and int64 scalars, which a loop over single elements is made
/// of. They take only cases that are exact or IEEE's, and in which `errstate` has nothing to
/// report.
namespace frit::python::immediate {

struct Number {
  enum class Kind : std::uint8_t { Other, Integer, Float };

  Kind kind = Kind::Other;
  bool is_placed = false;
  Bits bits = 0;

  explicit Number(PyObject* object) {
    int overflow = 0;
    if (Py_TYPE(object) == scalar_type) {
      const Handle& scalar = *nb::inst_ptr<Handle>(object);
      if (scalar.number() == nullptr) return;
      if (scalar.type().dtype == DType::Float64) kind = Kind::Float;
      if (scalar.type().dtype == DType::Int64) kind = Kind::Integer;
      is_placed = scalar.is_placed_number();
      bits = *scalar.number();
    } else if (PyFloat_CheckExact(object)) {
      kind = Kind::Float;
      bits = to_bits(float_value(object));
    } else if (PyLong_CheckExact(object)) {
      bits = to_bits(PyLong_AsLongLongAndOverflow(object, &overflow));
      if (overflow == 0) kind = Kind::Integer;
    }
  }

  std::int64_t integer() const { return from_bits<std::int64_t>(bits); }
  double real() const {
    return kind == Kind::Float ? from_bits<double>(bits) : static_cast<double>(integer());
  }
};

template <class T>
std::optional<bool> compared(ops::Operator op, T x, T y) {
  switch (op) {
    case ops::Operator::Less: return x < y;
    case ops::Operator::LessEqual: return x <= y;
    case ops::Operator::Equal: return x == y;
    case ops::Operator::NotEqual: return x != y;
    case ops::Operator::Greater: return x > y;
    case ops::Operator::GreaterEqual: return x >= y;
    default: return std::nullopt;
  }
}

inline std::optional<std::int64_t> on_integers(ops::Operator op, std::int64_t x, std::int64_t y) {
  std::int64_t z = 0;
  const auto unless = [&](bool wraps) { return wraps ? std::nullopt : std::optional(z); };
  switch (op) {
    case ops::Operator::Add: return unless(__builtin_add_overflow(x, y, &z));
    case ops::Operator::Subtract: return unless(__builtin_sub_overflow(x, y, &z));
    case ops::Operator::Multiply: return unless(__builtin_mul_overflow(x, y, &z));
    case ops::Operator::FloorDivide: return x >= 0 && y > 0 ? std::optional(x / y) : std::nullopt;
    case ops::Operator::Remainder: return x >= 0 && y > 0 ? std::optional(x % y) : std::nullopt;
    case ops::Operator::And: return x & y;
    case ops::Operator::Or: return x | y;
    case ops::Operator::Xor: return x ^ y;
    default: return std::nullopt;
  }
}

inline std::optional<double> on_floats(ops::Operator op, double x, double y) {
  double z = NAN;
  if (op == ops::Operator::Add) z = x + y;
  if (op == ops::Operator::Subtract) z = x - y;
  if (op == ops::Operator::Multiply) z = x * y;
  if (op == ops::Operator::Divide) z = x / y;
  const bool is_exact_zero = z == 0 && (op <= ops::Operator::Subtract || x == 0 || y == 0);
  return std::isnormal(z) || is_exact_zero ? std::optional(z) : std::nullopt;
}

/// An invalid object if it is any other case.
[[gnu::always_inline]] inline nb::object on_numbers(ops::Operator op, PyObject* left,
                                                    PyObject* right) {
  const Number x(left);
  if (x.kind == Number::Kind::Other) return {};
  const Number y(right);
  if (y.kind == Number::Kind::Other || TraceScope::innermost_id() != 0) return {};
  const auto wrapped = [&]<class T>(std::optional<T> result) {
    return result ? wrap_number(dtype_of<T>(), {to_bits(*result)}, x.is_placed || y.is_placed)
                  : nb::object();
  };
  const bool is_comparison = op >= ops::Operator::Less;
  if (x.kind == Number::Kind::Integer && y.kind == x.kind && op != ops::Operator::Divide) {
    return is_comparison ? wrapped(compared(op, x.integer(), y.integer()))
                         : wrapped(on_integers(op, x.integer(), y.integer()));
  }
  const StandardFloatMode mode;
  return is_comparison ? wrapped(compared(op, x.real(), y.real()))
                       : wrapped(on_floats(op, x.real(), y.real()));
}

}  // namespace frit::python::immediate
