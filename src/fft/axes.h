#pragma once

#include <string_view>
#include <vector>

#include "frit/fft.h"

/// The arguments that all transforms share.
namespace frit::fft {

struct Extent {
  int axis;
  /// That of the whole signal, also where only half of its terms are given.
  std::int64_t length;
};

/// With `takes_half`, the last axis holds half of the terms, which sets its default length.
std::vector<Extent> extents_of(std::string_view operation, const Array& x, const Lengths& lengths,
                               const Axes& axes, bool takes_half = false);

Lengths one_length(std::string_view operation, Length n);

/// `x` as floats or complex numbers, cut or padded to the extent.
Array fitted(const Array& x, const Extent& extent);

/// `x`, divided as `norm` says for a transform of `size` elements.
Array normalised(const Array& x, double size, Norm norm, bool is_inverse);

}  // namespace frit::fft
