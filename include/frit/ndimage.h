#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "frit/array.h"

/// Filters and interpolation on arrays of any rank, as in scipy.ndimage. A result has the input's
/// dtype.
namespace frit::ndimage {

/// How an array goes on beyond its edges. For (a b c d), to the left:
enum class Mode : std::uint8_t {
  Reflect,       ///< c b a
  Constant,      ///< `cval`. `map_coordinates` gives it at once, with no interpolation towards it.
  Nearest,       ///< a a a
  Mirror,        ///< d c b
  Wrap,          ///< b c d. For `map_coordinates` the two ends are one point.
  GridConstant,  ///< The same as Constant, but interpolated.
  GridWrap,      ///< b c d
};

struct Border {
  /// One for all axes, or one for each.
  std::vector<Mode> modes = {Mode::Reflect};
  Array cval = 0.0;
};

// A list of sizes, origins or orders has one entry for all axes, or one for each. A positive origin
// moves the window towards the start.

Array correlate(const Array& x, const Array& weights, const Border& border = {},
                const Dims& origins = {0});
Array convolve(const Array& x, const Array& weights, const Border& border = {},
               const Dims& origins = {0});
Array uniform_filter(const Array& x, const Dims& sizes = {3}, const Border& border = {},
                     const Dims& origins = {0});

/// `sigma` is a scalar, or a vector with one for each axis. The window reaches `radii` elements to
/// each side, by default `truncate` times sigma, whose value must then be known. `orders` are those
/// of the derivatives that it takes.
Array gaussian_filter(const Array& x, const Array& sigma, const Dims& orders = {0},
                      const Border& border = {}, double truncate = 4,
                      const std::optional<Dims>& radii = {});

/// Over the true places of `footprint`, which is read at the call. NaN wins.
Array maximum_filter(const Array& x, const Array& footprint, const Border& border = {},
                     const Dims& origins = {0});
Array minimum_filter(const Array& x, const Array& footprint, const Border& border = {},
                     const Dims& origins = {0});

/// The spline of an order from 0 to 5 through the elements, at the points whose positions along
/// axis i are `coordinates[i]`. Without `prefilter`, the elements are the spline's coefficients.
Array map_coordinates(const Array& x, const Array& coordinates, int order = 3,
                      Mode mode = Mode::Constant, const Array& cval = 0.0, bool prefilter = true);

}  // namespace frit::ndimage
