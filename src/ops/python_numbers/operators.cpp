#include "ops/python_numbers/operators.h"

#include <array>
#include <cmath>

#include "base/fail.h"
#include "frit/elementwise.h"
#include "graph/trace.h"
#include "ops/core/operands.h"
#include "ops/python_numbers/integers.h"

namespace frit::ops {
namespace {

using graph::ScalarOp;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool is_comparison(Operator op) { return op >= Operator::Less; }
bool is_logical(Operator op) { return op >= Operator::And && op <= Operator::Xor; }

void refuse_inverted_bool(const Array& x) {
  const graph::Operation& operation = x.node()->operation;
  if (x.dtype() != DType::Bool || operation.primitive != graph::Primitive::Elementwise ||
      operation.scalar != ScalarOp::Not) {
    return;
  }
  fail(ErrorKind::Type,
       "~ of a traced Python bool is used as a number, where Python would give -1 or -2. Write "
       "1 - b for the opposite of b, or -1 - b for Python's value");
}

Integer as_integer(const Array& x) {
  refuse_inverted_bool(x);
  return to_integer(x);
}

// Which values a real number may have. These ends need not be integers.
Range possible_values(const Array& x) {
  if (!is_inexact(x.dtype())) return range_of(to_integer(x));
  if (is_complex(x.dtype()) || !is_known(x) || std::isnan(known_value<double>(x)))
    return {-kInfinity, kInfinity};
  return {known_value<double>(x), known_value<double>(x)};
}

Array float_quotient(Operator op, const Array& x, const Array& y) {
  const Array divisor =
      possible_values(y).holds(0)
          ? unless(y, y == constant(0),
                   {ErrorKind::ZeroDivision, "division by zero, in traced Python floats"})
                .with_weak(true)
          : y;
  Array result = array_function(op)(x, divisor);
  if (op != Operator::FloorDivide) return result;
  // Beside an infinity, arrays follow the array API standard instead.
  const Array is_just_below = isinf(y) & (x != constant(0)) & signbit(result) & !isnan(result);
  return where(isinf(x), constant(std::nan("")), where(is_just_below, constant(-1.0), result));
}

Array float_power(const Array& x, const Array& y) {
  Array result = power(x.astype(is_complex(x.dtype()) ? x.dtype() : DType::Float64), y);
  if (is_complex(result.dtype())) return result;
  const Range bases = possible_values(x);
  const Range exponents = possible_values(y);
  const Array is_finite = isfinite(x) & isfinite(y);
  const Array is_infinite = is_finite & isinf(result);
  const bool is_whole =
      !is_float(y.dtype()) || (exponents.is_point() && exponents.low == std::floor(exponents.low));
  if (bases.low < 0 && !is_whole) {
    result = unless(result, isnan(result) & !isnan(x) & !isnan(y),
                    {ErrorKind::Value,
                     "a negative traced Python float to a fractional power would be complex. Write "
                     "the base as x + 0j, or use frit.power to get NaN"});
  }
  if (bases.holds(0) && exponents.low < 0) {
    result = unless(
        result, is_infinite & (x == constant(0)),
        {ErrorKind::ZeroDivision, "a traced Python zero cannot be raised to a negative power"});
  }
  if (Range{0, 1}.holds(exponents)) return result;
  return unless(
      result, is_infinite,
      {ErrorKind::Overflow,
       "a power of traced Python floats is out of range. Use frit.power to get infinity"});
}

// Python compares an int with a float exactly, where NumPy would round it first.
Array compared_with_float(Operator op, const Array& x, const Array& y) {
  const bool is_first = !is_float(x.dtype());
  const Integer whole = to_integer(is_first ? x : y);
  const Array& real = is_first ? y : x;
  if (fits_in_float(whole) || magnitude(possible_values(real)) < 0x1p53L)
    return array_function(op)(x, y);
  const auto [high, low] = split(whole);
  const Array is_tie = high == real;
  const Array own = where(is_tie, low, high);
  const Array other = where(is_tie, constant(0), real);
  return is_first ? array_function(op)(own, other) : array_function(op)(other, own);
}

Array on_floats(Operator op, const Array& x, const Array& y) {
  if (is_comparison(op)) {
    const bool is_mixed = promote(x, y) == DType::Float64 && x.dtype() != y.dtype();
    return is_mixed ? compared_with_float(op, x, y) : array_function(op)(x, y);
  }
  refuse_inverted_bool(x);
  refuse_inverted_bool(y);
  // Where `where` leaves such a value out, its derivative must still be found.
  if (graph::Trace::is_differentiated(*x.node()) || graph::Trace::is_differentiated(*y.node()))
    return array_function(op)(x, y);
  if (op == Operator::Power) return float_power(x, y);
  const bool divides = op >= Operator::Divide && op <= Operator::Remainder;
  return divides ? float_quotient(op, x, y) : array_function(op)(x, y);
}

Array compared(Operator op, const Array& x, const Array& y) {
  const Integer a = to_integer(x);
  const Integer b = to_integer(y);
  const bool is_below = range_of(a).high < range_of(b).low;
  if ((a->overflowed || b->overflowed) && (is_below || range_of(b).high < range_of(a).low))
    return array_function(op)(constant(is_below ? 0 : 2), constant(1));
  return array_function(op)(x, y);
}

// The sign of the exponent decides between an int and a float. If it is not known, a negation
// shows that the float is meant, as in 10 ** -n.
Array integer_power(const Array& x, const Array& y) {
  const Integer base = as_integer(x);
  const Integer exponent = as_integer(y);
  const Range& range = range_of(exponent);
  if (range.low < 0 && range.high <= 0) return float_power(x, y);
  if (range.low >= 0 || !exponent->is_negation) return to_weak(whole_power(base, exponent));
  return unless(float_power(x, y), y > constant(0),
                {ErrorKind::Value,
                 "a traced Python int to the power -n is a float, so n cannot be negative. Write "
                 "the base as a float, as in 10.0 ** -n"});
}

Array on_integers(Operator op, const Array& x, const Array& y) {
  if (is_comparison(op)) return compared(op, x, y);
  if (op == Operator::Power) return integer_power(x, y);
  if (is_logical(op) && x.dtype() == DType::Bool && y.dtype() == DType::Bool)
    return array_function(op)(x, y);
  const Integer a = as_integer(x);
  const Integer b = as_integer(y);
  switch (op) {
    case Operator::Add: return to_weak(combine(ScalarOp::Add, a, b));
    case Operator::Subtract: return to_weak(combine(ScalarOp::Subtract, a, b));
    case Operator::Multiply: return to_weak(combine(ScalarOp::Multiply, a, b));
    case Operator::Divide: return true_quotient(a, b);
    case Operator::FloorDivide: return to_weak(floor_quotient(a, b));
    case Operator::Remainder: return to_weak(floor_remainder(a, b));
    case Operator::And: return to_weak(combine(ScalarOp::And, a, b));
    case Operator::Or: return to_weak(combine(ScalarOp::Or, a, b));
    case Operator::Xor: return to_weak(combine(ScalarOp::Xor, a, b));
    case Operator::ShiftLeft: return to_weak(shift(ScalarOp::ShiftLeft, a, b));
    case Operator::ShiftRight: return to_weak(shift(ScalarOp::ShiftRight, a, b));
    default: internal_error("an operator has no rule for integers");
  }
}

// Python rounds the exact value, so a scaled one that only looks like a tie goes by its error.
Array rounded_float(const Array& x, const Array& scale, bool keeps_decimals) {
  const Array scaled = keeps_decimals ? x * scale : x / scale;
  const Array error = keeps_decimals ? fma(x, scale, -scaled) : fma(-scaled, scale, x);
  const Array nearest = rint(scaled);
  const Array is_false_tie = (abs(scaled - nearest) == constant(0.5)) & (error != constant(0));
  const Array whole =
      where(is_false_tie, where(error > constant(0), ceil(scaled), floor(scaled)), nearest);
  return where(abs(scaled) < constant(0x1p53), keeps_decimals ? whole / scale : whole * scale, x);
}

Array rounded_integer(const Array& x, std::int64_t unit) {
  using enum Operator;
  const auto with = [](Operator op, const Array& a, std::int64_t b) {
    return python_operator(op, a, constant(b));
  };
  // Halves go up from an odd multiple, and down from an even one.
  const Array is_odd = with(And, with(FloorDivide, x, unit), 1);
  const Array raised = python_operator(Add, with(Add, x, (unit / 2) - 1), is_odd);
  return with(Multiply, with(FloorDivide, raised, unit), unit);
}

}  // namespace

ArrayFunction array_function(Operator op) {
  static constexpr auto kFunctions = std::to_array<ArrayFunction>(
      {add, subtract, multiply, divide, floor_divide, frit::remainder, power, bitwise_and,
       bitwise_or, bitwise_xor, left_shift, right_shift, less, less_equal, equal, not_equal,
       greater, greater_equal});
  static_assert(kFunctions.size() == static_cast<std::size_t>(Operator::GreaterEqual) + 1);
  return kFunctions[static_cast<std::size_t>(op)];
}

Array python_operator(Operator op, const Array& x, const Array& y) {
  const bool has_float = is_inexact(x.dtype()) || is_inexact(y.dtype());
  return (has_float ? on_floats(op, x, y) : on_integers(op, x, y)).with_weak(true);
}

Array python_negative(const Array& x) {
  if (is_inexact(x.dtype())) return -x;
  graph::IntegerFacts negated = *combine(ScalarOp::Subtract, integer_constant(0), as_integer(x));
  negated.is_negation = true;
  return to_weak(std::make_shared<const graph::IntegerFacts>(std::move(negated)));
}

Array python_positive(const Array& x) {
  return x.dtype() == DType::Bool ? to_weak(as_integer(x)) : x;
}

Array python_abs(const Array& x) {
  return is_inexact(x.dtype()) ? abs(x).with_weak(true) : to_weak(absolute_value(as_integer(x)));
}

Array python_invert(const Array& x) {
  const bool is_not = x.dtype() == DType::Bool && !graph::Trace::current()->has_examples();
  if (is_not || is_inexact(x.dtype())) return ~x;
  return to_weak(combine(ScalarOp::Subtract, integer_constant(-1), as_integer(x)));
}

std::optional<Array> python_round(const Array& x, int digits) {
  constexpr int kMostDigits = 18;
  if (is_complex(x.dtype())) fail(ErrorKind::Type, "round: not defined for a Python complex");
  if (!is_float(x.dtype()) && digits >= 0) return python_positive(x);
  if (digits < -kMostDigits || digits > kMostDigits) return std::nullopt;
  std::int64_t unit = 1;
  for (int i = 0; i < std::abs(digits); ++i) unit *= 10;
  if (!is_float(x.dtype())) return rounded_integer(x, unit);
  return rounded_float(x, constant(static_cast<double>(unit)), digits >= 0).with_weak(true);
}

Array python_power(const Array& x, const Array& exponent, const Array& modulus) {
  if (is_inexact(x.dtype()) || is_inexact(exponent.dtype()) || is_inexact(modulus.dtype()))
    fail(ErrorKind::Type, "pow: with a modulus, all three numbers must be integers");
  return to_weak(whole_power(as_integer(x), as_integer(exponent), as_integer(modulus)));
}

}  // namespace frit::ops
