#pragma once

#include <optional>

#include "frit/array.h"

/// Summaries of samples, beyond those of reductions.h.
namespace frit {

// These leave NaN out. Where nothing is left, a sum is 0, a product is 1 and the others are NaN.
Array nansum(const Array& x, const Axes& axes = {}, bool keepdims = false,
             std::optional<DType> dtype = {});
Array nanprod(const Array& x, const Axes& axes = {}, bool keepdims = false,
              std::optional<DType> dtype = {});
Array nanmean(const Array& x, const Axes& axes = {}, bool keepdims = false,
              std::optional<DType> dtype = {});
Array nanvar(const Array& x, const Axes& axes = {}, bool keepdims = false, double ddof = 0,
             std::optional<DType> dtype = {});
Array nanstd(const Array& x, const Axes& axes = {}, bool keepdims = false, double ddof = 0,
             std::optional<DType> dtype = {});
Array nanmin(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array nanmax(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array nancumsum(const Array& x, std::optional<int> axis = {}, std::optional<DType> dtype = {});
Array nancumprod(const Array& x, std::optional<int> axis = {}, std::optional<DType> dtype = {});
/// Where all elements are NaN, these two are a value error.
Array nanargmin(const Array& x, std::optional<int> axis = {}, bool keepdims = false);
Array nanargmax(const Array& x, std::optional<int> axis = {}, bool keepdims = false);

/// The rarer options of `var` and `nanvar`.
struct VarianceOptions {
  bool keepdims = false;
  Array ddof = 0;
  std::optional<DType> dtype;
  /// Only the elements where it holds count.
  std::optional<Array> mask;
  /// The mean if it is known, in the shape that `keepdims` gives.
  std::optional<Array> mean;
  bool skips_nan = false;
};
Array variance(const Array& x, const Axes& axes, const VarianceOptions& options);

/// max - min.
Array ptp(const Array& x, const Axes& axes = {}, bool keepdims = false);

/// The weighted mean. The weights have the shape of `x`, or that of the axes, and must not sum to
/// 0.
Array average(const Array& x, const Axes& axes = {}, const std::optional<Array>& weights = {},
              bool keepdims = false);

/// The sum of the weights that `average` divides by, in the shape of its result.
Array total_weight(const Array& x, const Axes& axes = {}, const std::optional<Array>& weights = {},
                   bool keepdims = false);

/// The covariances of the rows of `x` and of `y`, or with `rowvar` false of their columns. For each
/// observation, `counts` says how often it occurred and `weights` how reliable it is.
Array cov(const Array& x, const std::optional<Array>& y = {}, bool rowvar = true,
          const Array& ddof = 1, const std::optional<Array>& counts = {},
          const std::optional<Array>& weights = {});
/// Pearson's correlation coefficients of the same variables.
Array corrcoef(const Array& x, const std::optional<Array>& y = {}, bool rowvar = true);

/// The bin that each element falls in, between edges that ascend or descend. With `right`, a bin
/// holds its upper edge instead of its lower one.
Array digitize(const Array& x, const Array& edges, bool right = false);

}  // namespace frit
