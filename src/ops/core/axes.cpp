#include "ops/core/axes.h"

#include <algorithm>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/manipulation.h"
#include "graph/build.h"

namespace frit::ops {

int normalize_axis(std::string_view operation, std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail(ErrorKind::Axis, operation, ": axis ", axis, " is out of bounds for array of dimension ",
         rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Dims normalize_axes(std::string_view operation, const Axes& axes, int rank) {
  if (!axes.listed) return other_axes(rank, {});
  Dims normalized;
  for (const std::int64_t given : *axes.listed) {
    const int axis = normalize_axis(operation, given, rank);
    if (std::ranges::find(normalized, axis) != normalized.end()) {
      fail(ErrorKind::Value, operation, ": axis ", axis, " is repeated in ", *axes.listed);
    }
    normalized.push_back(axis);
  }
  return normalized;
}

AlongAxis along_axis(std::string_view operation, const Array& x, std::optional<int> axis) {
  // NumPy lets these operations treat a scalar as a vector.
  const Array array = axis && x.ndim() > 0 ? x.with_weak(false) : ravel(x);
  return {array, normalize_axis(operation, axis.value_or(0), array.ndim())};
}

Array slice_axis(const Array& x, int axis, std::int64_t start, std::int64_t count,
                 std::int64_t step) {
  Shape shape = x.shape();
  Dims starts(shape.size(), 0);
  Dims steps(shape.size(), 1);
  shape[axis] = count;
  starts[axis] = start;
  steps[axis] = step;
  return Array(graph::slice(x.node(), starts, steps, std::move(shape)));
}

Array positions(std::int64_t length, int trailing) {
  Shape shape(trailing + 1, 1);
  shape[0] = length;
  return Array(graph::reshape(graph::iota(length), std::move(shape)));
}

}  // namespace frit::ops
