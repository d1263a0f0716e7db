#include <cmath>

#include "base/fail.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/ndimage.h"
#include "frit/reductions.h"
#include "ops/core/operands.h"

namespace frit::ndimage {
namespace {

using ops::constant;

// SciPy puts this border around an array whose mode its prefilter cannot follow.
constexpr std::int64_t kBorder = 12;

std::vector<double> poles_of(int order) {
  switch (order) {
    case 2: return {-0.17157287525380990};
    case 3: return {-0.26794919243112271};
    case 4: return {-0.36134122590022018, -0.013725429297339121};
    default: return {-0.43057534709997379, -0.043096288203264654};
  }
}

// The recursive prefilter's response falls so fast that a window can stand for it, and a window
// needs no sweep in order.
Array spline_coefficients(Array x, int order, Mode mode) {
  const double precision = real_dtype(x.dtype()) == DType::Float32 ? 1e-8 : 1e-17;
  for (const double pole : poles_of(order)) {
    const auto radius = static_cast<int>(std::log(precision) / std::log(-pole));
    std::vector<double> response((2 * radius) + 1);
    double weight = (1 - pole) / (1 + pole);
    for (int k = 0; k <= radius; ++k, weight *= pole)
      response[radius - k] = response[radius + k] = weight;
    for (int axis = 0; axis < x.ndim(); ++axis) {
      Shape window(x.ndim(), 1);
      window[axis] = std::ssize(response);
      x = correlate(x, reshape(asarray(response), window), {{mode}});
    }
  }
  return x;
}

// How the coefficients go on beyond the edges.
Mode extension(Mode mode) {
  return mode == Mode::Constant || mode == Mode::Wrap ? Mode::Mirror : mode;
}

Array brought_inside(const Array& position, std::int64_t length, Mode mode) {
  const auto folded = [&](std::int64_t period, std::int64_t turn) {
    const Array place = position % constant(period);
    return where(place < constant(length), place, constant(turn) - place);
  };
  if (length > 1 && mode == Mode::Mirror) return folded((2 * length) - 2, (2 * length) - 2);
  if (mode == Mode::Reflect) return folded(2 * length, (2 * length) - 1);
  if (mode == Mode::GridWrap) return position % constant(length);
  return clip(position, constant(0), constant(length - 1));
}

// Cox and de Boor's recurrence, at a share of the way between two knots.
std::vector<Array> spline_weights(const Array& share, int order) {
  std::vector<Array> weights = {ones_like(share)};
  for (int degree = 1; degree <= order; ++degree) {
    std::vector<Array> next;
    Array carried = constant(0);
    for (int j = 0; j < degree; ++j) {
      const Array part = weights[j] * constant(1.0 / degree);
      next.push_back(carried + ((constant(j + 1) - share) * part));
      carried = (share + constant(degree - 1 - j)) * part;
    }
    next.push_back(carried);
    weights = std::move(next);
  }
  return weights;
}

struct Neighbour {
  Array position;
  Array weight;
  Array is_outside;
};

struct Spline {
  Array coefficients;
  Array cval;
  bool fills;
  std::vector<std::vector<Neighbour>> neighbours;

  Array sum_from(std::size_t axis, const graph::Nodes& positions, const Array& is_outside) const {
    if (axis == neighbours.size()) {
      const Array value(graph::gather(coefficients.node(), positions));
      return fills ? where(is_outside, cval, value) : value;
    }
    std::optional<Array> total;
    for (const Neighbour& each : neighbours[axis]) {
      graph::Nodes longer = positions;
      longer.push_back(each.position.node());
      const Array term = each.weight * sum_from(axis + 1, longer, is_outside | each.is_outside);
      total = total ? *total + term : term;
    }
    return *total;
  }
};

std::vector<Neighbour> neighbours_of(Array coordinate, std::int64_t length, int order, Mode mode,
                                     DType dtype) {
  const Array last = constant(length - 1);
  if (mode == Mode::Wrap && length > 1)
    coordinate = where(coordinate > last, coordinate % last,
                       where(coordinate < constant(0), last - ((-coordinate) % last), coordinate));
  if (order % 2 == 0) coordinate += constant(0.5);
  Array knot = floor(coordinate);
  // Where the array ends, the slope is that from inside, and not the mirror image's.
  if (order == 1 && length > 1 && mode != extension(mode))
    knot = where(coordinate == last, knot - constant(1), knot);
  constexpr double kFarthest = 1e18;
  const Array first = clip(knot, constant(-kFarthest), constant(kFarthest)).astype(DType::Int64) -
                      constant(order / 2);
  std::vector<Neighbour> found;
  for (const Array& weight : spline_weights((coordinate - knot).astype(dtype), order)) {
    const Array position = first + constant(std::ssize(found));
    found.push_back({brought_inside(position, length, extension(mode)), weight,
                     (position < constant(0)) | (position > last)});
  }
  return found;
}

}  // namespace

Array map_coordinates(const Array& x, const Array& coordinates, int order, Mode mode,
                      const Array& cval, bool prefilter) {
  if (order < 0 || order > 5)
    fail(ErrorKind::Value, "map_coordinates: the order must be from 0 to 5, not ", order);
  if (x.ndim() == 0 || x.size() == 0 || coordinates.ndim() == 0 ||
      coordinates.shape()[0] != x.ndim() || is_complex(coordinates.dtype())) {
    fail(ErrorKind::Value, "map_coordinates: an array of shape ", x.shape(),
         " must not be empty, and needs real coordinates with a first axis of length ", x.ndim(),
         ", not ", coordinates.type());
  }
  const ops::Composition composition;
  const DType working = is_inexact(x.dtype()) ? wide_dtype(x.dtype()) : DType::Float64;
  Spline spline{x.astype(working), cval.astype(working), mode == Mode::GridConstant};
  Array points = coordinates.astype(promote_types(coordinates.dtype(), real_dtype(working)));
  if (prefilter && order > 1) {
    Mode filtered_as = extension(mode);
    if (mode == Mode::Nearest || spline.fills) {
      spline.coefficients = pad(spline.coefficients, {{kBorder, kBorder}},
                                spline.fills ? PadMode::Constant : PadMode::Edge, spline.cval);
      points += constant(kBorder);
      filtered_as = spline.fills ? Mode::Mirror : Mode::Reflect;
    }
    spline.coefficients = spline_coefficients(spline.coefficients, order, filtered_as);
  }
  Array is_outside = false;
  for (const Array& coordinate : unstack(points)) {
    const std::int64_t length = spline.coefficients.shape()[spline.neighbours.size()];
    spline.neighbours.push_back(
        neighbours_of(coordinate, length, order, mode, real_dtype(working)));
    is_outside |= !((coordinate >= constant(0)) & (coordinate <= constant(length - 1)));
  }
  Array result = spline.sum_from(0, {}, false);
  if (mode == Mode::Constant) result = where(is_outside, spline.cval, result);
  if (!is_inexact(x.dtype())) result = trunc(result + copysign(constant(0.5), result));
  return composition.finish(result.astype(x.dtype()));
}

}  // namespace frit::ndimage
