#include "frit/sampled.h"

#include <algorithm>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/assembly.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "frit/sorting.h"
#include "graph/complex.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"

namespace frit {
namespace {

using graph::NodePtr;
using ops::constant;

// Rows `start` to `stop` of the first axis, which count from the end if negative.
Array rows(const Array& x, std::int64_t start, std::optional<std::int64_t> stop = {}) {
  return x[Slice{start, stop}];
}

// Positions out of range are clamped.
Array pick(const Array& vector, const Array& positions) {
  return Array(graph::gather(vector.node(), {positions.node()}));
}

// The slope, at the first of three samples, of the parabola through them.
Array slope_at_end(const Array& near_slope, const Array& far_slope, const Array& near_step,
                   const Array& far_step) {
  return near_slope + ((near_slope - far_slope) * (near_step / (near_step + far_step)));
}

// The distances between neighbours, shaped to broadcast against `values`.
Array steps_between(const Array& spacing, const Array& values) {
  const std::int64_t length = values.shape()[0];
  if (spacing.ndim() > 0 && spacing.shape() != Shape{length}) {
    fail(ErrorKind::Value, "gradient: coordinates of shape ", spacing.shape(),
         " do not fit an axis of length ", length);
  }
  Array steps =
      spacing.ndim() == 0 ? full({length - 1}, spacing) : diff(spacing.astype(DType::Float64));
  if (spacing.ndim() > 0 && is_integer(spacing.dtype())) {
    // Times in nanoseconds are too large to subtract as floats. Only a huge step wraps as an
    // integer.
    steps = where(abs(steps) < constant(0x1p62), diff(spacing.astype(DType::Int64)), steps);
  }
  return reshape(steps.astype(real_dtype(values.dtype())),
                 concatenated({length - 1}, Shape(values.ndim() - 1, 1)));
}

void check_table(const Array& xp, const Array& fp) {
  if (xp.ndim() != 1 || xp.size() == 0 || xp.shape() != fp.shape()) {
    fail(ErrorKind::Value,
         "interp: xp and fp must be vectors of one length above 0, not of shapes ", xp.shape(),
         " and ", fp.shape());
  }
}

// The line from knot `lower` to the next, for real values.
Array along_segment(const Array& at, const Array& knots, const Array& values, const Array& lower) {
  // The last knot takes the slope before it.
  const Array segment = minimum(lower, constant(knots.size() - 2));
  const auto across = [&](const Array& vector) {
    return pick(vector, segment + constant(1)) - pick(vector, segment);
  };
  const bool has_table = knots.size() > 1 && knots.size() <= at.size();
  const Array slope =
      has_table ? pick(diff(values) / diff(knots), segment) : across(values) / across(knots);
  const auto from = [&](const Array& knot) {
    return (slope * (at - pick(knots, knot))) + pick(values, knot);
  };
  const Array upper = lower + constant(1);
  const Array base = pick(values, lower);
  const Array line = from(lower);
  // From an infinite end, the line is NaN. From the other end, it is that infinity.
  const Array is_level = (at == pick(knots, lower)) | (pick(values, upper) == base);
  return where(isnan(line), where(is_level, base, from(upper)), line);
}

// The dtype of unwrapped integers. An unsigned or a narrow one could not hold a whole period.
DType unwrapped_integer(const Array& phases, const Array& period) {
  const DType dtype = ops::promote(phases, period);
  const bool is_too_narrow = period.weak() && ops::is_known(period) && !ops::fits(period, dtype);
  return dtype != DType::UInt64 && (is_unsigned(dtype) || is_too_narrow) ? DType::Int64 : dtype;
}

}  // namespace

Array interp(const Array& x, const Array& xp, const Array& fp, const std::optional<Array>& left,
             const std::optional<Array>& right) {
  check_table(xp, fp);
  const ops::Composition composition;
  const Array at = asarray(x, DType::Float64);
  const Array knots = xp.astype(DType::Float64);
  const Array values = fp.astype(promote_types(fp.dtype(), DType::Float64));
  const Array lower = maximum(searchsorted(knots, at, Side::Right) - constant(1), constant(0));
  const auto line = [&](const NodePtr& part) {
    return along_segment(at, knots, Array(part), lower).node();
  };
  Array result(graph::map_parts(values.node(), line));
  result = where(at < knots[0], left.value_or(values[0]), result);
  result = where(at > knots[-1], right.value_or(values[-1]), result);
  return composition.finish(where(isnan(at), at, result));
}

Array interp_periodic(const Array& x, const Array& xp, const Array& fp, const Array& period) {
  check_table(xp, fp);
  const ops::Composition composition;
  const Array span = ops::checked(abs(asarray(period, DType::Float64)), period == constant(0),
                                  {ErrorKind::Value, "interp: the period must not be 0"});
  const Array reduced = remainder(xp.astype(DType::Float64), span);
  const Array order = argsort(reduced);
  const auto closed = [&](const Array& table, const Array& shift) {
    const Array sorted = pick(table, order);
    return concatenate({rows(sorted, -1) - shift, sorted, rows(sorted, 0, 1) + shift});
  };
  return composition.finish(interp(remainder(asarray(x, DType::Float64), span),
                                   closed(reduced, span), closed(fp, constant(0))));
}

Array gradient(const Array& samples, const Array& spacing, int axis, int edge_order) {
  if (edge_order != 1 && edge_order != 2) {
    fail(ErrorKind::Value, "gradient: edge_order must be 1 or 2, not ", edge_order);
  }
  const int along = ops::normalize_axis("gradient", axis, samples.ndim());
  if (samples.shape()[along] <= edge_order) {
    fail(ErrorKind::Value, "gradient: axis ", along, " of shape ", samples.shape(),
         " needs at least ", edge_order + 1, " samples");
  }
  const ops::Composition composition;
  const DType dtype = is_inexact(samples.dtype()) ? samples.dtype() : DType::Float64;
  const Array values = moveaxis(samples.astype(dtype), along, 0);
  const Array steps = steps_between(spacing, values);
  const Array slopes = diff(values, 1, 0) / steps;
  const Array before = rows(steps, 0, -1);
  const Array after = rows(steps, 1);
  Array inside = (rows(values, 2) - rows(values, 0, -2)) / (before + after);
  if (spacing.ndim() > 0) {
    // With even steps, a sample has no part in its own slope, even if it is NaN.
    const Array uneven =
        ((rows(slopes, 0, -1) * after) + (rows(slopes, 1) * before)) / (before + after);
    inside = where(isnan(uneven) & all(before == after), inside, uneven);
  }
  const auto end = [&](std::int64_t near, std::int64_t far) {
    return expand_dims(edge_order == 1
                           ? slopes[near]
                           : slope_at_end(slopes[near], slopes[far], steps[near], steps[far]),
                       0);
  };
  return composition.finish(moveaxis(concatenate({end(0, 1), inside, end(-1, -2)}), 0, along));
}

Array trapezoid(const Array& samples, const std::optional<Array>& x, const Array& dx, int axis) {
  const ops::Composition composition;
  const int along = ops::normalize_axis("trapezoid", axis, samples.ndim());
  const std::int64_t count = std::max<std::int64_t>(samples.shape()[along] - 1, 0);
  Array steps = x ? diff(*x, 1, x->ndim() == 1 ? 0 : axis) : dx;
  if (x && x->ndim() == 1) {
    steps = reshape(steps, concatenated(steps.shape(), Shape(samples.ndim() - 1 - along, 1)));
  }
  const Array sides = ops::slice_axis(samples, along, samples.shape()[along] - count, count) +
                      ops::slice_axis(samples, along, 0, count);
  return composition.finish(sum(steps * sides / constant(2.0), along - samples.ndim()));
}

Array unwrap(const Array& phases, const std::optional<Array>& discontinuity, int axis,
             const Array& period) {
  const ops::Composition composition;
  const DType common = ops::promote(phases, period);
  const bool is_whole = is_integer(common);
  const DType dtype = is_whole ? unwrapped_integer(phases, period) : ops::float_dtype(common);
  const Array values = phases.astype(dtype == DType::UInt64 ? DType::Int64 : dtype);
  const Array jumps = diff(values, 1, axis);
  if (jumps.size() == 0) return composition.finish(values.astype(dtype));
  const Array span = asarray(period, values.dtype());
  const Array half = is_whole ? floor_divide(span, constant(2)) : span / constant(2);
  Array shortened = remainder(jumps + half, span) - half;
  const Array is_tie = (shortened == -half) & (half + half == span);
  shortened = where(is_tie & (jumps > constant(0)), half, shortened);
  const Array corrections =
      where(abs(jumps) < discontinuity.value_or(half), constant(0), shortened - jumps);
  return composition.finish(
      (values + cumulative_sum(corrections, axis, std::nullopt, true)).astype(dtype));
}

Array polyval(const Array& coefficients, const Array& x) {
  if (coefficients.ndim() == 0) fail(ErrorKind::Value, "polyval: the coefficients need an axis");
  const ops::Composition composition;
  Array value = zeros_like(x);
  for (const Array& coefficient : unstack(coefficients)) value = (value * x) + coefficient;
  return composition.finish(value);
}

}  // namespace frit
