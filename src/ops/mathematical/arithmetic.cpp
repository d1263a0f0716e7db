#include <cmath>
#include <cstdlib>

#include "base/fail.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "graph/complex.h"
#include "ops/complex/parts.h"
#include "ops/core/operands.h"

namespace frit {
namespace {

using enum graph::ScalarOp;
using graph::ScalarOp;
using ops::constant;
using ops::promote;
using ops::record;

// Where NumPy has no loop for bools, it uses the one for int8.
DType number_dtype(DType dtype) { return dtype == DType::Bool ? DType::Int8 : dtype; }

Array unary(ScalarOp op, graph::NodePtr x) {
  graph::Nodes operands;
  operands.push_back(std::move(x));
  return record(graph::info(op).name, op, std::move(operands));
}

void reject_bool(std::string_view operation, DType dtype, std::string_view remedy) {
  if (dtype == DType::Bool) fail(ErrorKind::Type, operation, ": not defined for bool. ", remedy);
}

DType bitwise_dtype(std::string_view operation, const Array& x, const Array& y) {
  const DType dtype = promote(x, y);
  if (is_inexact(dtype)) {
    fail(ErrorKind::Type, operation, ": needs bools or integers with a common integer type, not ",
         x.dtype(), " and ", y.dtype(), ". Convert with astype");
  }
  return dtype;
}

Array rounded(ScalarOp op, const Array& x) {
  return is_inexact(x.dtype()) ? unary(op, x.node()) : x.with_weak(false);
}

std::optional<Array> exact_power(const Array& base, double exponent) {
  if (exponent == 2) return base * base;
  if (exponent == 1) return base;
  if (exponent == 0) return ones_like(base);
  if (!is_float(base.dtype())) return std::nullopt;
  if (exponent == -1) return reciprocal(base);
  if (exponent == 0.5) return sqrt(base);
  return std::nullopt;
}

// A plain bound beyond the range of an integer type, on the side where it clips nothing.
bool is_slack(const Array& bound, const Array& x, int side) {
  return bound.weak() && ops::is_known(bound) && is_integer(bound.dtype()) &&
         is_integer(x.dtype()) && !ops::fits(bound, x.dtype()) &&
         ops::known_value<double>(bound) * side > 0;
}

}  // namespace

DType result_type(std::span<const Array> operands) {
  ops::Promotion promotion;
  for (const Array& operand : operands) promotion.add(operand);
  return promotion.dtype();
}

Array add(const Array& x, const Array& y) {
  const DType dtype = promote(x, y);
  return record("add", dtype == DType::Bool ? Or : Add, dtype, x, y);
}

Array subtract(const Array& x, const Array& y) {
  const DType dtype = promote(x, y);
  reject_bool("subtract", dtype, "Use ^ or logical_xor");
  return record("subtract", Subtract, dtype, x, y);
}

Array multiply(const Array& x, const Array& y) {
  const DType dtype = promote(x, y);
  return record("multiply", dtype == DType::Bool ? And : Multiply, dtype, x, y);
}

Array divide(const Array& x, const Array& y) {
  const DType dtype = promote(x, y);
  if (is_complex(x.dtype()) && !is_complex(y.dtype())) {
    const ops::Composition composition;
    const Complex z = parts_of(x.astype(dtype));
    const Array divisor = y.astype(z.dtype());
    return composition.finish(joined({z.real / divisor, z.imag / divisor}));
  }
  return record("divide", Divide, is_inexact(dtype) ? dtype : DType::Float64, x, y);
}

Array floor_divide(const Array& x, const Array& y) {
  return record("floor_divide", FloorDivide, number_dtype(promote(x, y)), x, y);
}
Array remainder(const Array& x, const Array& y) {
  return record("remainder", Remainder, number_dtype(promote(x, y)), x, y);
}

Array power(const Array& x, const Array& y) {
  const DType dtype = number_dtype(promote(x, y));
  const bool may_be_negative = is_integer(dtype) && is_signed(y.dtype());
  constexpr std::string_view kNegative =
      "power: integers to negative integer powers are not allowed. Convert the base to a float "
      "type";
  const ops::Composition composition;
  const Array base(ops::coerce("power", x, dtype));
  if (is_complex(dtype) && ops::is_known(y)) {
    return composition.finish(joined(power(parts_of(base), ops::known_value<double>(y))));
  }
  Array exponent(ops::coerce("power", y, dtype));
  if (ops::is_known(y) && ops::is_known(exponent.with_weak(true))) {
    const auto value = ops::known_value<double>(exponent);
    if (may_be_negative && value < 0) fail(ErrorKind::Value, kNegative);
    if (const auto exact = exact_power(base, value)) return composition.finish(*exact);
  } else if (may_be_negative) {
    exponent =
        ops::checked(exponent, exponent < constant(0), {ErrorKind::Value, std::string(kNegative)});
  }
  return composition.finish(record("power", Power, dtype, base, exponent));
}

Array fma(const Array& x, const Array& y, const Array& z) {
  const DType dtype = result_type({{x, y, z}});
  if (!is_float(dtype)) return add(multiply(asarray(x, dtype), y), z);
  return record("fma", Fma,
                {ops::convert(x, dtype), ops::convert(y, dtype), ops::convert(z, dtype)});
}

Array negative(const Array& x) {
  reject_bool("negative", x.dtype(), "Use ~ or logical_not");
  return unary(Negate, x.node());
}

Array positive(const Array& x) {
  reject_bool("positive", x.dtype(), "Convert with astype");
  return x.with_weak(false);
}

Array abs(const Array& x) {
  return is_inexact(x.dtype()) || is_signed(x.dtype()) ? unary(Abs, x.node()) : x.with_weak(false);
}

Array sign(const Array& x) {
  reject_bool("sign", x.dtype(), "Convert with astype");
  const ops::Composition composition;
  if (is_complex(x.dtype())) return composition.finish(joined(sign(parts_of(x))));
  const Array unit = (x > constant(0)).astype(x.dtype()) - (x < constant(0)).astype(x.dtype());
  return composition.finish(is_float(x.dtype()) ? where(isnan(x), x, unit) : unit);
}

Array square(const Array& x) { return record("square", Multiply, number_dtype(x.dtype()), x, x); }

Array reciprocal(const Array& x) {
  if (is_inexact(x.dtype())) return divide(constant(1), x);
  if (is_unsigned(x.dtype())) return floor_divide(constant(1), x);
  return record("reciprocal", Power, number_dtype(x.dtype()), x,
                constant(-1).astype(number_dtype(x.dtype())));
}

Array minimum(const Array& x, const Array& y) {
  return record("minimum", Minimum, promote(x, y), x, y);
}
Array maximum(const Array& x, const Array& y) {
  return record("maximum", Maximum, promote(x, y), x, y);
}

Array clip(const Array& x, const std::optional<Array>& min, const std::optional<Array>& max) {
  const DType dtype = result_type({{x, min.value_or(x), max.value_or(x)}});
  const ops::Composition composition;
  Array clipped(ops::coerce("clip", x, dtype));
  if (min && !is_slack(*min, clipped, -1)) clipped = record("clip", Maximum, dtype, clipped, *min);
  if (max && !is_slack(*max, clipped, 1)) clipped = record("clip", Minimum, dtype, clipped, *max);
  return composition.finish(clipped);
}

Array floor(const Array& x) { return rounded(Floor, x); }
Array ceil(const Array& x) { return rounded(Ceil, x); }
Array trunc(const Array& x) { return rounded(Truncate, x); }
Array rint(const Array& x) { return unary(Round, ops::convert(x, ops::float_dtype(x.dtype()))); }

Array round(const Array& x, int decimals) {
  if (decimals == 0 || (decimals > 0 && !is_inexact(x.dtype()))) return rounded(Round, x);
  double scale = 1;
  for (auto left = std::llabs(decimals); left > 0 && std::isfinite(scale); --left) scale *= 10;
  const ops::Composition composition;
  if (is_complex(x.dtype())) {
    return composition.finish(joined({round(real(x), decimals), round(imag(x), decimals)}));
  }
  const Array result = decimals > 0 ? rint(x * scale) / scale : rint(x / scale) * scale;
  return composition.finish(result.astype(x.dtype()));
}

Array bitwise_and(const Array& x, const Array& y) {
  return record("bitwise_and", And, bitwise_dtype("bitwise_and", x, y), x, y);
}
Array bitwise_or(const Array& x, const Array& y) {
  return record("bitwise_or", Or, bitwise_dtype("bitwise_or", x, y), x, y);
}
Array bitwise_xor(const Array& x, const Array& y) {
  return record("bitwise_xor", Xor, bitwise_dtype("bitwise_xor", x, y), x, y);
}

Array invert(const Array& x) {
  if (is_inexact(x.dtype()))
    fail(ErrorKind::Type, "invert: needs bools or integers, not ", x.dtype(),
         ". Convert with astype");
  return unary(Not, x.node());
}

Array left_shift(const Array& x, const Array& y) {
  return record("left_shift", ShiftLeft, number_dtype(bitwise_dtype("left_shift", x, y)), x, y);
}
Array right_shift(const Array& x, const Array& y) {
  return record("right_shift", ShiftRight, number_dtype(bitwise_dtype("right_shift", x, y)), x, y);
}

Array bitcast(const Array& x, DType dtype) {
  if (is_complex(dtype) || is_complex(x.dtype())) graph::refuse_complex("bitcast");
  if (item_size(dtype) != item_size(x.dtype())) {
    fail(ErrorKind::Type, "bitcast: ", x.dtype(), " and ", dtype, " differ in width");
  }
  if (dtype == DType::Bool || x.dtype() == DType::Bool) return x.astype(dtype);
  return Array(graph::bitcast(x.node(), dtype));
}

}  // namespace frit
