#include "frit/piecewise.h"

#include <limits>
#include <numbers>

#include "base/fail.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "graph/complex.h"
#include "ops/core/operands.h"

namespace frit {
namespace {

using ops::constant;
using std::numbers::pi;

Array as_float(const Array& x) { return asarray(x, real_dtype(ops::float_dtype(x.dtype()))); }

double largest_finite(DType dtype) { return decode<double>(dtype, highest(dtype) - 1); }

}  // namespace

Array deg2rad(const Array& x) { return as_float(x) * constant(pi / 180); }

Array rad2deg(const Array& x) { return as_float(x) * constant(180 / pi); }

Array fabs(const Array& x) { return abs(as_float(x)); }

Array float_power(const Array& x, const Array& y) {
  return power(asarray(x, promote_types(x.dtype(), DType::Float64)), y);
}

Array fmod(const Array& x, const Array& y) {
  const ops::Composition composition;
  const DType dtype = ops::promote(x, y);
  const Array dividend = asarray(x, dtype);
  const Array divisor = asarray(y, dtype);
  if (is_float(dtype)) {
    const Array rest = copysign(remainder(abs(dividend), abs(divisor)), dividend);
    // The same value, but with a slope at 0, where `abs` has none.
    return composition.finish(where(rest == dividend, dividend, rest));
  }
  const Array floored = remainder(dividend, divisor);
  const Array has_other_sign =
      (floored != constant(0)) & ((floored < constant(0)) != (dividend < constant(0)));
  return composition.finish(where(has_other_sign, floored - divisor, floored));
}

Array sinc(const Array& x) {
  const ops::Composition composition;
  const Array angle = multiply(x, constant(pi));
  // Near 0 the quotient's derivatives cancel, and seven terms of the series are exact.
  constexpr double kSeriesBelow = 0.5;
  Array series = constant(1.0);
  for (int n = 12; n > 0; n -= 2)
    series = constant(1) - (angle * angle * constant(1.0 / (n * (n + 1))) * series);
  return composition.finish(where(abs(angle) < constant(kSeriesBelow), series, sin(angle) / angle));
}

Array logaddexp2(const Array& x, const Array& y) {
  const ops::Composition composition;
  const DType dtype = ops::float_dtype(ops::promote(x, y));
  const Array a = asarray(x, dtype);
  const Array b = asarray(y, dtype);
  const Array high = where(a > b, a, b);
  const Array gap = where(isinf(high) & (a == b), constant(0), where(a > b, b, a) - high);
  return composition.finish(high + (log1p(exp2(gap)) * constant(std::numbers::log2e)));
}

Array heaviside(const Array& x, const Array& at_zero) {
  const ops::Composition composition;
  const DType dtype = real_dtype(ops::float_dtype(ops::promote(x, at_zero)));
  const Array step = maximum(sign(asarray(x, dtype)), constant(0));
  return composition.finish(where(x == constant(0), asarray(at_zero, dtype), step));
}

Array fmin(const Array& x, const Array& y) {
  const ops::Composition composition;
  return composition.finish(where(isnan(y), x, where(isnan(x), y, minimum(x, y))));
}

Array fmax(const Array& x, const Array& y) {
  const ops::Composition composition;
  return composition.finish(where(isnan(y), x, where(isnan(x), y, maximum(x, y))));
}

Array isposinf(const Array& x) {
  if (is_complex(x.dtype())) graph::refuse_complex("isposinf");
  return equal(x, constant(std::numeric_limits<double>::infinity()));
}

Array isneginf(const Array& x) {
  if (is_complex(x.dtype())) graph::refuse_complex("isneginf");
  return equal(x, constant(-std::numeric_limits<double>::infinity()));
}

Array nan_to_num(const Array& x, const Array& nan, const std::optional<Array>& posinf,
                 const std::optional<Array>& neginf) {
  if (!is_inexact(x.dtype())) return asarray(x);
  const ops::Composition composition;
  if (is_complex(x.dtype())) {
    return composition.finish(make_complex(nan_to_num(real(x), nan, posinf, neginf),
                                           nan_to_num(imag(x), nan, posinf, neginf)));
  }
  const double largest = largest_finite(x.dtype());
  Array result = where(isnan(x), asarray(nan, x.dtype()), x);
  result = where(isposinf(x), asarray(posinf.value_or(constant(largest)), x.dtype()), result);
  result = where(isneginf(x), asarray(neginf.value_or(constant(-largest)), x.dtype()), result);
  return composition.finish(result);
}

Array select(const std::vector<Array>& conditions, const std::vector<Array>& choices,
             const Array& otherwise) {
  if (conditions.empty() || conditions.size() != choices.size()) {
    fail(ErrorKind::Value, "select: needs one choice for each of one or more conditions, and has ",
         choices.size(), " for ", conditions.size());
  }
  const ops::Composition composition;
  ops::Promotion promotion;
  promotion.add(otherwise);
  for (const Array& choice : choices) promotion.add(choice);
  Array result = asarray(otherwise, promotion.dtype());
  for (std::size_t i = conditions.size(); i-- > 0;) {
    result = where(conditions[i], asarray(choices[i], promotion.dtype()), result);
  }
  return composition.finish(result);
}

}  // namespace frit
