#include "base/fail.h"
#include "binding.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/piecewise.h"
#include "frit/reductions.h"
#include "frit/statistics.h"
#include "ops/core/operands.h"

namespace frit::python {
namespace {

using OptionalDType = std::optional<DType>;
using OptionalArray = std::optional<Array>;
using Binary = Array (*)(const Array&, const Array&);
using Plain = Array (*)(const Array&, const Axes&, bool);
using Total = Array (*)(const Array&, const Axes&, bool, OptionalDType);
using Running = Array (*)(const Array&, std::optional<int>, OptionalDType);

// As in NumPy, those that leave NaN out are not methods.
template <class Function, class... Extras>
void def_reduction(nb::module_& module, const char* name, const Function& function,
                   const Extras&... extras) {
  if (std::string_view(name).starts_with("nan")) {
    module.def(name, function, "a"_a, extras...);
  } else {
    def_with_method(module, name, function, extras...);
  }
}

struct Reduction {
  Array x;
  Axes axes;
  bool keepdims;
  std::optional<Array> initial;
  std::optional<Array> mask;

  // The elements that the mask leaves out become `filler`.
  Array masked(const Array& filler) const {
    return mask ? where(broadcast_to(*mask, x.shape()), x, asarray(filler, x.dtype())) : x;
  }
};

Array total(Total function, Binary join, int neutral, const Reduction& given, OptionalDType dtype) {
  const Array result = function(given.masked(neutral), given.axes, given.keepdims, dtype);
  return given.initial ? join(result, asarray(*given.initial, result.dtype())) : result;
}

void def_total(nb::module_& module, const char* name, Total function, Binary join, int neutral,
               const char* doc) {
  const auto call = [=](Array x, Axes axes, OptionalDType dtype, const Anything& out, bool keepdims,
                        const OptionalArray& initial, const OptionalArray& mask) -> ArrayObject {
    return deliver(name,
                   total(function, join, neutral,
                         {std::move(x), std::move(axes), keepdims, initial, mask}, dtype),
                   out);
  };
  def_reduction(module, name, call, "axis"_a = nb::none(), "dtype"_a = nb::none(),
                "out"_a = nb::none(), "keepdims"_a = false, "initial"_a = nb::none(),
                "where"_a = nb::none(), doc);
}

// `summing` treats NaN as `function` does, and serves under a mask.
void def_mean(nb::module_& module, const char* name, Total function, Total summing,
              const char* doc) {
  const auto call = [=](const Array& x, const Axes& axes, OptionalDType dtype, const Anything& out,
                        bool keepdims, const OptionalArray& mask) -> ArrayObject {
    if (!mask) return deliver(name, function(x, axes, keepdims, dtype), out);
    const DType result = dtype.value_or(is_inexact(x.dtype()) ? x.dtype() : DType::Float64);
    const Array kept = where(broadcast_to(*mask, x.shape()), x, zeros({}, x.dtype()));
    const Array count = count_nonzero(logical_and(*mask, !isnan(kept)), axes, keepdims);
    return deliver(name, (summing(kept, axes, keepdims, result) / count).astype(result), out);
  };
  def_reduction(module, name, call, "axis"_a = nb::none(), "dtype"_a = nb::none(),
                "out"_a = nb::none(), "keepdims"_a = false, nb::kw_only(), "where"_a = nb::none(),
                doc);
}

Array extreme(const char* name, Plain function, Binary join, const Reduction& given) {
  if (!given.initial) {
    if (given.mask) fail(ErrorKind::Value, name, ": where needs an initial value as well");
    return function(given.x, given.axes, given.keepdims);
  }
  const Array initial = asarray(*given.initial, given.x.dtype());
  if (given.x.size() == 0) return full(any(given.x, given.axes, given.keepdims).shape(), initial);
  return join(function(given.masked(initial), given.axes, given.keepdims), initial);
}

void def_extreme(nb::module_& module, const char* name, Plain function, Binary join,
                 const char* doc) {
  const auto call = [=](Array x, Axes axes, const Anything& out, bool keepdims,
                        const OptionalArray& initial, const OptionalArray& mask) -> ArrayObject {
    return deliver(
        name,
        extreme(name, function, join, {std::move(x), std::move(axes), keepdims, initial, mask}),
        out);
  };
  def_reduction(module, name, call, "axis"_a = nb::none(), "out"_a = nb::none(),
                "keepdims"_a = false, "initial"_a = nb::none(), "where"_a = nb::none(), doc);
}

void def_spread(nb::module_& module, const char* name, bool is_root, const char* doc) {
  const bool skips_nan = std::string_view(name).starts_with("nan");
  const auto call = [=](const Array& x, const Axes& axes, OptionalDType dtype, const Anything& out,
                        const Array& given, bool keepdims, const OptionalArray& mask,
                        const OptionalArray& mean, const OptionalArray& correction) -> ArrayObject {
    if (correction && given.item<double>() != 0)
      fail(ErrorKind::Value, name, ": give ddof or correction, not both");
    const Array ddof = correction.value_or(given);
    if (!mask && !mean && !skips_nan && ops::is_known(ddof)) {
      return deliver(
          name, (is_root ? stddev : var)(x, axes, keepdims, ops::known_value<double>(ddof), dtype),
          out);
    }
    const Array result = variance(x, axes, {keepdims, ddof, dtype, mask, mean, skips_nan});
    return deliver(name, is_root ? sqrt(result) : result, out);
  };
  def_reduction(module, name, call, "axis"_a = nb::none(), "dtype"_a = nb::none(),
                "out"_a = nb::none(), "ddof"_a = 0, "keepdims"_a = false, nb::kw_only(),
                "where"_a = nb::none(), "mean"_a = nb::none(), "correction"_a = nb::none(), doc);
}

template <class Axis>
void def_plain(nb::module_& module, const char* name, Array (*function)(const Array&, Axis, bool),
               const char* doc) {
  const auto call = [=](const Array& x, Axis axis, const Anything& out,
                        bool keepdims) -> ArrayObject {
    return deliver(name, function(x, axis, keepdims), out);
  };
  def_reduction(module, name, call, "axis"_a = nb::none(), "out"_a = nb::none(),
                "keepdims"_a = false, doc);
}

void def_logical(nb::module_& module, const char* name, Plain function, bool neutral,
                 const char* doc) {
  const auto call = [=](const Array& x, const Axes& axes, const Anything& out, bool keepdims,
                        const OptionalArray& mask) -> ArrayObject {
    const Reduction given{x, axes, keepdims, std::nullopt, mask};
    return deliver(name, function(given.masked(neutral), axes, keepdims), out);
  };
  def_reduction(module, name, call, "axis"_a = nb::none(), "out"_a = nb::none(),
                "keepdims"_a = false, nb::kw_only(), "where"_a = nb::none(), doc);
}

void def_running(nb::module_& module, const char* name, Running function, const char* doc) {
  def_reduction(module, name, with_out(name, function), "axis"_a = nb::none(),
                "dtype"_a = nb::none(), "out"_a = nb::none(), doc);
}

void def_cumulative(nb::module_& module, const char* name,
                    Array (*function)(const Array&, std::optional<int>, OptionalDType, bool),
                    const char* doc) {
  const auto call = [=](const Array& x, std::optional<int> axis, OptionalDType dtype,
                        const Anything& out, bool include_initial) -> ArrayObject {
    return deliver(name, function(x, axis, dtype, include_initial), out);
  };
  module.def(name, call, "x"_a, nb::kw_only(), "axis"_a = nb::none(), "dtype"_a = nb::none(),
             "out"_a = nb::none(), "include_initial"_a = false, doc);
}

Array covariance(const Array& x, const OptionalArray& y, bool rowvar, bool bias,
                 const OptionalArray& ddof, const OptionalArray& counts,
                 const OptionalArray& weights, OptionalDType dtype) {
  return asarray(cov(x, y, rowvar, ddof.value_or(bias ? 0 : 1), counts, weights), dtype);
}

Array correlation(const Array& x, const OptionalArray& y, bool rowvar, OptionalDType dtype) {
  return asarray(corrcoef(x, y, rowvar), dtype);
}

Anything averaged(const Array& x, const Axes& axes, const OptionalArray& weights, bool with_total,
                  bool keepdims) {
  const Array result = average(x, axes, weights, keepdims);
  return with_total ? nb::make_tuple(result, total_weight(x, axes, weights, keepdims))
                    : wrap(result);
}

void def_statistics(nb::module_& module) {
  def_total(module, "nansum", nansum, add, 0, "sum, leaving NaN out.");
  def_total(module, "nanprod", nanprod, multiply, 1, "prod, leaving NaN out.");
  def_mean(module, "nanmean", nanmean, nansum, "mean, leaving NaN out.");
  def_spread(module, "nanvar", false, "var, leaving NaN out.");
  def_spread(module, "nanstd", true, "std, leaving NaN out.");
  def_extreme(module, "nanmin", nanmin, fmin, "min, leaving NaN out.");
  def_extreme(module, "nanmax", nanmax, fmax, "max, leaving NaN out.");
  def_plain(module, "nanargmin", nanargmin, "argmin, leaving NaN out.");
  def_plain(module, "nanargmax", nanargmax, "argmax, leaving NaN out.");
  def_running(module, "nancumsum", nancumsum, "cumsum, leaving NaN out.");
  def_running(module, "nancumprod", nancumprod, "cumprod, leaving NaN out.");
  def_plain(module, "ptp", ptp, "max - min over the axes.");
  module.def("average", averaged, "a"_a, "axis"_a = nb::none(), "weights"_a = nb::none(),
             "returned"_a = false, nb::kw_only(), "keepdims"_a = false,
             "The weighted mean over the axes, and on request the sum of the weights.");
  module.def("cov", covariance, "m"_a, "y"_a = nb::none(), "rowvar"_a = true, "bias"_a = false,
             "ddof"_a = nb::none(), "fweights"_a = nb::none(), "aweights"_a = nb::none(),
             nb::kw_only(), "dtype"_a = nb::none(),
             "The covariances of the rows, or else of the columns.");
  module.def("corrcoef", correlation, "x"_a, "y"_a = nb::none(), "rowvar"_a = true, nb::kw_only(),
             "dtype"_a = nb::none(),
             "The correlation coefficients of the rows, or else of the columns.");
  module.def("digitize", digitize, "x"_a, "bins"_a, "right"_a = false,
             "The bin that each element falls in, between edges that ascend or descend.");
}

}  // namespace

void bind_reductions(nb::module_& module) {
  def_total(module, "sum", sum, add, 0,
            "The sum over the axes. Small integers are summed in 64 bits.");
  def_total(module, "prod", prod, multiply, 1, "The product over the axes.");
  def_mean(module, "mean", mean, sum, "The average over the axes.");
  def_spread(module, "var", false, "The variance over the axes, divided by n - ddof.");
  def_spread(module, "std", true, "The square root of the variance.");
  def_extreme(module, "min", min, minimum, "The least element over the axes. NaN wins.");
  def_extreme(module, "max", max, maximum, "The greatest element over the axes. NaN wins.");
  def_logical(module, "any", any, false, "Whether any element is non-zero.");
  def_logical(module, "all", all, true, "Whether every element is non-zero.");
  def_plain(module, "argmin", argmin, "The position of the first least element, or the first NaN.");
  def_plain(module, "argmax", argmax, "The position of the first greatest element, or first NaN.");
  def_running(module, "cumsum", cumsum, "Running sums, of the flat array if there is no axis.");
  def_running(module, "cumprod", cumprod, "Running products, of the flat array without an axis.");
  def_cumulative(module, "cumulative_sum", cumulative_sum,
                 "Running sums along an axis, with a first 0 on request.");
  def_cumulative(module, "cumulative_prod", cumulative_prod,
                 "Running products along an axis, with a first 1 on request.");
  module.attr("amin") = module.attr("min");
  module.attr("amax") = module.attr("max");
  module.def("count_nonzero", count_nonzero, "a"_a, "axis"_a = nb::none(), nb::kw_only(),
             "keepdims"_a = false, "How many elements are non-zero.");
  module.def("cummin", cummin, "a"_a, "axis"_a = nb::none(), "The least element so far.");
  module.def("cummax", cummax, "a"_a, "axis"_a = nb::none(), "The greatest element so far.");
  def_statistics(module);
}

}  // namespace frit::python
