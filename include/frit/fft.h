#pragma once

#include <cstdint>
#include <optional>

#include "frit/array.h"

/// Discrete Fourier and cosine transforms of any length, as in numpy.fft and scipy.fft. `n` cuts
/// the axis, or pads it with zeros. Single precision stays single, and integers become float64.
namespace frit::fft {

/// Which direction divides by the length: the inverse, both by its root, or the forward one.
enum class Norm : std::uint8_t { Backward, Ortho, Forward };

using Length = std::optional<std::int64_t>;

Array fft(const Array& x, Length n = {}, int axis = -1, Norm norm = Norm::Backward);
Array ifft(const Array& x, Length n = {}, int axis = -1, Norm norm = Norm::Backward);
/// The first n / 2 + 1 terms for a real x. The inverse gives `n` elements, by default an even
/// number.
Array rfft(const Array& x, Length n = {}, int axis = -1, Norm norm = Norm::Backward);
Array irfft(const Array& x, Length n = {}, int axis = -1, Norm norm = Norm::Backward);
/// The same for a signal with Hermitian symmetry, whose spectrum is real.
Array hfft(const Array& x, Length n = {}, int axis = -1, Norm norm = Norm::Backward);
Array ihfft(const Array& x, Length n = {}, int axis = -1, Norm norm = Norm::Backward);

// Along several axes: by default all, or as many of the last as there are `lengths`. A length of -1
// is the axis's own. The last of the axes is the real one.
using Lengths = std::optional<Dims>;
Array fftn(const Array& x, const Lengths& lengths = {}, const Axes& axes = {},
           Norm norm = Norm::Backward);
Array ifftn(const Array& x, const Lengths& lengths = {}, const Axes& axes = {},
            Norm norm = Norm::Backward);
Array rfftn(const Array& x, const Lengths& lengths = {}, const Axes& axes = {},
            Norm norm = Norm::Backward);
Array irfftn(const Array& x, const Lengths& lengths = {}, const Axes& axes = {},
             Norm norm = Norm::Backward);
Array hfftn(const Array& x, const Lengths& lengths = {}, const Axes& axes = {},
            Norm norm = Norm::Backward);
Array ihfftn(const Array& x, const Lengths& lengths = {}, const Axes& axes = {},
             Norm norm = Norm::Backward);

inline Array fft2(const Array& x) { return fftn(x, {}, {-2, -1}); }
inline Array ifft2(const Array& x) { return ifftn(x, {}, {-2, -1}); }
inline Array rfft2(const Array& x) { return rfftn(x, {}, {-2, -1}); }
inline Array irfft2(const Array& x, const Lengths& lengths = {}) {
  return irfftn(x, lengths, {-2, -1});
}

/// Cosine transforms of types 1 to 4.
Array dct(const Array& x, int type = 2, Length n = {}, int axis = -1, Norm norm = Norm::Backward);
Array idct(const Array& x, int type = 2, Length n = {}, int axis = -1, Norm norm = Norm::Backward);
Array dctn(const Array& x, int type = 2, const Lengths& lengths = {}, const Axes& axes = {},
           Norm norm = Norm::Backward);
Array idctn(const Array& x, int type = 2, const Lengths& lengths = {}, const Axes& axes = {},
            Norm norm = Norm::Backward);

/// The frequencies of the terms, for samples that are `spacing` apart.
Array fftfreq(std::int64_t n, const Array& spacing = 1.0);
Array rfftfreq(std::int64_t n, const Array& spacing = 1.0);
/// Moves the frequency 0 to the middle, and back.
Array fftshift(const Array& x, const Axes& axes = {});
Array ifftshift(const Array& x, const Axes& axes = {});
/// The least length from `target` on that has no prime factor above 5.
std::int64_t next_fast_len(std::int64_t target);

}  // namespace frit::fft
