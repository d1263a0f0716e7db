#include "frit/placing.h"

#include <algorithm>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/reductions.h"
#include "ops/core/axes.h"
#include "ops/core/beside.h"
#include "ops/core/operands.h"
#include "ops/indexing/selection.h"

namespace frit {
namespace {

using ops::constant;

// Positions in [0, length), unless the mode leaves it to the caller to refuse the others.
Array brought_into_range(std::string_view operation, const Array& indices, std::int64_t length,
                         TakeMode mode) {
  if (mode == TakeMode::Fill) fail(ErrorKind::Value, operation, ": has no mode 'fill'");
  if (indices.size() > 0 && indices.dtype() != DType::Bool)
    ops::require_integers(operation, "the indices", indices);
  const Array positions = ops::as_positions(indices);
  if (mode == TakeMode::Wrap) return remainder(positions, constant(length));
  return mode == TakeMode::Clip ? clip(positions, constant(0), constant(length - 1)) : positions;
}

Array mask_for(std::string_view operation, const Array& x, const Array& mask) {
  if (mask.size() != x.size()) {
    fail(ErrorKind::Value, operation, ": a mask of shape ", mask.shape(),
         " does not have the size of an array of shape ", x.shape());
  }
  return reshape(mask.astype(DType::Bool), x.shape());
}

// Windows along one axis, which becomes their starts. Their own axis is added at the end.
//
// Copies of the axis, laid end to end and cut into rows that are one longer, shift by one in each
// row. These are all views, so a kernel reads `x` itself, and the gradient is a sum of shifts.
Array slide(const Array& x, int axis, std::int64_t window) {
  const std::int64_t length = x.shape()[axis];
  if (window < 0 || window > length) {
    fail(ErrorKind::Value, "sliding_window_view: a window of ", window, " does not fit in axis ",
         axis, " of shape ", x.shape());
  }
  const auto with_lengths = [&](const Shape& lengths) {
    const Shape before(x.shape().begin(), x.shape().begin() + axis);
    return concatenated(concatenated(before, lengths), drop_leading(x.shape(), axis + 1));
  };
  const std::int64_t starts = length - window + 1;
  const std::int64_t shifts = std::min(window, starts);
  const Array copies = broadcast_to(expand_dims(x, axis), with_lengths({shifts + 1, length}));
  const Array line = reshape(copies, with_lengths({(shifts + 1) * length}));
  const Array rows = reshape(ops::slice_axis(line, axis, 0, shifts * (length + 1)),
                             with_lengths({shifts, length + 1}));
  const Array shifted = ops::slice_axis(rows, axis + 1, 0, std::max(window, starts));
  return moveaxis(shifted, shifts == window ? axis : axis + 1, -1);
}

}  // namespace

Array compress(const Array& condition, const Array& x, std::optional<int> axis) {
  if (condition.ndim() != 1) {
    fail(ErrorKind::Value, "compress: the condition must be a vector, not ", condition.type());
  }
  return take(x, nonzero(condition)[0].with_weak(true), axis);
}

Array choose(const Array& index, const std::vector<Array>& choices, TakeMode mode) {
  if (choices.empty()) fail(ErrorKind::Value, "choose: needs at least one choice");
  const ops::Composition composition;
  const std::int64_t count = std::ssize(choices);
  Array chosen = brought_into_range("choose", index, count, mode);
  if (mode == TakeMode::Raise) {
    chosen = ops::checked(
        chosen, (chosen < constant(0)) | (chosen >= constant(count)),
        {ErrorKind::Value, concat("choose: {} does not name one of the ", count, " choices")},
        chosen);
  }
  Array result = asarray(choices[0], result_type(choices));
  for (std::int64_t i = 0; i < count; ++i) {
    result = where(chosen == constant(i), asarray(choices[i], result.dtype()), result);
  }
  return composition.finish(result);
}

Array resize(const Array& x, Shape shape) {
  check_representable({x.dtype(), shape});
  if (x.size() == 0) return ops::beside(x, zeros(std::move(shape), x.dtype()));
  const ops::Composition composition;
  const std::int64_t size = element_count(shape);
  const Array repeated = tile(ravel(x), {divide_rounding_up(size, x.size())});
  return composition.finish(reshape(ops::slice_axis(repeated, 0, 0, size), std::move(shape)));
}

Array sliding_window_view(const Array& x, const Shape& window, const Axes& axes) {
  const Dims listed = axes.listed.value_or(other_axes(x.ndim(), {}));
  if (listed.size() != window.size()) {
    fail(ErrorKind::Value, "sliding_window_view: a window of shape ", window,
         " needs one length for each of the axes ", listed);
  }
  const ops::Composition composition;
  Array windows = x;
  for (std::size_t i = 0; i < window.size(); ++i) {
    windows =
        slide(windows, ops::normalize_axis("sliding_window_view", listed[i], x.ndim()), window[i]);
  }
  return composition.finish(windows);
}

Array put(const Array& x, const Array& indices, const Array& values, TakeMode mode) {
  const ops::Composition composition;
  const Array positions = ravel(brought_into_range("put", indices, x.size(), mode));
  if (values.size() == 0) return x;
  const Array fitted = resize(asarray(values, x.dtype()), positions.shape());
  return composition.finish(reshape(update(ravel(x), {positions}, fitted), x.shape()));
}

Array putmask(const Array& x, const Array& mask, const Array& values) {
  const ops::Composition composition;
  const Array is_set = mask_for("putmask", x, mask);
  if (values.size() == 0) return x;
  return composition.finish(where(is_set, resize(asarray(values, x.dtype()), x.shape()), x));
}

Array place(const Array& x, const Array& mask, const Array& values) {
  const ops::Composition composition;
  const Array is_set = mask_for("place", x, mask);
  if (values.size() == 0) {
    if (any(is_set).item<bool>()) fail(ErrorKind::Value, "place: there are no values to place");
    return x;
  }
  const Array ranks = reshape(cumsum(is_set) - constant(1), x.shape());
  return composition.finish(
      where(is_set, take(asarray(values, x.dtype()), ranks, std::nullopt, TakeMode::Wrap), x));
}

Array fill_diagonal(const Array& x, const Array& values, bool wrap) {
  const Shape& shape = x.shape();
  if (x.ndim() < 2 || (x.ndim() > 2 && shape != Shape(shape.size(), shape[0]))) {
    fail(ErrorKind::Value, "fill_diagonal: shape ", shape, " has no main diagonal");
  }
  if (values.size() == 0) return x;
  const ops::Composition composition;
  if (wrap && x.ndim() == 2) {
    return composition.finish(put(x, arange(0, x.size(), shape[1] + 1), values, TakeMode::Clip));
  }
  const std::int64_t length = std::min(shape[0], shape[1]);
  return composition.finish(update(x, Indices(shape.size(), ops::positions(length)),
                                   resize(asarray(values, x.dtype()), {length})));
}

Array put_along_axis(const Array& x, const Array& indices, const Array& values,
                     std::optional<int> axis) {
  const ops::Composition composition;
  const auto [target, along] = ops::along_axis("put_along_axis", x, axis);
  if (!is_integer(indices.dtype())) {
    fail(ErrorKind::Index, "put_along_axis: the indices must be of an integer type, not ",
         indices.dtype());
  }
  if (indices.ndim() != target.ndim()) {
    fail(ErrorKind::Value, "put_along_axis: indices of shape ", indices.shape(),
         " must have as many axes as the array of shape ", target.shape());
  }
  Indices places;
  for (int each = 0; each < target.ndim(); ++each) {
    places.emplace_back(
        each == along ? indices : ops::positions(target.shape()[each], target.ndim() - 1 - each));
  }
  return composition.finish(reshape(update(target, places, values), x.shape()));
}

}  // namespace frit
