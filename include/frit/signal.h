#pragma once

#include <cstdint>
#include <optional>

#include "frit/manipulation.h"
#include "frit/sampled.h"

/// Convolutions and filters, as in scipy.signal. In the mode Same, a result has the first operand's
/// shape.
namespace frit::signal {

/// Auto takes the Fourier transform for floats where that is quicker. It spreads a NaN everywhere.
enum class Method : std::uint8_t { Auto, Direct, Fft };

/// Both have one number of axes.
Array convolve(const Array& x, const Array& y, Overlap mode = Overlap::Full,
               Method method = Method::Auto);
Array correlate(const Array& x, const Array& y, Overlap mode = Overlap::Full,
                Method method = Method::Auto);
/// The other axes broadcast.
Array fftconvolve(const Array& x, const Array& y, Overlap mode = Overlap::Full,
                  const Axes& axes = {});
/// For matrices. `x` goes on beyond its edges as `pad` would have it.
Array convolve2d(const Array& x, const Array& y, Overlap mode = Overlap::Full,
                 PadMode boundary = PadMode::Constant, const Array& fillvalue = 0);

struct Filtered {
  Array y;
  /// The delays at the end, from which the next part of a signal goes on.
  Array zf;
};

/// The y with sum(a[k] y[i - k]) = sum(b[k] x[i - k]) along an axis. `zi` has the delays at the
/// start: the shape of x, but with one less than the longer of `a` and `b` along that axis.
Filtered lfilter(const Array& b, const Array& a, const Array& x, int axis = -1,
                 const std::optional<Array>& zi = {});

}  // namespace frit::signal
