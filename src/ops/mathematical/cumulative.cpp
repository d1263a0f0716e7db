#include "base/fail.h"
#include "frit/creation.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "graph/sequences.h"
#include "ops/complex/operations.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"
#include "ops/mathematical/accumulate.h"

namespace frit {
namespace {

using graph::Combine;

Array accumulate(std::string_view operation, Combine combine, const Array& x,
                 std::optional<int> axis, std::optional<DType> dtype) {
  const ops::Composition composition;
  const auto [values, along] =
      ops::along_axis(operation, x.astype(dtype.value_or(ops::accumulator_dtype(x.dtype()))), axis);
  if (values.size() == 0) return values;
  if (is_complex(values.dtype())) {
    return composition.finish(
        moveaxis(ops::accumulate_complex(combine, moveaxis(values, along, -1)), -1, along));
  }
  return composition.finish(
      Array(graph::accumulate(ops::combine_for(combine, values.dtype()), values.node(), along)));
}

Array accumulate_as_standard(std::string_view operation, Combine combine, const Array& x,
                             std::optional<int> axis, std::optional<DType> dtype,
                             bool include_initial) {
  if (!axis && x.ndim() > 1) {
    fail(ErrorKind::Value, operation, ": name an axis of the array of shape ", x.shape());
  }
  Array totals = accumulate(operation, combine, x, axis, dtype);
  if (!include_initial) return totals;
  const int along = ops::normalize_axis(operation, axis.value_or(0), totals.ndim());
  Shape edge = totals.shape();
  edge[along] = 1;
  return concatenate({(combine == Combine::Add ? zeros : ones)(edge, totals.dtype()), totals},
                     along);
}

}  // namespace

Array cumsum(const Array& x, std::optional<int> axis, std::optional<DType> dtype) {
  return accumulate("cumsum", Combine::Add, x, axis, dtype);
}
Array cumprod(const Array& x, std::optional<int> axis, std::optional<DType> dtype) {
  return accumulate("cumprod", Combine::Multiply, x, axis, dtype);
}
Array cummin(const Array& x, std::optional<int> axis) {
  return accumulate("cummin", Combine::Minimum, x, axis, x.dtype());
}
Array cummax(const Array& x, std::optional<int> axis) {
  return accumulate("cummax", Combine::Maximum, x, axis, x.dtype());
}

Array cumulative_sum(const Array& x, std::optional<int> axis, std::optional<DType> dtype,
                     bool include_initial) {
  return accumulate_as_standard("cumulative_sum", Combine::Add, x, axis, dtype, include_initial);
}
Array cumulative_prod(const Array& x, std::optional<int> axis, std::optional<DType> dtype,
                      bool include_initial) {
  return accumulate_as_standard("cumulative_prod", Combine::Multiply, x, axis, dtype,
                                include_initial);
}

}  // namespace frit
