#include <limits>

#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/piecewise.h"
#include "frit/reductions.h"
#include "graph/complex.h"
#include "ops/core/operands.h"

namespace frit {
namespace {

using enum graph::ScalarOp;
using graph::ScalarOp;
using ops::constant;
using ops::record;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Whether `x` is a plain integer that may lie outside the type of `other`.
bool may_exceed(const Array& x, const Array& other) {
  return x.weak() && x.dtype() != other.dtype() &&
         !(ops::is_known(x) && ops::fits(x, other.dtype()));
}

// No type holds both a signed integer and a uint64, so the sign is looked at separately.
Array compare_across_signs(std::string_view operation, ScalarOp op, const Array& x,
                           const Array& y) {
  const bool x_is_signed = is_signed(x.dtype());
  const bool when_negative = op == NotEqual || (op != Equal && x_is_signed);
  const ops::Composition composition;
  const Array as_unsigned =
      record(operation, op, DType::UInt64, x.astype(DType::UInt64), y.astype(DType::UInt64));
  const Array negative = less(x_is_signed ? x : y, constant(0));
  return composition.finish(when_negative ? as_unsigned | negative : as_unsigned & ~negative);
}

Array compare(std::string_view operation, ScalarOp op, const Array& x, const Array& y) {
  DType dtype = ops::promote(x, y);
  if (is_integer(x.dtype()) && is_integer(y.dtype())) {
    if (may_exceed(x, y) || may_exceed(y, x)) dtype = promote_types(x.dtype(), y.dtype());
    if (is_float(dtype)) return compare_across_signs(operation, op, x, y);
  }
  return record(operation, op, {ops::convert(x, dtype), ops::convert(y, dtype)});
}

}  // namespace

Array equal(const Array& x, const Array& y) { return compare("equal", Equal, x, y); }
Array not_equal(const Array& x, const Array& y) { return compare("not_equal", NotEqual, x, y); }
Array less(const Array& x, const Array& y) { return compare("less", Less, x, y); }
Array less_equal(const Array& x, const Array& y) { return compare("less_equal", LessEqual, x, y); }
Array greater(const Array& x, const Array& y) { return compare("greater", Less, y, x); }
Array greater_equal(const Array& x, const Array& y) {
  return compare("greater_equal", LessEqual, y, x);
}

Array isnan(const Array& x) { return not_equal(x, x); }

Array isinf(const Array& x) {
  if (is_complex(x.dtype())) return isinf(real(x)) | isinf(imag(x));
  if (!is_float(x.dtype())) return not_equal(x, x);
  return equal(abs(x), constant(kInfinity));
}

Array isfinite(const Array& x) {
  if (is_complex(x.dtype())) return isfinite(real(x)) & isfinite(imag(x));
  if (!is_float(x.dtype())) return equal(x, x);
  return less(abs(x), constant(kInfinity));
}

Array signbit(const Array& x) {
  if (is_complex(x.dtype())) graph::refuse_complex("signbit");
  return less(is_float(x.dtype()) ? bitcast(x, integer_dtype(item_size(x.dtype()), true)) : x,
              constant(0));
}

Array isclose(const Array& x, const Array& y, double rtol, double atol, bool equal_nan) {
  return isclose(x, y, Array(rtol), Array(atol), equal_nan);
}

Array isclose(const Array& x, const Array& y, const Array& rtol, const Array& atol,
              bool equal_nan) {
  ops::broadcast_shapes("isclose", x.shape(), y.shape());
  const ops::Composition composition;
  const Array target = is_inexact(y.dtype()) ? y : y.astype(DType::Float64).with_weak(y.weak());
  const Array tolerance = atol + (rtol * abs(target).with_weak(y.weak()));
  const Array close = ((abs(x - target) <= tolerance) & isfinite(target)) | (x == target);
  return composition.finish(
      (equal_nan ? close | (isnan(x) & isnan(target)) : close).with_weak(false));
}

Array allclose(const Array& x, const Array& y, double rtol, double atol, bool equal_nan) {
  const ops::Composition composition;
  return composition.finish(all(isclose(x, y, rtol, atol, equal_nan)));
}

Array array_equal(const Array& x, const Array& y, bool equal_nan) {
  if (x.shape() != y.shape()) return zeros({}, DType::Bool);
  const ops::Composition composition;
  return composition.finish(all(equal_nan ? (x == y) | (isnan(x) & isnan(y)) : x == y));
}

Array where(const Array& condition, const Array& x, const Array& y) {
  const DType dtype = ops::promote(x, y);
  graph::Nodes operands;
  operands.push_back(ops::convert(condition, DType::Bool));
  operands.push_back(ops::coerce("where", x, dtype));
  operands.push_back(ops::coerce("where", y, dtype));
  return record("where", Select, std::move(operands));
}

Array logical_and(const Array& x, const Array& y) {
  return record("logical_and", And, DType::Bool, x, y);
}
Array logical_or(const Array& x, const Array& y) {
  return record("logical_or", Or, DType::Bool, x, y);
}
Array logical_xor(const Array& x, const Array& y) {
  return record("logical_xor", Xor, DType::Bool, x, y);
}
Array logical_not(const Array& x) {
  return record("logical_not", Not, {ops::convert(x, DType::Bool)});
}

}  // namespace frit
