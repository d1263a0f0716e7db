#include <cmath>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/autodiff.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/ndimage.h"
#include "frit/reductions.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"
#include "ops/mathematical/taps.h"
#include "signal/windows.h"

namespace frit::ndimage {
namespace {

using ops::constant;

// A longer window would take hours, and its border gigabytes.
constexpr double kLongestRadius = 1 << 24;
// A narrower Gaussian leaves its axis as it is.
constexpr double kLeastSigma = 1e-15;

template <class List>
List for_each_axis(std::string_view operation, std::string_view role, const List& list, int rank) {
  if (list.size() == 1) return List(rank, list[0]);
  if (std::ssize(list) != rank)
    fail(ErrorKind::Value, operation, ": got ", list.size(), " ", role, " for ", rank, " axes");
  return list;
}

PadMode pad_mode(Mode mode) {
  switch (mode) {
    case Mode::Reflect: return PadMode::Symmetric;
    case Mode::Nearest: return PadMode::Edge;
    case Mode::Mirror: return PadMode::Reflect;
    case Mode::Wrap:
    case Mode::GridWrap: return PadMode::Wrap;
    case Mode::Constant:
    case Mode::GridConstant: break;
  }
  return PadMode::Constant;
}

class Filter {
 public:
  Filter(std::string_view operation, const Array& x, const Border& border, const Dims& origins)
      : operation_(operation),
        modes_(for_each_axis(operation, "modes", border.modes, x.ndim())),
        cval_(border.cval),
        origins_(for_each_axis(operation, "origins", origins, x.ndim())) {}

  // With the border that a window of this shape needs.
  Array padded(Array x, const Shape& window) const {
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (window[axis] == 1) continue;
      PadWidths widths(x.ndim());
      const std::int64_t before = (window[axis] / 2) + origins_[axis];
      widths[axis] = {before, window[axis] - 1 - before};
      x = pad(x, widths, pad_mode(modes_[axis]), cval_.astype(x.dtype()));
    }
    return x;
  }

  void require_window(const Shape& window) const {
    if (window.size() != origins_.size() ||
        std::ranges::any_of(window, [](std::int64_t side) { return side < 1; }))
      fail(ErrorKind::Value, operation_, ": a window of shape ", window,
           " does not suit an array with ", origins_.size(), " axes");
    for (std::size_t axis = 0; axis < window.size(); ++axis) {
      const std::int64_t before = (window[axis] / 2) + origins_[axis];
      if (window[axis] > 1 && (before < 0 || before >= window[axis]))
        fail(ErrorKind::Value, operation_, ": the origins ", origins_,
             " are outside a window of shape ", window);
    }
  }

  // Integers are filtered in float64, and then cut towards zero.
  Array weighted(const Array& x, const Array& weights, bool skips_zeros,
                 std::int64_t divisor = 1) const {
    require_window(weights.shape());
    if (x.size() == 0) return x;
    DType working = is_inexact(x.dtype()) ? wide_dtype(x.dtype()) : DType::Float64;
    if (is_complex(weights.dtype())) working = promote_types(working, DType::Complex64);
    Array sums = signal::correlate_valid(padded(x.astype(working), weights.shape()),
                                         weights.astype(working), skips_zeros);
    // A mean of integers that is whole must not fall short by rounding.
    if (divisor != 1)
      sums = is_inexact(x.dtype()) ? sums * constant(1 / static_cast<double>(divisor))
                                   : sums / constant(divisor);
    if (x.dtype() == DType::Bool && !is_complex(working)) sums = trunc(sums);
    return is_complex(working) ? sums : sums.astype(x.dtype());
  }

  // Over the taps that are `listed`, or all of them.
  Array extreme(const Array& x, const Shape& window, const std::vector<std::int64_t>& listed,
                Array (*pick)(const Array&, const Array&)) const {
    const Array wide = padded(x, window);
    const auto samples = [&](const Array& tap) {
      return ops::shifted(wide, ops::tap_position(tap, window), x.shape());
    };
    const auto number = [&](const Array& i) {
      if (listed.empty()) return i;
      return ops::is_known(i) ? constant(listed[ops::known_value<std::int64_t>(i)])
                              : ops::element_at(asarray(listed), i);
    };
    const auto add = [&](const ops::Totals& best, const Array& i) {
      return ops::Totals{pick(best[0], samples(number(i)))};
    };
    const std::int64_t count = listed.empty() ? element_count(window) : std::ssize(listed);
    return ops::over_taps(count, signal::kUnrolledWindow, {samples(number(constant(0)))}, add)[0];
  }

