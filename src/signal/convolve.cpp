#include <cmath>

#include "base/fail.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/fft.h"
#include "frit/signal.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"
#include "signal/windows.h"

namespace frit::signal {
namespace {

// The three transforms cost as much as this many products, for each element and each doubling of
// their size.
constexpr double kProductsPerButterfly = 6;
constexpr double kProductsPerCall = 1 << 16;

void require_alike(std::string_view operation, const Array& x, const Array& y) {
  if (x.ndim() != y.ndim() || x.size() == 0 || y.size() == 0) {
    fail(ErrorKind::Value, operation,
         ": needs two arrays that have one number of axes and are not empty, not shapes ",
         x.shape(), " and ", y.shape());
  }
}

// In the mode Valid, one operand must hold the other.
bool holds_first(std::string_view operation, const Array& x, const Array& y, const Dims& axes) {
  const auto holds = [&](const Array& outer, const Array& inner) {
    return std::ranges::all_of(
        axes, [&](std::int64_t axis) { return outer.shape()[axis] >= inner.shape()[axis]; });
  };
  if (!holds(x, y) && !holds(y, x)) {
    fail(ErrorKind::Value, operation, ": in mode 'valid', one of the shapes ", x.shape(), " and ",
         y.shape(), " must be at least as large as the other along every axis");
  }
  return !holds(x, y);
}

// The part of the full convolution that a mode keeps, along one axis.
std::pair<std::int64_t, std::int64_t> start_and_length(Overlap mode, std::int64_t first,
                                                       std::int64_t second) {
  if (mode == Overlap::Full) return {0, first + second - 1};
  if (mode == Overlap::Same) return {(second - 1) / 2, first};
  return {std::min(first, second) - 1, std::abs(first - second) + 1};
}

// `y` is the window, and the mode keeps what it would of the convolution of `first` and `second`.
Array slide(const Array& x, const Array& y, Overlap mode, const Shape& first, const Shape& second,
            PadMode boundary, const Array& fill) {
  PadWidths widths;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const auto [start, length] = start_and_length(mode, first[axis], second[axis]);
    widths.emplace_back(y.shape()[axis] - 1 - start, start + length - x.shape()[axis]);
  }
  Array part = x;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    auto& [before, after] = widths[axis];
    const std::int64_t skipped = std::max<std::int64_t>(-before, 0);
    part = ops::slice_axis(part, axis, skipped,
                           x.shape()[axis] - skipped + std::min<std::int64_t>(after, 0));
    before += skipped;
    after = std::max<std::int64_t>(after, 0);
  }
  return correlate_valid(pad(part, widths, boundary, fill), flip(y));
}

Array directly(const Array& x, const Array& y, Overlap mode) {
  if (x.ndim() == 1) {
    if (mode != Overlap::Same || x.size() >= y.size()) return frit::convolve(x, y, mode);
    return ops::slice_axis(frit::convolve(x, y), 0, (y.size() - 1) / 2, x.size());
  }
  const bool swaps = y.size() > x.size();
  return slide(swaps ? y : x, swaps ? x : y, mode, x.shape(), y.shape(), PadMode::Constant, 0);
}

bool prefers_transform(const Array& x, const Array& y, Overlap mode) {
  auto products = static_cast<double>(std::min(x.size(), y.size()));
  double size = 1;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    products *=
        static_cast<double>(start_and_length(mode, x.shape()[axis], y.shape()[axis]).second);
    size *= static_cast<double>(x.shape()[axis] + y.shape()[axis] - 1);
  }
  return is_inexact(x.dtype()) &&
         products > kProductsPerCall + (kProductsPerButterfly * size * std::log2(size));
}

}  // namespace

Array fftconvolve(const Array& x, const Array& y, Overlap mode, const Axes& axes) {
  require_alike("fftconvolve", x, y);
  const ops::Composition composition;
  const Dims listed = ops::normalize_axes("fftconvolve", axes, x.ndim());
  Dims along;
  Dims lengths;
  for (const std::int64_t axis : listed) {
    if (x.shape()[axis] == 1 || y.shape()[axis] == 1) continue;
    along.push_back(axis);
    lengths.push_back(2 * fft::next_fast_len((x.shape()[axis] + y.shape()[axis]) / 2));
  }
  if (mode == Overlap::Valid) holds_first("fftconvolve", x, y, along);
  const DType given = ops::promote(x, y);
  const DType dtype = is_inexact(given) ? wide_dtype(given) : DType::Float64;
  const auto forward = is_complex(dtype) || along.empty() ? fft::fftn : fft::rfftn;
  const auto inverse = is_complex(dtype) || along.empty() ? fft::ifftn : fft::irfftn;
  constexpr fft::Norm kNorm = fft::Norm::Backward;
  Array full = inverse(forward(x.astype(dtype), lengths, along, kNorm) *
                           forward(y.astype(dtype), lengths, along, kNorm),
                       lengths, along, kNorm);
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const bool is_along = std::ranges::count(along, axis) > 0;
    if (!is_along && (mode != Overlap::Same || x.shape()[axis] > 1)) continue;
    const auto [start, length] = start_and_length(mode, x.shape()[axis], y.shape()[axis]);
    full = ops::slice_axis(full, axis, start, length);
  }
  return composition.finish(full);
}

Array convolve(const Array& x, const Array& y, Overlap mode, Method method) {
  require_alike("convolve", x, y);
  if (x.ndim() == 0) return multiply(x, y);
  if (mode == Overlap::Valid)
    holds_first("convolve", x, y, ops::normalize_axes("convolve", {}, x.ndim()));
  const ops::Composition composition;
  const DType dtype = ops::promote(x, y);
  const Array first = asarray(x, dtype);
  const Array second = asarray(y, dtype);
  if (method == Method::Direct ||
      (method == Method::Auto && !prefers_transform(first, second, mode)))
    return composition.finish(directly(first, second, mode));
  Array result = fftconvolve(first, second, mode);
  // A narrow integer wraps around, as in the direct sum.
  if (!is_inexact(dtype)) result = rint(result).astype(item_size(dtype) < 8 ? DType::Int64 : dtype);
  return composition.finish(result.astype(dtype));
}

Array correlate(const Array& x, const Array& y, Overlap mode, Method method) {
  return convolve(x, conj(flip(y)), mode, method);
}

Array convolve2d(const Array& x, const Array& y, Overlap mode, PadMode boundary,
                 const Array& fillvalue) {
  require_alike("convolve2d", x, y);
  if (x.ndim() != 2)
    fail(ErrorKind::Value, "convolve2d: needs two matrices, not shapes ", x.shape(), " and ",
         y.shape());
  const ops::Composition composition;
  const DType dtype = ops::promote(x, y);
  const bool swaps = mode == Overlap::Valid && holds_first("convolve2d", x, y, {0, 1});
  return composition.finish(slide(asarray(swaps ? y : x, dtype), asarray(swaps ? x : y, dtype),
                                  mode, x.shape(), y.shape(), boundary, fillvalue));
}

}  // namespace frit::signal
