#include <algorithm>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"

namespace frit {
namespace {

// Fills in the -1 of `shape`, if that lets it hold `size` elements. Returns whether it holds them.
bool complete_shape(Shape& shape, std::int64_t size) {
  std::int64_t* unknown = nullptr;
  std::int64_t known = 1;
  for (std::int64_t& length : shape) {
    if (length == -1 && unknown == nullptr) {
      unknown = &length;
    } else if (length < 0 || __builtin_mul_overflow(known, length, &known)) {
      return false;
    }
  }
  if (unknown == nullptr) return known == size;
  if (known == 0 || size % known != 0) return false;
  *unknown = size / known;
  return true;
}

}  // namespace

Array reshape(const Array& x, Shape shape) {
  if (!complete_shape(shape, x.size())) {
    fail(ErrorKind::Value, "reshape: cannot reshape an array of shape ", x.shape(), " into shape ",
         shape, ". The lengths must multiply to ", x.size(), ", and at most one may be -1");
  }
  return Array(graph::reshape(x.node(), std::move(shape)));
}

Array ravel(const Array& x) { return Array(graph::reshape(x.node(), {x.size()})); }

Array transpose(const Array& x, const Axes& axes) {
  Dims permutation = ops::normalize_axes("transpose", axes, x.ndim());
  if (!axes.listed) std::ranges::reverse(permutation);
  if (permutation.size() != x.shape().size()) {
    fail(ErrorKind::Value, "transpose: axes ", permutation, " must name each axis of shape ",
         x.shape());
  }
  return Array(graph::transpose(x.node(), std::move(permutation)));
}

Array swapaxes(const Array& x, int first, int second) {
  Dims permutation = other_axes(x.ndim(), {});
  std::swap(permutation[ops::normalize_axis("swapaxes", first, x.ndim())],
            permutation[ops::normalize_axis("swapaxes", second, x.ndim())]);
  return Array(graph::transpose(x.node(), std::move(permutation)));
}

Array matrix_transpose(const Array& x) {
  if (x.ndim() < 2)
    fail(ErrorKind::Value, "matrix_transpose: needs at least two axes, and got shape ", x.shape());
  return swapaxes(x, -1, -2);
}

Array moveaxis(const Array& x, const Dims& source, const Dims& destination) {
  const Dims from = ops::normalize_axes("moveaxis", source, x.ndim());
  const Dims to = ops::normalize_axes("moveaxis", destination, x.ndim());
  if (from.size() != to.size()) {
    fail(ErrorKind::Value, "moveaxis: source ", source, " and destination ", destination,
         " must name as many axes");
  }
  const Dims sources = concatenated(from, other_axes(x.ndim(), from));
  const Dims places = concatenated(to, other_axes(x.ndim(), to));
  Dims permutation(sources.size(), 0);
  for (std::size_t i = 0; i < sources.size(); ++i) permutation[places[i]] = sources[i];
  return Array(graph::transpose(x.node(), std::move(permutation)));
}

Array moveaxis(const Array& x, int source, int destination) {
  return moveaxis(x, Dims{source}, Dims{destination});
}

Array squeeze(const Array& x, const Axes& axes) {
  Dims dropped;
  for (const std::int64_t axis : ops::normalize_axes("squeeze", axes, x.ndim())) {
    if (x.shape()[axis] == 1) {
      dropped.push_back(axis);
    } else if (axes.listed) {
      fail(ErrorKind::Value, "squeeze: axis ", axis, " of shape ", x.shape(),
           " does not have length 1");
    }
  }
  return Array(graph::reshape(x.node(), select_axes(x.shape(), other_axes(x.ndim(), dropped))));
}

Array expand_dims(const Array& x, const Axes& axes) {
  if (!axes.listed) fail(ErrorKind::Type, "expand_dims: name the position of each new axis");
  const int rank = x.ndim() + static_cast<int>(axes.listed->size());
  const Dims kept = other_axes(rank, ops::normalize_axes("expand_dims", axes, rank));
  Shape shape(rank, 1);
  for (int axis = 0; axis < x.ndim(); ++axis) shape[kept[axis]] = x.shape()[axis];
  return Array(graph::reshape(x.node(), std::move(shape)));
}

Array flip(const Array& x, const Axes& axes) {
  Dims starts(x.ndim(), 0);
  Dims steps(x.ndim(), 1);
  for (const std::int64_t axis : ops::normalize_axes("flip", axes, x.ndim())) {
    starts[axis] = x.shape()[axis] - 1;
    steps[axis] = -1;
  }
  return Array(graph::slice(x.node(), starts, steps, x.shape()));
}

Shape broadcast_shapes(const Shape& first, const Shape& second) {
  return ops::broadcast_shapes("broadcast_shapes", first, second);
}

Array broadcast_to(const Array& x, Shape shape) {
  if (!ops::broadcasts_to(x.shape(), shape)) {
    fail(ErrorKind::Value, "broadcast_to: could not broadcast shape ", x.shape(), " to ", shape,
         ". Only axes of length 1 can stretch");
  }
  return Array(graph::broadcast(x.node(), std::move(shape)));
}

std::vector<Array> broadcast_arrays(const std::vector<Array>& arrays) {
  Shape shape;
  for (const Array& x : arrays) shape = ops::broadcast_shapes("broadcast_arrays", shape, x.shape());
  std::vector<Array> results;
  results.reserve(arrays.size());
  for (const Array& x : arrays) results.push_back(broadcast_to(x, shape));
  return results;
}

Array diagonal(const Array& x, std::int64_t offset, int axis1, int axis2) {
  if (x.ndim() < 2)
    fail(ErrorKind::Value, "diagonal: needs at least two axes, and got shape ", x.shape());
  const Dims pair = ops::normalize_axes("diagonal", {axis1, axis2}, x.ndim());
  const std::int64_t rows = x.shape()[pair[0]];
  const std::int64_t columns = x.shape()[pair[1]];
  offset = std::clamp(offset, -rows, columns);
  const std::int64_t row = std::max<std::int64_t>(-offset, 0);
  const std::int64_t column = std::max<std::int64_t>(offset, 0);

  const ops::Composition composition;
  const Dims batch = other_axes(x.ndim(), pair);
  const Array flat = reshape(transpose(x, concatenated(batch, pair)),
                             concatenated(select_axes(x.shape(), batch), {rows * columns}));
  return composition.finish(ops::slice_axis(flat, flat.ndim() - 1, (row * columns) + column,
                                            std::min(rows - row, columns - column), columns + 1));
}

Array diag(const Array& x, std::int64_t k) {
  if (x.ndim() == 2) return diagonal(x, k);
  if (x.ndim() != 1)
    fail(ErrorKind::Value, "diag: needs a vector or a matrix, and got shape ", x.shape());
  const Array by_column = pad(x, {{std::max<std::int64_t>(k, 0), std::max<std::int64_t>(-k, 0)}});
  return where(eye(by_column.size(), {}, k, DType::Bool), by_column, zeros({}, x.dtype()));
}

Array diff(const Array& x, int n, int axis) {
  if (n < 0) fail(ErrorKind::Value, "diff: the order must not be negative, and is ", n);
  if (x.ndim() == 0) fail(ErrorKind::Value, "diff: needs at least one axis, and got a scalar");
  axis = ops::normalize_axis("diff", axis, x.ndim());
  const ops::Composition composition;
  Array result = x;
  for (; n > 0 && result.shape()[axis] > 0; --n) {
    const std::int64_t count = result.shape()[axis] - 1;
    const Array later = ops::slice_axis(result, axis, 1, count);
    const Array earlier = ops::slice_axis(result, axis, 0, count);
    result = x.dtype() == DType::Bool ? later != earlier : later - earlier;
  }
  return composition.finish(result);
}

}  // namespace frit
