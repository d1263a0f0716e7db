// Cosine transforms along the last axis, through Fourier transforms. Types 2 and 3 follow Makhoul.

#include <numbers>

#include "base/fail.h"
#include "fft/axes.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "graph/complex.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"

namespace frit::fft {
namespace {

using ops::constant;

Array part(const Array& x, std::int64_t start, std::int64_t count, std::int64_t step = 1) {
  return ops::slice_axis(x, x.ndim() - 1, count == 0 ? 0 : start, count, step);
}

// exp(i pi (k + offset) / period), for k below `count`.
Array turns(std::int64_t count, double offset, std::int64_t period, DType dtype) {
  const Array angles = (ops::positions(count).astype(dtype) + constant(offset)) *
                       constant(std::numbers::pi / static_cast<double>(period));
  return make_complex(cos(angles), sin(angles));
}

Array first_type(const Array& x, std::int64_t n) {
  return real(rfft(concatenate({x, part(x, n - 2, n - 2, -1)}, -1)));
}

Array second_type(const Array& x, std::int64_t n) {
  const Array shuffled =
      concatenate({part(x, 0, (n + 1) / 2, 2), flip(part(x, 1, n / 2, 2), -1)}, -1);
  const Array terms = rfft(shuffled) * turns((n / 2) + 1, 0, -2 * n, x.dtype());
  return constant(2) * concatenate({real(terms), -flip(part(imag(terms), 1, (n - 1) / 2), -1)}, -1);
}

Array third_type(const Array& x, std::int64_t n) {
  const Array mirrored = concatenate({zeros_like(part(x, 0, 1)), part(x, n - 1, n / 2, -1)}, -1);
  const Array terms =
      make_complex(part(x, 0, (n / 2) + 1), -mirrored) * turns((n / 2) + 1, 0, 2 * n, x.dtype());
  const Array shuffled = irfft(terms, n, -1, Norm::Forward);
  const std::int64_t half = (n + 1) / 2;
  Shape shape = x.shape();
  shape.back() = 2 * half;
  return part(reshape(stack({part(shuffled, 0, half), part(shuffled, n - 1, half, -1)}, -1), shape),
              0, n);
}

Array fourth_type(const Array& x, std::int64_t n) {
  const Array terms = part(fft(x * turns(n, 0, -2 * n, x.dtype()), 2 * n), 0, n);
  return constant(2) * real(terms * turns(n, 0.5, -2 * n, x.dtype()));
}

// An orthogonal transform weighs the elements that have no mirror image differently.
Array with_ends_scaled(const Array& x, bool has_two, double factor) {
  const Array positions = ops::positions(x.shape().back());
  const Array is_end =
      (positions == constant(0)) | (positions == constant(has_two ? x.shape().back() - 1 : 0));
  return where(is_end, x * constant(factor), x);
}

Array along_last(Array x, int type, Norm norm, bool is_inverse) {
  const std::int64_t n = x.shape().back();
  if (is_inverse && (type == 2 || type == 3)) type = 5 - type;
  if (norm == Norm::Ortho && (type == 1 || type == 3))
    x = with_ends_scaled(x, type == 1, std::numbers::sqrt2);
  constexpr std::array kTypes = {first_type, second_type, third_type, fourth_type};
  x = kTypes[type - 1](x, n);
  if (norm == Norm::Ortho && type <= 2) x = with_ends_scaled(x, type == 1, std::numbers::sqrt2 / 2);
  return normalised(x, 2 * static_cast<double>(type == 1 ? n - 1 : n), norm, is_inverse);
}

Array transform(std::string_view operation, bool is_inverse, Array x, int type,
                const Lengths& lengths, const Axes& axes, Norm norm) {
  if (type < 1 || type > 4)
    fail(ErrorKind::Value, operation, ": the type must be 1, 2, 3 or 4, not ", type);
  const ops::Composition composition;
  for (const Extent& extent : extents_of(operation, x, lengths, axes)) {
    if (type == 1 && extent.length < 2)
      fail(ErrorKind::Value, operation, ": type 1 needs at least two elements");
    const auto of_part = [&](const graph::NodePtr& lines) {
      return along_last(Array(lines), type, norm, is_inverse).node();
    };
    x = swapaxes(
        Array(graph::map_parts(swapaxes(fitted(x, extent), extent.axis, -1).node(), of_part)),
        extent.axis, -1);
  }
  return composition.finish(x);
}

}  // namespace

Array dct(const Array& x, int type, Length n, int axis, Norm norm) {
  return transform("dct", false, x, type, one_length("dct", n), axis, norm);
}
Array dctn(const Array& x, int type, const Lengths& lengths, const Axes& axes, Norm norm) {
  return transform("dctn", false, x, type, lengths, axes, norm);
}

Array idct(const Array& x, int type, Length n, int axis, Norm norm) {
  return transform("idct", true, x, type, one_length("idct", n), axis, norm);
}
Array idctn(const Array& x, int type, const Lengths& lengths, const Axes& axes, Norm norm) {
  return transform("idctn", true, x, type, lengths, axes, norm);
}

}  // namespace frit::fft
