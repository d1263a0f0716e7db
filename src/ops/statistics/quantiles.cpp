#include "frit/quantiles.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "frit/sorting.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"
#include "ops/statistics/weights.h"

namespace frit {
namespace {

using ops::constant;
using enum QuantileMethod;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

enum class Nans : std::uint8_t { Spread, LeftOut };

// The samples of each result, as the sorted rows of a matrix.
class Samples {
 public:
  Samples(std::string_view operation, const Array& x, const Axes& axes, bool keepdims, Nans nans)
      : reduced_(ops::normalize_axes(operation, axes, x.ndim())),
        kept_(other_axes(x.ndim(), reduced_)),
        shape_(x.shape()),
        nans_(nans),
        unsorted_(as_rows(x)),
        sorted_(unsorted_.shape()[1] > 0 ? sort(unsorted_)
                                         : full({rows(), 1}, kNan, mean(unsorted_).dtype())) {
    for (const std::int64_t axis : reduced_) shape_[axis] = 1;
    if (!keepdims) shape_ = select_axes(shape_, kept_);
  }

  const Array& unsorted() const { return unsorted_; }

  Array as_rows(const Array& x) const {
    return reshape(transpose(x, concatenated(kept_, reduced_)),
                   {element_count(select_axes(x.shape(), kept_)),
                    element_count(select_axes(x.shape(), reduced_))});
  }

  /// How many count in each row, or in all of them.
  Array count() const {
    if (nans_ == Nans::Spread || !is_inexact(sorted_.dtype())) return length();
    return count_nonzero(!isnan(sorted_), 1);
  }

  /// The element of each row at a rank, whose last axis runs over the rows or has length 1.
  Array at(const Array& rank) const {
    const Array inside =
        maximum(minimum(rank.astype(DType::Int64), count() - constant(1)), constant(0));
    const std::vector<Array> places = broadcast_arrays({ops::positions(rows()), inside});
    return Array(graph::gather(sorted_.node(), {places[0].node(), places[1].node()}));
  }

  /// Gives `estimates` the shape that the caller asked for, and the NaN that they should have.
  Array finish(Array estimates, const Shape& leading) const {
    if (nans_ == Nans::Spread && is_inexact(sorted_.dtype())) {
      const Array last = sorted_[{Slice{}, -1}];
      estimates = where(isnan(last), last, estimates);
    }
    return reshape(estimates, concatenated(leading, shape_));
  }

 private:
  std::int64_t rows() const { return unsorted_.shape()[0]; }
  std::int64_t length() const { return sorted_.shape()[1]; }

