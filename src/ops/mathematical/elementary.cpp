#include "frit/elementwise.h"
#include "frit/special.h"
#include "graph/complex.h"
#include "ops/core/operands.h"
#include "ops/core/without_derivative.h"

namespace frit {
namespace {

using enum graph::ScalarOp;
using graph::ScalarOp;
using ops::constant;

Array apply(ScalarOp op, const Array& x) {
  graph::Nodes operands;
  operands.push_back(ops::convert(x, ops::float_dtype(x.dtype())));
  return ops::record(graph::info(op).name, op, std::move(operands));
}

// NumPy takes the narrowest float that holds each integer operand, not their common type.
DType float_dtype(const Array& x, const Array& y) {
  const DType dtype = ops::promote(x, y);
  if (x.weak() || y.weak()) return ops::float_dtype(dtype);
  return promote_types(ops::float_dtype(x.dtype()), ops::float_dtype(y.dtype()));
}

Array apply(ScalarOp op, const Array& x, const Array& y) {
  return ops::record(graph::info(op).name, op, float_dtype(x, y), x, y);
}

}  // namespace

Array sqrt(const Array& x) { return apply(Sqrt, x); }
Array cbrt(const Array& x) { return apply(Cbrt, x); }
Array exp(const Array& x) { return apply(Exp, x); }
Array exp2(const Array& x) { return apply(Exp2, x); }
Array expm1(const Array& x) { return apply(Expm1, x); }
Array log(const Array& x) { return apply(Log, x); }
Array log2(const Array& x) { return apply(Log2, x); }
Array log10(const Array& x) { return apply(Log10, x); }
Array log1p(const Array& x) { return apply(Log1p, x); }
Array sin(const Array& x) { return apply(Sin, x); }
Array cos(const Array& x) { return apply(Cos, x); }
Array tan(const Array& x) { return apply(Tan, x); }
Array asin(const Array& x) { return apply(Asin, x); }
Array acos(const Array& x) { return apply(Acos, x); }
Array atan(const Array& x) { return apply(Atan, x); }
Array sinh(const Array& x) { return apply(Sinh, x); }
Array cosh(const Array& x) { return apply(Cosh, x); }
Array tanh(const Array& x) { return apply(Tanh, x); }
Array asinh(const Array& x) { return apply(Asinh, x); }
Array acosh(const Array& x) { return apply(Acosh, x); }
Array atanh(const Array& x) { return apply(Atanh, x); }
Array atan2(const Array& y, const Array& x) { return apply(Atan2, y, x); }
Array hypot(const Array& x, const Array& y) { return apply(Hypot, x, y); }
Array copysign(const Array& x, const Array& y) { return apply(CopySign, x, y); }

Array nextafter(const Array& x, const Array& y) {
  ops::broadcast_shapes("nextafter", x.shape(), y.shape());
  const DType dtype = float_dtype(x, y);
  if (is_complex(dtype)) graph::refuse_complex("nextafter");
  const ops::Composition composition;
  const Array from = x.astype(dtype);
  const Array to = y.astype(dtype);
  // Floats of one sign are ordered like their bits. A zero takes the sign of its direction.
  const Array start = where(from == constant(0), copysign(from, to), from);
  const Array bits = bitcast(start, integer_dtype(item_size(dtype), true));
  const Array is_outward = (from < to) != signbit(start);
  const Array next = bitcast(where(is_outward, bits + constant(1), bits - constant(1)), dtype);
  // Bits have no derivative. Subtracting this +0 gives `next` that of `from`.
  const Array nothing = where(isfinite(from), ops::without_derivative(from) - from, constant(0));
  return composition.finish(
      where(isnan(from) | isnan(to), from + to, where(from == to, to, next - nothing)));
}

Array logaddexp(const Array& x, const Array& y) {
  if (is_complex(float_dtype(x, y))) graph::refuse_complex("logaddexp");
  ops::broadcast_shapes("logaddexp", x.shape(), y.shape());
  const ops::Composition composition;
  const Array a = x.astype(float_dtype(x, y));
  const Array b = y.astype(a.dtype());
  // Selecting, unlike maximum and abs, gives the right derivatives of every order at a == b.
  const Array is_first = a > b;
  const Array high = where(is_first, a, b);
  const Array low = where(is_first, b, a);
  const Array gap = where(isinf(high) & (a == b), constant(0), low - high);
  return composition.finish(high + log1p(exp(gap)));
}

namespace special {

Array erf(const Array& x) { return apply(Erf, x); }
Array erfc(const Array& x) { return apply(Erfc, x); }
Array erfinv(const Array& x) { return apply(Erfinv, x); }
Array gammaln(const Array& x) { return apply(Lgamma, x); }
Array digamma(const Array& x) { return apply(Digamma, x); }

}  // namespace special
}  // namespace frit
