#include "frit/statistics.h"

#include <algorithm>
#include <limits>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/assembly.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/products.h"
#include "frit/reductions.h"
#include "ops/complex/operations.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"
#include "ops/statistics/weights.h"

namespace frit {
namespace {

using ops::constant;
using Extreme = Array (*)(const Array&, const Axes&, bool);

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Array replace_nan(const Array& x, double replacement) {
  return is_inexact(x.dtype()) ? where(isnan(x), constant(replacement), x) : x;
}

Array count_numbers(const Array& x, const Axes& axes, bool keepdims) {
  return count_nonzero(logical_not(isnan(x)), axes, keepdims);
}

Array nan_extreme(Extreme extreme, double loser, const Array& x, const Axes& axes, bool keepdims) {
  const ops::Composition composition;
  const Array found = extreme(replace_nan(x, loser), axes, keepdims);
  if (!is_inexact(x.dtype())) return composition.finish(found);
  return composition.finish(where(all(isnan(x), axes, keepdims), constant(kNan), found));
}

Array nan_position(std::string_view operation, Extreme extreme, const Array& x,
                   std::optional<int> axis, bool keepdims) {
  const ops::Composition composition;
  const Array best = extreme(x, axis ? Axes(*axis) : Axes(), true);
  return composition.finish(
      ops::checked(argmax(x == best, axis, keepdims), isnan(best),
                   {ErrorKind::Value, concat(operation, ": all the elements of a slice are NaN")}));
}

Array as_rows(const Array& x, bool rowvar) {
  if (x.ndim() > 2) fail(ErrorKind::Value, "cov: needs a vector or a matrix, not ", x.type());
  return (rowvar || x.ndim() < 2 ? atleast_2d(x) : transpose(x))
      .astype(promote_types(x.dtype(), DType::Float64));
}

DType averaging_dtype(const Array& x, const std::optional<Array>& weights) {
  const DType dtype = is_inexact(x.dtype()) ? x.dtype() : DType::Float64;
  return weights ? promote_types(dtype, weights->dtype()) : dtype;
}

Array observation_weights(std::string_view name, const Array& given, const Array& rows) {
  if (given.shape() != Shape{rows.shape()[1]}) {
    fail(ErrorKind::Value, "cov: ", name, " of shape ", given.shape(), " do not fit ",
         rows.shape()[1], " observations");
  }
  const Array weights = asarray(given, DType::Float64);
  return ops::checked(weights, weights < constant(0),
                      {ErrorKind::Value, concat("cov: ", name, " must not be negative")});
}

}  // namespace

Array ops::aligned_weights(std::string_view operation, const Array& x, const Axes& axes,
                           const Array& weights) {
  if (weights.shape() == x.shape()) return weights;
  const Dims averaged = ops::normalize_axes(operation, axes, x.ndim());
  if (!axes.listed || weights.shape() != select_axes(x.shape(), averaged)) {
    fail(ErrorKind::Value, operation, ": weights of shape ", weights.shape(),
         " fit neither the shape ", x.shape(), " nor the axes that are named");
  }
  const Shape padded = concatenated(weights.shape(), Shape(x.ndim() - weights.ndim(), 1));
  const Dims leading = other_axes(weights.ndim(), {});
  return broadcast_to(moveaxis(reshape(weights, padded), leading, averaged), x.shape());
}

Array nansum(const Array& x, const Axes& axes, bool keepdims, std::optional<DType> dtype) {
  const ops::Composition composition;
  return composition.finish(sum(replace_nan(x, 0), axes, keepdims, dtype));
}

Array nanprod(const Array& x, const Axes& axes, bool keepdims, std::optional<DType> dtype) {
  const ops::Composition composition;
  return composition.finish(prod(replace_nan(x, 1), axes, keepdims, dtype));
}

Array nanmean(const Array& x, const Axes& axes, bool keepdims, std::optional<DType> dtype) {
  if (!is_inexact(x.dtype())) return mean(x, axes, keepdims, dtype);
  const ops::Composition composition;
  const Array total = nansum(x, axes, keepdims, dtype);
  return composition.finish((total / count_numbers(x, axes, keepdims)).astype(total.dtype()));
}

Array nanvar(const Array& x, const Axes& axes, bool keepdims, double ddof,
             std::optional<DType> dtype) {
  return variance(x, axes, {.keepdims = keepdims, .ddof = ddof, .dtype = dtype, .skips_nan = true});
}

Array variance(const Array& x, const Axes& axes, const VarianceOptions& options) {
  const ops::Composition composition;
  const DType dtype = options.dtype.value_or(is_inexact(x.dtype()) ? x.dtype() : DType::Float64);
  const bool skips_nan = options.skips_nan && is_inexact(x.dtype());
  Array counts = broadcast_to(asarray(options.mask.value_or(true), DType::Bool), x.shape());
  if (skips_nan) counts &= ~isnan(x);
  const auto total = [&](const Array& terms, bool keepdims, DType in) {
    return sum(where(counts, terms, zeros({}, terms.dtype())), axes, keepdims, in);
  };
  const auto count = [&](bool keepdims) { return count_nonzero(counts, axes, keepdims); };
  const Array centre =
      options.mean ? *options.mean : (total(x, true, dtype) / count(true)).astype(dtype);
  const Array squares =
      total(ops::squared_magnitude(x - centre), options.keepdims, real_dtype(dtype));
  const Array freedom = count(options.keepdims) - options.ddof;
  const Array divisor = where(freedom > constant(0), freedom, constant(skips_nan ? kNan : 0.0));
  return composition.finish((squares / divisor).astype(squares.dtype()));
}

Array nanstd(const Array& x, const Axes& axes, bool keepdims, double ddof,
             std::optional<DType> dtype) {
  return sqrt(nanvar(x, axes, keepdims, ddof, dtype));
}

Array nanmin(const Array& x, const Axes& axes, bool keepdims) {
  return nan_extreme(min, kInfinity, x, axes, keepdims);
}

Array nanmax(const Array& x, const Axes& axes, bool keepdims) {
  return nan_extreme(max, -kInfinity, x, axes, keepdims);
}

Array nancumsum(const Array& x, std::optional<int> axis, std::optional<DType> dtype) {
  return cumsum(replace_nan(x, 0), axis, dtype);
}

Array nancumprod(const Array& x, std::optional<int> axis, std::optional<DType> dtype) {
  return cumprod(replace_nan(x, 1), axis, dtype);
}

Array nanargmin(const Array& x, std::optional<int> axis, bool keepdims) {
  return nan_position("nanargmin", nanmin, x, axis, keepdims);
}

Array nanargmax(const Array& x, std::optional<int> axis, bool keepdims) {
  return nan_position("nanargmax", nanmax, x, axis, keepdims);
}

Array ptp(const Array& x, const Axes& axes, bool keepdims) {
  const ops::Composition composition;
  return composition.finish(max(x, axes, keepdims) - min(x, axes, keepdims));
}

Array average(const Array& x, const Axes& axes, const std::optional<Array>& weights,
              bool keepdims) {
  if (!weights) return mean(x, axes, keepdims);
  const ops::Composition composition;
  const Array aligned =
      ops::aligned_weights("average", x, axes, weights->astype(averaging_dtype(x, weights)));
  const Array total = sum(aligned, axes, keepdims);
  return composition.finish(
      ops::checked(sum(x * aligned, axes, keepdims) / total, total == constant(0),
                   {ErrorKind::ZeroDivision, "average: the weights sum to 0"}));
}

Array total_weight(const Array& x, const Axes& axes, const std::optional<Array>& weights,
                   bool keepdims) {
  const DType dtype = averaging_dtype(x, weights);
  return sum(weights ? ops::aligned_weights("average", x, axes, weights->astype(dtype))
                     : ones(x.shape(), dtype),
             axes, keepdims);
}

Array cov(const Array& x, const std::optional<Array>& y, bool rowvar, const Array& ddof,
          const std::optional<Array>& counts, const std::optional<Array>& weights) {
  const ops::Composition composition;
  const Array rows = y ? vstack({as_rows(x, rowvar), as_rows(*y, rowvar)}) : as_rows(x, rowvar);
  const auto products = [&](const Array& left, const Array& right, const Array& freedom) {
    return composition.finish(
        squeeze(matmul(left, conj(transpose(right))) / maximum(freedom, constant(0.0))));
  };
  if (!counts && !weights) {
    const Array centred = rows - mean(rows, 1, true);
    return products(centred, centred, constant(rows.shape()[1]) - ddof);
  }
  const Array reliability = weights ? observation_weights("aweights", *weights, rows) : constant(1);
  Array both = reliability;
  if (counts) {
    const Array times = observation_weights("fweights", *counts, rows);
    both *= ops::checked(times, times != rint(times),
                         {ErrorKind::Type, "cov: fweights must be whole numbers"});
  }
  const Array centred = rows - average(rows, 1, both, true);
  const Array total = sum(both);
  return products(centred, centred * both, total - (ddof * sum(both * reliability) / total));
}

Array corrcoef(const Array& x, const std::optional<Array>& y, bool rowvar) {
  const ops::Composition composition;
  const Array covariances = atleast_2d(cov(x, y, rowvar));
  const Array deviations = sqrt(real(diagonal(covariances)));
  // Rounding can leave a coefficient just beyond 1.
  return composition.finish(squeeze(
      clip(covariances / expand_dims(deviations, 1) / deviations, constant(-1), constant(1))));
}

Array digitize(const Array& x, const Array& edges, bool right) {
  if (edges.ndim() != 1) {
    fail(ErrorKind::Value, "digitize: the edges must be a vector, not ", edges.type());
  }
  if (is_complex(x.dtype())) fail(ErrorKind::Type, "digitize: complex numbers have no bins");
  const Side side = right ? Side::Left : Side::Right;
  if (edges.size() < 2) return searchsorted(edges, x, side);
  const ops::Composition composition;
  const Array descends = edges[0] > edges[-1];
  const Array ascending = where(descends, flip(edges), edges);
  const Array found = searchsorted(ascending, x, side);
  const std::int64_t gaps = edges.size() - 1;
  return composition.finish(
      ops::checked(where(descends, constant(edges.size()) - found, found),
                   ops::slice_axis(ascending, 0, 0, gaps) > ops::slice_axis(ascending, 0, 1, gaps),
                   {ErrorKind::Value, "digitize: the edges must ascend or descend"}));
}

}  // namespace frit
