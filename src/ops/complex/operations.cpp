#include "ops/complex/operations.h"

#include <limits>
#include <numbers>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/folding.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "graph/complex.h"
#include "ops/complex/parts.h"
#include "ops/core/axes.h"

namespace frit {
namespace {

using enum graph::ScalarOp;
using graph::Combine;
using ops::constant;
using ops::slice_axis;

Complex times_i(const Complex& z) { return {-z.imag, z.real}; }
Complex over_i(const Complex& z) { return {z.imag, -z.real}; }

Array has_nan(const Complex& z) { return isnan(z.real) | isnan(z.imag); }

// NumPy's order: by real part, and then by imaginary part.
Array precedes(const Complex& z, const Complex& w, Array (*break_tie)(const Array&, const Array&)) {
  return ((z.real < w.real) & ~isnan(z.imag) & ~isnan(w.imag)) |
         ((z.real == w.real) & break_tie(z.imag, w.imag));
}

Array compute(std::string_view operation, graph::ScalarOp op, const graph::Nodes& operands) {
  if (op == Add || op == Subtract || op == Negate || op == Select || op == Round) {
    return Array(graph::elementwise(op, operands));
  }
  const Complex z = parts_of(Array(operands[0]));
  const Complex w = parts_of(Array(operands.back()));
  switch (op) {
    case Multiply: return joined(multiply(z, w));
    case Divide: return joined(divide(z, w));
    case Power: return joined(power(z, w));
    case Abs: return hypot(z.real, z.imag);
    case Sqrt: return joined(sqrt(z));
    case Equal: return (z.real == w.real) & (z.imag == w.imag);
    case NotEqual: return (z.real != w.real) | (z.imag != w.imag);
    case Less: return precedes(z, w, less);
    case LessEqual: return precedes(z, w, less_equal);
    case Minimum: return joined(where(has_nan(z) | precedes(z, w, less_equal), z, w));
    case Maximum: return joined(where(has_nan(z) | precedes(w, z, less_equal), z, w));
    case Exp: return joined(exp(z));
    case Exp2: return joined(exp2(z));
    case Expm1: return joined(expm1(z));
    case Log: return joined(log(z));
    case Log2: return joined(scaled(log(z), constant(std::numbers::log2e)));
    case Log10: return joined(scaled(log(z), constant(std::numbers::log10e)));
    case Log1p: return joined(log1p(z));
    case Sin: return joined(over_i(sinh(times_i(z))));
    case Cos: return joined(cosh(times_i(z)));
    case Tan: return joined(over_i(tanh(times_i(z))));
    case Asin: return joined(asin(z));
    case Acos: return joined(acos(z));
    case Atan: return joined(over_i(atanh(times_i(z))));
    case Sinh: return joined(sinh(z));
    case Cosh: return joined(cosh(z));
    case Tanh: return joined(tanh(z));
    case Asinh: return joined(over_i(asin(times_i(z))));
    case Acosh: return joined(acosh(z));
    case Atanh: return joined(atanh(z));
    default: graph::refuse_complex(operation);
  }
}

// Multiplies the two halves of the last axis until one element is left.
Array product_of_last_axis(Array x) {
  const int axis = x.ndim() - 1;
  Shape shape = x.shape();
  shape.pop_back();
  if (x.shape()[axis] == 0) return ones(shape, x.dtype());
  std::optional<Array> left_over;
  for (std::int64_t length = x.shape()[axis]; length > 1; length /= 2) {
    if (length % 2 != 0) {
      const Array last = slice_axis(x, axis, length - 1, 1);
      left_over = left_over ? *left_over * last : last;
    }
    x = slice_axis(x, axis, 0, length / 2) * slice_axis(x, axis, length / 2, length / 2);
  }
  return reshape(left_over ? x * *left_over : x, shape);
}

// The first element that has a NaN in either part wins.
Array extreme_of_last_axis(bool greatest, const Array& x) {
  const auto extreme = [&](const Array& part) {
    return greatest ? max(part, -1, true) : min(part, -1, true);
  };
  const double infinity = std::numeric_limits<double>::infinity();
  const Complex z = parts_of(x);
  const Array loser = constant(greatest ? -infinity : infinity);
  const Array length = constant(x.shape().back());
  const Array positions = ops::positions(x.shape().back());
  const Array first_nan = min(where(has_nan(z), positions, length), -1, true);
  const Array competes = (first_nan == length) | (first_nan == positions);
  const Array real = extreme(where(competes, z.real, loser));
  const Array imag = extreme(where(competes & ((z.real == real) | isnan(real)), z.imag, loser));
  return squeeze(joined({real, imag}), -1);
}

// Takes the running results of neighbouring pairs, and fills in the others from those: twice the
// work of a sequential scan, in logarithmically many elementwise steps.
Array running(Array (*join)(const Array&, const Array&), const Array& x) {
  const int axis = x.ndim() - 1;
  const std::int64_t length = x.shape()[axis];
  if (length <= 1) return x;
  const std::int64_t pairs = length / 2;
  const std::int64_t later_evens = (length - 1) / 2;
  const Array odd =
      running(join, join(slice_axis(x, axis, 0, pairs, 2), slice_axis(x, axis, 1, pairs, 2)));
  const Array even =
      join(slice_axis(odd, axis, 0, later_evens), slice_axis(x, axis, 2, later_evens, 2));
  Dims starts(x.ndim(), 0);
  Dims steps(x.ndim(), 1);
  steps[axis] = 2;
  starts[axis] = 1;
  const graph::NodePtr with_odd = graph::update_slice(x.node(), odd.node(), starts, steps);
  starts[axis] = 2;
  return Array(graph::update_slice(with_odd, even.node(), starts, steps));
}

}  // namespace

Array ops::record_complex(std::string_view operation, graph::ScalarOp op,
                          const graph::Nodes& operands) {
  const Composition composition;
  return composition.finish(compute(operation, op, operands));
}

Array ops::as_last_axis(const Array& x, const Dims& axes) {
  const Dims kept = other_axes(x.ndim(), axes);
  return reshape(
      transpose(x, concatenated(kept, axes)),
      concatenated(select_axes(x.shape(), kept), {element_count(select_axes(x.shape(), axes))}));
}

Array ops::reduce_complex(Combine combine, const Array& x, const Dims& axes) {
  if (combine == Combine::Add) return Array(graph::reduce(combine, x.node(), axes));
  const Composition composition;
  const Array rows = as_last_axis(x, axes);
  return composition.finish(combine == Combine::Multiply
                                ? product_of_last_axis(rows)
                                : extreme_of_last_axis(combine == Combine::Maximum, rows));
}

Array ops::accumulate_complex(Combine combine, const Array& x) {
  if (combine == Combine::Multiply) return running_fold(multiply, x, -1);
  if (combine == Combine::Minimum) return running(minimum, x);
  if (combine == Combine::Maximum) return running(maximum, x);
  const Complex z = parts_of(x);
  return joined({cumsum(z.real, -1), cumsum(z.imag, -1)});
}

Array ops::squared_magnitude(const Array& x) {
  return is_complex(x.dtype()) ? square(real(x)) + square(imag(x)) : square(x);
}

Array real(const Array& x) { return Array(graph::real_part(x.node())); }

Array imag(const Array& x) { return is_complex(x.dtype()) ? parts_of(x).imag : zeros_like(x); }

Array conj(const Array& x) { return Array(graph::conjugate(x.node())); }

Array angle(const Array& x) {
  const ops::Composition composition;
  const Array number = x.astype(is_inexact(x.dtype()) ? x.dtype() : DType::Float64);
  return composition.finish(atan2(imag(number), real(number)));
}

Array make_complex(const Array& real, const Array& imag) {
  const DType dtype = wide_dtype(ops::float_dtype(ops::promote(real, imag)));
  if (is_complex(dtype)) graph::refuse_complex("make_complex");
  const ops::Composition composition;
  return composition.finish(joined({real.astype(dtype), imag.astype(dtype)}));
}

}  // namespace frit
