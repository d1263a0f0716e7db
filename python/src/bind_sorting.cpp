#include "base/fail.h"
#include "binding.h"
#include "frit/quantiles.h"
#include "frit/sorting.h"

namespace frit::python {
namespace {

using OptionalAxis = std::optional<int>;
using Sorter = Array (*)(const Array&, OptionalAxis, bool);
using Partitioner = Array (*)(const Array&, const Dims&, OptionalAxis);
using Estimator = Array (*)(const Array&, const Array&, const Axes&, const QuantileOptions&);

// Every sort is stable, so `kind` and `stable` have nothing to choose.
void check_choices(const char* name, const Anything& kind, const Anything& order) {
  if (!kind.is_none()) {
    choice_index(name, nb::str(kind).c_str(),
                 {"quicksort", "mergesort", "heapsort", "stable", "introselect"});
  }
  if (!order.is_none()) fail(ErrorKind::Value, name, ": order is for arrays with fields");
}

auto sorter(const char* name, Sorter function) {
  return [=](const Array& x, OptionalAxis axis, const Anything& kind, const Anything& order,
             const Anything& /*stable*/, bool descending) {
    check_choices(name, kind, order);
    return function(x, axis, descending);
  };
}

auto partitioner(const char* name, Partitioner function) {
  return [=](const Array& x, const Dims& kth, OptionalAxis axis, const Anything& kind,
             const Anything& order) {
    check_choices(name, kind, order);
    return function(x, kth, axis);
  };
}

void sort_in_place(Handle& self, int axis, const Anything& kind, const Anything& order,
                   const Anything& /*stable*/, bool descending) {
  check_choices("sort", kind, order);
  self.update([&](const Array& x) { return sort(x, axis, descending); });
}

void partition_in_place(Handle& self, const Dims& kth, int axis, const Anything& kind,
                        const Anything& order) {
  check_choices("partition", kind, order);
  self.update([&](const Array& x) { return partition(x, kth, axis); });
}

void def_median(nb::module_& module, const char* name,
                Array (*function)(const Array&, const Axes&, bool), const char* doc) {
  const auto call = [=](const Array& x, const Axes& axes, const Anything& out, bool /*overwrite*/,
                        bool keepdims) -> ArrayObject {
    return deliver(name, function(x, axes, keepdims), out);
  };
  module.def(name, call, "a"_a, "axis"_a = nb::none(), "out"_a = nb::none(),
             "overwrite_input"_a = false, "keepdims"_a = false, doc);
}

void def_quantile(nb::module_& module, const char* name, Estimator function, const char* doc) {
  const auto call = [=](const Array& x, const Array& q, const Axes& axes, const Anything& out,
                        bool /*overwrite*/, const char* method, bool keepdims,
                        const std::optional<Array>& weights) -> ArrayObject {
    const auto how = choose<QuantileMethod>(
        name, method,
        {"inverted_cdf", "averaged_inverted_cdf", "closest_observation",
         "interpolated_inverted_cdf", "hazen", "weibull", "linear", "median_unbiased",
         "normal_unbiased", "lower", "higher", "midpoint", "nearest"});
    return deliver(name, function(x, q, axes, {how, keepdims, weights}), out);
  };
  module.def(name, call, "a"_a, "q"_a, "axis"_a = nb::none(), "out"_a = nb::none(),
             "overwrite_input"_a = false, "method"_a = "linear", "keepdims"_a = false,
             nb::kw_only(), "weights"_a = nb::none(), doc);
}

}  // namespace

void bind_sorting(nb::module_& module) {
  const auto axis = "axis"_a.none() = -1;
  const auto kind = "kind"_a = nb::none();
  const auto order = "order"_a = nb::none();
  const auto stable = "stable"_a = nb::none();
  const auto descending = "descending"_a = false;
  module.def("sort", sorter("sort", sort), "a"_a, axis, kind, order, nb::kw_only(), stable,
             descending, "A sorted copy. Equal elements keep their order, and NaN comes last.");
  array_class().def("sort", sort_in_place, "axis"_a = -1, kind, order, nb::kw_only(), stable,
                    descending, "Sort in place.");
  def_with_method(module, "argsort", sorter("argsort", argsort), axis, kind, order, nb::kw_only(),
                  stable, descending, "The positions that sort takes its elements from.");
  module.def("lexsort", lexsort, "keys"_a, "axis"_a = -1,
             "The positions that sort by the last key, then by the one before it, and so on.");
  module.def("partition", partitioner("partition", partition), "a"_a, "kth"_a, axis, kind, order,
             "A copy with element kth in its sorted place. frit sorts the others too.");
  array_class().def("partition", partition_in_place, "kth"_a, "axis"_a = -1, kind, order,
                    "Partition in place.");
  def_with_method(module, "argpartition", partitioner("argpartition", argpartition), "kth"_a, axis,
                  kind, order, "The positions that partition takes its elements from.");

  module.def("top_k", top_k, "x"_a, "k"_a, nb::kw_only(), "axis"_a = -1,
             "The k greatest elements along an axis, from the greatest down, and their positions.");

  def_median(module, "median", median, "The middle element over the axes, or the mean of two.");
  def_median(module, "nanmedian", nanmedian, "median, leaving NaN out.");
  def_quantile(module, "quantile", quantile,
               "The values below which the shares q of the elements lie.");
  def_quantile(module, "nanquantile", nanquantile, "quantile, leaving NaN out.");
  def_quantile(module, "percentile", percentile, "quantile, for q from 0 to 100.");
  def_quantile(module, "nanpercentile", nanpercentile, "percentile, leaving NaN out.");
}

}  // namespace frit::python
