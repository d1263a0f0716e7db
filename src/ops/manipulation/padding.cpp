#include "frit/padding.h"

#include <algorithm>

#include "base/fail.h"
#include "base/function_ref.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/quantiles.h"
#include "frit/reductions.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"

namespace frit {
namespace {

using ops::constant;
using ops::slice_axis;

// One end of an axis. Both ends are treated as the far one: `inside` ends at the edge.
struct End {
  Array inside;
  int axis;
  int side;
  std::int64_t width;

  std::int64_t length() const { return inside.shape()[axis]; }
  Array nearest(std::int64_t count) const {
    if (length() == 0) {
      fail(ErrorKind::Value, "pad: axis ", axis, " of shape ", inside.shape(),
           " is empty, so only a constant can pad it");
    }
    return slice_axis(inside, axis, length() - count, count);
  }
  Array filled(const Array& values) const {
    Shape shape = inside.shape();
    shape[axis] = width;
    return full(shape, values, inside.dtype());
  }
};

void check_pairs(std::string_view role, const PadWidths& pairs, const Array& x) {
  if (std::ssize(pairs) != x.ndim()) {
    fail(ErrorKind::Value, "pad: ", pairs.size(), " pairs of ", role, " do not match shape ",
         x.shape());
  }
  for (const auto& [before, after] : pairs) {
    if (before < 0 || after < 0) {
      fail(ErrorKind::Value, "pad: ", role, " must not be negative, and are ", Dims{before, after});
    }
  }
}

Array pad_ends(const Array& x, const PadWidths& widths, FunctionRef<Array(const End&)> border) {
  check_pairs("widths", widths, x);
  const ops::Composition composition;
  Array padded = asarray(x);
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const auto [before, after] = widths[axis];
    std::vector<Array> parts;
    if (before > 0) parts.push_back(flip(border({flip(padded, axis), axis, 0, before}), axis));
    parts.push_back(padded);
    if (after > 0) parts.push_back(border({padded, axis, 1, after}));
    padded = concatenate(parts, axis);
  }
  return composition.finish(padded);
}

Array summary(PadStatistic statistic, const Array& x, int axis) {
  switch (statistic) {
    case PadStatistic::Maximum: return max(x, axis, true);
    case PadStatistic::Minimum: return min(x, axis, true);
    case PadStatistic::Mean: return mean(x, axis, true);
    case PadStatistic::Median: break;
  }
  return median(x, axis, true);
}

Array value_for(const End& end, const Array& values) {
  return broadcast_to(values, {end.inside.ndim(), 2})[{end.axis, end.side}];
}

}  // namespace

Array pad_with_statistic(const Array& x, const PadWidths& widths, PadStatistic statistic,
                         const std::optional<PadWidths>& lengths) {
  if (lengths) check_pairs("stat_length", *lengths, x);
  return pad_ends(x, widths, [&](const End& end) {
    std::int64_t count = end.length();
    if (lengths) {
      const auto [before, after] = (*lengths)[end.axis];
      count = std::min(count, end.side == 0 ? before : after);
    }
    // In their own order, so that both ends of a whole axis get the same bits.
    const Array elements = end.side == 0 ? flip(end.nearest(count), end.axis) : end.nearest(count);
    const Array value = summary(statistic, elements, end.axis);
    return end.filled(is_integer(x.dtype()) ? round(value, 0) : value);
  });
}

Array pad_with_constants(const Array& x, const PadWidths& widths, const Array& values) {
  return pad_ends(x, widths, [&](const End& end) { return end.filled(value_for(end, values)); });
}

Array pad_with_ramp(const Array& x, const PadWidths& widths, const Array& values) {
  return pad_ends(x, widths, [&](const End& end) {
    const Array edge = squeeze(end.nearest(1), end.axis);
    const Array inwards = linspace(value_for(end, values), edge, end.width, false, x.dtype());
    return moveaxis(flip(inwards, 0), 0, end.axis);
  });
}

Array pad_with_odd_reflection(const Array& x, const PadWidths& widths, PadMode mode) {
  return pad_ends(x, widths, [&](const End& end) {
    if (end.length() <= 1) return end.filled(end.nearest(1));
    End grown = end;
    while (grown.length() < end.length() + end.width) {
      const std::int64_t skipped = mode == PadMode::Reflect ? 1 : 0;
      const std::int64_t count =
          std::min(grown.length() - skipped, end.length() + end.width - grown.length());
      const Array mirrored =
          slice_axis(grown.inside, end.axis, grown.length() - 1 - skipped, count, -1);
      const Array next = (constant(2) * grown.nearest(1)) - mirrored;
      grown.inside = concatenate({grown.inside, next.astype(x.dtype())}, end.axis);
    }
    return grown.nearest(end.width);
  });
}

}  // namespace frit