 private:
  std::string_view operation_;
  std::vector<Mode> modes_;
  Array cval_;
  Dims origins_;
};

Shape along_one(int rank, int axis, std::int64_t length) {
  Shape shape(rank, 1);
  shape[axis] = length;
  return shape;
}

// The derivatives of a Gaussian follow the recurrence of Hermite's polynomials.
Array gaussian_weights(const Array& sigma, std::int64_t order, std::int64_t radius) {
  const Array x = (ops::positions((2 * radius) + 1) - constant(radius)).astype(DType::Float64);
  const Array precision = reciprocal(square(sigma));
  const Array bell = exp(constant(-0.5) * precision * x * x);
  Array weights = bell / sum(bell);
  Array lower = zeros_like(weights);
  for (std::int64_t k = 0; k < order; ++k)
    lower = std::exchange(weights, precision * ((x * weights) - (constant(k) * lower)));
  return where(abs(sigma) <= constant(kLeastSigma), x == constant(0), weights);
}

Array extreme_filter(std::string_view operation, Array x, const Array& footprint,
                     const Border& border, const Dims& origins,
                     Array (*pick)(const Array&, const Array&)) {
  const Filter filter(operation, x, border, origins);
  filter.require_window(footprint.shape());
  const auto listed = nonzero(ravel(footprint))[0].to_vector<std::int64_t>();
  if (listed.empty()) fail(ErrorKind::Value, operation, ": the footprint has no true element");
  if (x.size() == 0) return x;
  const ops::Composition composition;
  if (std::ssize(listed) < footprint.size())
    return composition.finish(filter.extreme(x, footprint.shape(), listed, pick));
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (footprint.shape()[axis] > 1)
      x = filter.extreme(x, along_one(x.ndim(), axis, footprint.shape()[axis]), {}, pick);
  }
  return composition.finish(x);
}

}  // namespace

Array correlate(const Array& x, const Array& weights, const Border& border, const Dims& origins) {
  const ops::Composition composition;
  return composition.finish(
      Filter("correlate", x, border, origins).weighted(x, conj(weights), true));
}

Array convolve(const Array& x, const Array& weights, const Border& border, const Dims& origins) {
  const ops::Composition composition;
  Dims mirrored = for_each_axis("convolve", "origins", origins, x.ndim());
  for (int axis = 0; axis < std::min(x.ndim(), weights.ndim()); ++axis)
    mirrored[axis] = -mirrored[axis] - (1 - (weights.shape()[axis] % 2));
  return composition.finish(
      Filter("convolve", x, border, mirrored).weighted(x, flip(weights), true));
}

Array uniform_filter(const Array& x, const Dims& sizes, const Border& border, const Dims& origins) {
  const ops::Composition composition;
  const Filter filter("uniform_filter", x, border, origins);
  const Dims window = for_each_axis("uniform_filter", "sizes", sizes, x.ndim());
  filter.require_window(window);
  Array result = x;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (window[axis] > 1)
      result = filter.weighted(result, ones(along_one(x.ndim(), axis, window[axis])), false,
                               window[axis]);
  }
  return composition.finish(result);
}

Array gaussian_filter(const Array& x, const Array& sigma, const Dims& orders, const Border& border,
                      double truncate, const std::optional<Dims>& radii) {
  if (!ops::broadcasts_to(sigma.shape(), {x.ndim()}))
    fail(ErrorKind::Value, "gaussian_filter: sigma has shape ", sigma.shape(), " for ", x.ndim(),
         " axes");
  const Filter filter("gaussian_filter", x, border, {0});
  const Array sigmas = broadcast_to(asarray(sigma, DType::Float64), {x.ndim()});
  const Dims order = for_each_axis("gaussian_filter", "orders", orders, x.ndim());
  const bool is_known = !radii || !sigma.node()->abstract;
  const std::vector<double> widths =
      is_known ? stop_gradient(sigmas).to_vector<double>() : std::vector<double>(x.ndim(), 1);
  const ops::Composition composition;
  Array result = x;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const double radius =
        radii
            ? static_cast<double>(for_each_axis("gaussian_filter", "radii", *radii, x.ndim())[axis])
            : std::floor((truncate * widths[axis]) + 0.5);
    const bool is_valid =
        radius >= 0 && radius <= kLongestRadius && widths[axis] >= 0 && order[axis] >= 0;
    if (!is_valid)
      fail(ErrorKind::Value,
           "gaussian_filter: sigma, order and radius must not be negative, and the radius at most "
           "2**24");
    if (widths[axis] <= kLeastSigma || (radius == 0 && order[axis] == 0)) continue;
    const Array weights =
        gaussian_weights(sigmas[axis], order[axis], static_cast<std::int64_t>(radius));
    result =
        filter.weighted(result, reshape(weights, along_one(x.ndim(), axis, weights.size())), false);
  }
  return composition.finish(result);
}

Array maximum_filter(const Array& x, const Array& footprint, const Border& border,
                     const Dims& origins) {
  return extreme_filter("maximum_filter", x, footprint, border, origins, maximum);
}

Array minimum_filter(const Array& x, const Array& footprint, const Border& border,
                     const Dims& origins) {
  return extreme_filter("minimum_filter", x, footprint, border, origins, minimum);
}

}  // namespace frit::ndimage
