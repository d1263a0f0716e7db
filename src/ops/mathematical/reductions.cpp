#include "frit/reductions.h"

#include <algorithm>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "ops/complex/operations.h"
#include "ops/core/at_once.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"
#include "ops/mathematical/accumulate.h"
#include "ops/mathematical/float_product.h"

namespace frit {
namespace {

using graph::Combine;
using ops::constant;

// NumPy lets a reduction name axis 0 or -1 of a scalar.
Dims reduced_axes(std::string_view operation, const Array& x, const Axes& axes) {
  if (x.ndim() == 0 && (axes.listed == Dims{0} || axes.listed == Dims{-1})) return {};
  return ops::normalize_axes(operation, axes, x.ndim());
}

Array reduce(std::string_view operation, Combine combine, DType dtype, const Array& x,
             const Axes& axes, bool keepdims) {
  const Dims reduced = reduced_axes(operation, x, axes);
  graph::NodePtr result;
  if (combine == Combine::Multiply && is_inexact(dtype)) {
    result =
        ops::convert(ops::float_product(x.astype(dtype).astype(wide_dtype(dtype)), reduced), dtype);
  } else if (is_complex(dtype)) {
    result = ops::reduce_complex(combine, x.astype(dtype), reduced).node();
  } else {
    result = graph::reduce(ops::combine_for(combine, dtype), ops::convert(x, dtype), reduced);
  }
  if (!keepdims) return Array(std::move(result));
  Shape shape = x.shape();
  for (const std::int64_t axis : reduced) shape[axis] = 1;
  return Array(graph::reshape(std::move(result), std::move(shape)));
}

std::int64_t reduced_length(std::string_view operation, const Array& x, const Axes& axes) {
  return element_count(select_axes(x.shape(), ops::normalize_axes(operation, axes, x.ndim())));
}

Array extreme(std::string_view operation, Combine combine, const Array& x, const Axes& axes,
              bool keepdims) {
  if (x.size() == 0 && reduced_length(operation, x, axes) == 0) {
    fail(ErrorKind::Value, operation, ": an empty axis has no extreme, and the array has shape ",
         x.shape());
  }
  return reduce(operation, combine, x.dtype(), x, axes, keepdims);
}

Array position_of_extreme(std::string_view operation, Combine combine, const Array& x,
                          std::optional<int> axis, bool keepdims) {
  if (!keepdims && (!axis || (x.ndim() == 1 && (axis == 0 || axis == -1)))) {
    if (auto position = ops::find_extreme_at_once(combine, x)) return *std::move(position);
  }
  const ops::Composition composition;
  const auto [values, along] = ops::along_axis(operation, x, axis);
  const std::int64_t length = values.shape()[along];
  const Array is_extreme =
      (values == extreme(operation, combine, values, along, true)) | isnan(values);
  // Narrow positions fill a vector as the floats beside them do.
  const DType narrow = ops::fits(constant(length), DType::Int32) ? DType::Int32 : DType::Int64;
  const Array positions = ops::positions(length, values.ndim() - 1 - along).astype(narrow);
  Array first =
      min(where(is_extreme, positions, constant(length)), along, keepdims).astype(DType::Int64);
  if (keepdims && values.ndim() != x.ndim()) first = reshape(first, Shape(x.ndim(), 1));
  return composition.finish(first);
}

DType mean_dtype(const Array& x, std::optional<DType> dtype) {
  return dtype.value_or(is_inexact(x.dtype()) ? x.dtype() : DType::Float64);
}

Array average(std::string_view operation, const Array& x, const Axes& axes, bool keepdims,
              DType dtype, double ddof) {
  const double count =
      std::max(static_cast<double>(reduced_length(operation, x, axes)) - ddof, 0.0);
  return (reduce(operation, Combine::Add, dtype, x, axes, keepdims) / constant(count))
      .astype(dtype);
}

Array variance(std::string_view operation, const Array& x, const Axes& axes, bool keepdims,
               DType dtype, double ddof) {
  const Array deviations = x - average(operation, x, axes, true, dtype, 0);
  return average(operation, ops::squared_magnitude(deviations), axes, keepdims, real_dtype(dtype),
                 ddof);
}

}  // namespace

Array sum(const Array& x, const Axes& axes, bool keepdims, std::optional<DType> dtype) {
  return reduce("sum", Combine::Add, dtype.value_or(ops::accumulator_dtype(x.dtype())), x, axes,
                keepdims);
}

Array prod(const Array& x, const Axes& axes, bool keepdims, std::optional<DType> dtype) {
  return reduce("prod", Combine::Multiply, dtype.value_or(ops::accumulator_dtype(x.dtype())), x,
                axes, keepdims);
}

Array mean(const Array& x, const Axes& axes, bool keepdims, std::optional<DType> dtype) {
  const ops::Composition composition;
  return composition.finish(average("mean", x, axes, keepdims, mean_dtype(x, dtype), 0));
}

Array var(const Array& x, const Axes& axes, bool keepdims, double ddof,
          std::optional<DType> dtype) {
  const ops::Composition composition;
  return composition.finish(variance("var", x, axes, keepdims, mean_dtype(x, dtype), ddof));
}

Array stddev(const Array& x, const Axes& axes, bool keepdims, double ddof,
             std::optional<DType> dtype) {
  const ops::Composition composition;
  return composition.finish(sqrt(variance("std", x, axes, keepdims, mean_dtype(x, dtype), ddof)));
}

Array min(const Array& x, const Axes& axes, bool keepdims) {
  return extreme("min", Combine::Minimum, x, axes, keepdims);
}
Array max(const Array& x, const Axes& axes, bool keepdims) {
  return extreme("max", Combine::Maximum, x, axes, keepdims);
}
Array argmin(const Array& x, std::optional<int> axis, bool keepdims) {
  return position_of_extreme("argmin", Combine::Minimum, x, axis, keepdims);
}
Array argmax(const Array& x, std::optional<int> axis, bool keepdims) {
  return position_of_extreme("argmax", Combine::Maximum, x, axis, keepdims);
}
Array any(const Array& x, const Axes& axes, bool keepdims) {
  if (!axes.listed && !keepdims) {
    if (auto verdict = ops::decide_at_once(x, /*is_any=*/true)) return *std::move(verdict);
  }
  return reduce("any", Combine::Maximum, DType::Bool, x, axes, keepdims);
}
Array all(const Array& x, const Axes& axes, bool keepdims) {
  if (!axes.listed && !keepdims) {
    if (auto verdict = ops::decide_at_once(x, /*is_any=*/false)) return *std::move(verdict);
  }
  return reduce("all", Combine::Minimum, DType::Bool, x, axes, keepdims);
}

Array count_nonzero(const Array& x, const Axes& axes, bool keepdims) {
  if (!axes.listed && !keepdims) {
    if (auto count = ops::count_at_once(x)) return *std::move(count);
  }
  const ops::Composition composition;
  return composition.finish(
      reduce("count_nonzero", Combine::Add, DType::Int64, x.astype(DType::Bool), axes, keepdims));
}

}  // namespace frit
