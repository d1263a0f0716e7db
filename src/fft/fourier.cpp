#include "graph/fourier.h"

#include "base/fail.h"
#include "base/shape_math.h"
#include "fft/axes.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"
#include "routines/fourier/tables.h"

namespace frit::fft {
namespace {

// Which side of a transform is real.
enum class RealSide : std::uint8_t { Neither, Input, Output };

graph::Parts parts_of(const Array& x) { return {real(x).node(), imag(x).node()}; }
Array joined(const graph::Parts& parts) { return Array(graph::pair(parts.real, parts.imag)); }

// The real routines have one direction each, so the other comes from conjugates.
Array along(const Array& x, const Extent& extent, RealSide side, bool is_inverse) {
  if (side == RealSide::Neither)
    return joined(graph::fourier(parts_of(fitted(x, extent)), extent.axis, is_inverse));
  if (side == RealSide::Input) {
    const Array terms = joined(graph::real_fourier(fitted(x, extent).node(), extent.axis));
    return is_inverse ? conj(terms) : terms;
  }
  const Array terms = fitted(x, {extent.axis, (extent.length / 2) + 1});
  return Array(graph::inverse_real_fourier(parts_of(is_inverse ? terms : conj(terms)), extent.axis,
                                           extent.length));
}

Array transform(std::string_view operation, RealSide side, bool is_inverse, Array x,
                const Lengths& lengths, const Axes& axes, Norm norm) {
  const std::vector<Extent> extents =
      extents_of(operation, x, lengths, axes, side == RealSide::Output);
  if (side == RealSide::Input && is_complex(x.dtype()))
    fail(ErrorKind::Type, operation, ": needs a real array, not ", x.type());
  if (side != RealSide::Neither && extents.empty())
    fail(ErrorKind::Value, operation, ": needs at least one axis");
  const ops::Composition composition;
  double size = 1;
  for (std::size_t i = 0; i < extents.size(); ++i) {
    const Extent& extent = extents[side == RealSide::Output ? i : extents.size() - 1 - i];
    x = along(x, extent, &extent == &extents.back() ? side : RealSide::Neither, is_inverse);
    size *= static_cast<double>(extent.length);
  }
  return composition.finish(normalised(x, size, norm, is_inverse));
}

Array frequencies(std::string_view operation, const Array& counts, std::int64_t n,
                  const Array& spacing) {
  if (n < 1) fail(ErrorKind::Value, operation, ": n must be positive, not ", n);
  return counts * (1.0 / (n * asarray(spacing, DType::Float64)));
}

Array shifted(std::string_view operation, const Array& x, const Axes& axes, int direction) {
  const Dims listed = ops::normalize_axes(operation, axes, x.ndim());
  Dims shifts;
  for (const std::int64_t axis : listed) shifts.push_back(direction * (x.shape()[axis] / 2));
  return listed.empty() ? x : roll(x, shifts, listed);
}

}  // namespace

Array fft(const Array& x, Length n, int axis, Norm norm) {
  return transform("fft", RealSide::Neither, false, x, one_length("fft", n), axis, norm);
}
Array fftn(const Array& x, const Lengths& lengths, const Axes& axes, Norm norm) {
  return transform("fftn", RealSide::Neither, false, x, lengths, axes, norm);
}

Array ifft(const Array& x, Length n, int axis, Norm norm) {
  return transform("ifft", RealSide::Neither, true, x, one_length("ifft", n), axis, norm);
}
Array ifftn(const Array& x, const Lengths& lengths, const Axes& axes, Norm norm) {
  return transform("ifftn", RealSide::Neither, true, x, lengths, axes, norm);
}

Array rfft(const Array& x, Length n, int axis, Norm norm) {
  return transform("rfft", RealSide::Input, false, x, one_length("rfft", n), axis, norm);
}
Array rfftn(const Array& x, const Lengths& lengths, const Axes& axes, Norm norm) {
  return transform("rfftn", RealSide::Input, false, x, lengths, axes, norm);
}

Array irfft(const Array& x, Length n, int axis, Norm norm) {
  return transform("irfft", RealSide::Output, true, x, one_length("irfft", n), axis, norm);
}
Array irfftn(const Array& x, const Lengths& lengths, const Axes& axes, Norm norm) {
  return transform("irfftn", RealSide::Output, true, x, lengths, axes, norm);
}

Array hfft(const Array& x, Length n, int axis, Norm norm) {
  return transform("hfft", RealSide::Output, false, x, one_length("hfft", n), axis, norm);
}
Array hfftn(const Array& x, const Lengths& lengths, const Axes& axes, Norm norm) {
  return transform("hfftn", RealSide::Output, false, x, lengths, axes, norm);
}

Array ihfft(const Array& x, Length n, int axis, Norm norm) {
  return transform("ihfft", RealSide::Input, true, x, one_length("ihfft", n), axis, norm);
}
Array ihfftn(const Array& x, const Lengths& lengths, const Axes& axes, Norm norm) {
  return transform("ihfftn", RealSide::Input, true, x, lengths, axes, norm);
}

Array fftfreq(std::int64_t n, const Array& spacing) {
  const Array counts = ops::positions(std::max<std::int64_t>(n, 0));
  return frequencies("fftfreq", where(counts < (n + 1) / 2, counts, counts - n), n, spacing);
}

Array rfftfreq(std::int64_t n, const Array& spacing) {
  return frequencies("rfftfreq", ops::positions((std::max<std::int64_t>(n, 0) / 2) + 1), n,
                     spacing);
}

Array fftshift(const Array& x, const Axes& axes) { return shifted("fftshift", x, axes, 1); }
Array ifftshift(const Array& x, const Axes& axes) { return shifted("ifftshift", x, axes, -1); }

std::int64_t next_fast_len(std::int64_t target) {
  constexpr std::int64_t kLongest = std::int64_t{1} << 56;
  if (target < 0 || target > kLongest)
    fail(ErrorKind::Value, "next_fast_len: the target must be from 0 to 2**56, not ", target);
  return routines::fourier::smooth_length(target);
}

}  // namespace frit::fft