  Dims reduced_;
  Dims kept_;
  Shape shape_;
  Nans nans_;
  Array unsorted_;
  Array sorted_;
};

Array middle(std::string_view operation, Nans nans, const Array& x, const Axes& axes,
             bool keepdims) {
  const ops::Composition composition;
  const Samples samples(operation, x, axes, keepdims, nans);
  const DType dtype = is_inexact(x.dtype()) ? x.dtype() : DType::Float64;
  const Array count = samples.count();
  const Array low = samples.at((count - constant(1)) >> constant(1)).astype(dtype);
  const Array high = samples.at(count >> constant(1)).astype(dtype);
  // The sum of the one middle element with itself could overflow.
  const Array is_odd = (count & constant(1)) == constant(1);
  return composition.finish(samples.finish(where(is_odd, low, (low + high) / constant(2)), {}));
}

// Where quantile q lies among the ranks 0 to n - 1.
Array rank_of(QuantileMethod method, const Array& n, const Array& q) {
  const auto plotted = [&](double alpha, double beta) {
    return (n * q) + (constant(alpha) + (q * constant(1 - alpha - beta))) - constant(1);
  };
  Array linear = (n - constant(1)) * q;
  const Array stepped = (n * q) - constant(1);
  switch (method) {
    case InvertedCdf: return ceil(stepped);
    case AveragedInvertedCdf: return (ceil(stepped) + floor(stepped + constant(1))) / constant(2);
    case ClosestObservation: return rint(n * q) - constant(1);
    case InterpolatedInvertedCdf: return plotted(0, 1);
    case Hazen: return plotted(0.5, 0.5);
    case Weibull: return plotted(0, 0);
    case MedianUnbiased: return plotted(1.0 / 3, 1.0 / 3);
    case NormalUnbiased: return plotted(3.0 / 8, 3.0 / 8);
    case Lower: return floor(linear);
    case Higher: return ceil(linear);
    case Midpoint: return (floor(linear) + ceil(linear)) / constant(2);
    case Nearest: return rint(linear);
    case Linear: break;
  }
  return linear;
}

bool picks_a_sample(QuantileMethod method) {
  return std::ranges::count(std::array{InvertedCdf, ClosestObservation, Lower, Higher, Nearest},
                            method) > 0;
}

// Starting from the nearer end keeps the result monotone, and exact at both ends.
Array between(const Samples& samples, const Array& rank, DType dtype) {
  const Array below = floor(rank);
  const Array low = samples.at(below).astype(dtype);
  const Array high = samples.at(below + constant(1)).astype(dtype);
  const Array share = rank - below;
  return where(share >= constant(0.5), high - ((high - low) * (constant(1) - share).astype(dtype)),
               low + ((high - low) * share.astype(dtype)));
}

// The rank of the first sample at which the share of the weight reaches q.
Array weighted_rank(std::string_view operation, const Samples& samples, const Array& weights,
                    const Array& q) {
  const Array& values = samples.unsorted();
  const Array own = samples.as_rows(weights).astype(DType::Float64);
  const Array running =
      cumsum(take_along_axis(where(isnan(values), constant(0), own), argsort(values)), 1);
  const Array shares = (running / max(running, 1, true)).astype(q.dtype());
  const Array total = sum(own, 1);
  return ops::checked(
      count_nonzero((shares < expand_dims(q, -1)) | (shares == constant(0)), -1),
      any(own < constant(0), 1) | !((total > constant(0)) & isfinite(total)),
      {ErrorKind::Value,
       concat(operation, ": the weights must be finite, not negative, and not all 0")});
}

Array checked_fractions(std::string_view operation, const Array& q, double whole) {
  const std::string rule = concat(operation, ": q must lie in [0, ", static_cast<int>(whole), "]");
  Array fractions = q.astype(is_float(q.dtype()) ? q.dtype() : DType::Float64) / constant(whole);
  if (ops::is_known(q)) {
    const auto value = ops::known_value<double>(q);
    if (std::isnan(value) || value < 0 || value > whole)
      fail(ErrorKind::Value, rule, ", and is ", value);
    return fractions;
  }
  return ops::checked(fractions, !((fractions >= constant(0)) & (fractions <= constant(1))),
                      {ErrorKind::Value, rule});
}

Array estimate(std::string_view operation, Nans nans, double whole, const Array& x, const Array& q,
               const Axes& axes, const QuantileOptions& options) {
  if (is_complex(x.dtype()))
    fail(ErrorKind::Type, operation, ": needs real numbers, not ", x.dtype());
  if (options.weights && options.method != InvertedCdf) {
    fail(ErrorKind::Value, operation, ": only the method 'inverted_cdf' takes weights");
  }
  const ops::Composition composition;
  const Samples samples(operation, x, axes, options.keepdims, nans);
  const Array fractions = expand_dims(checked_fractions(operation, q, whole), -1);
  const Array rank =
      options.weights
          ? weighted_rank(operation, samples,
                          ops::aligned_weights(operation, x, axes, *options.weights), fractions)
          : rank_of(options.method, samples.count().astype(DType::Float64), fractions);
  const DType own = is_float(x.dtype()) ? x.dtype() : DType::Float64;
  const DType dtype = q.weak() ? own : promote_types(x.dtype(), fractions.dtype());
  // The integer quantiles 0 and 1 are samples too, and keep their dtype as in NumPy.
  const bool is_end = options.method == Linear && whole == 1 && !is_float(q.dtype());
  return composition.finish(samples.finish(
      is_end || picks_a_sample(options.method) ? samples.at(rank) : between(samples, rank, dtype),
      q.shape()));
}

}  // namespace

Array median(const Array& x, const Axes& axes, bool keepdims) {
  return middle("median", Nans::Spread, x, axes, keepdims);
}
Array nanmedian(const Array& x, const Axes& axes, bool keepdims) {
  return middle("nanmedian", Nans::LeftOut, x, axes, keepdims);
}
Array quantile(const Array& x, const Array& q, const Axes& axes, const QuantileOptions& options) {
  return estimate("quantile", Nans::Spread, 1, x, q, axes, options);
}
Array nanquantile(const Array& x, const Array& q, const Axes& axes,
                  const QuantileOptions& options) {
  return estimate("nanquantile", Nans::LeftOut, 1, x, q, axes, options);
}
Array percentile(const Array& x, const Array& q, const Axes& axes, const QuantileOptions& options) {
  return estimate("percentile", Nans::Spread, 100, x, q, axes, options);
}
Array nanpercentile(const Array& x, const Array& q, const Axes& axes,
                    const QuantileOptions& options) {
  return estimate("nanpercentile", Nans::LeftOut, 100, x, q, axes, options);
}

}  // namespace frit
