#include <algorithm>

#include "base/fail.h"
#include "base/function_ref.h"
#include "base/shape_math.h"
#include "frit/assembly.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"

namespace frit {
namespace {

using ops::slice_axis;

std::int64_t checked_product(std::string_view operation, std::int64_t length, std::int64_t count) {
  if (count < 0) fail(ErrorKind::Value, operation, ": cannot repeat ", count, " times");
  std::int64_t product = 0;
  if (__builtin_mul_overflow(length, count, &product)) {
    fail(ErrorKind::Value, operation, ": ", count, " copies of ", length, " elements are too many");
  }
  return product;
}

// Broadcasts along a new axis at `position`, which is `axis` or the one after, and merges the two.
Array stretch(std::string_view operation, const Array& x, int axis, int position,
              std::int64_t count) {
  if (count == 1) return x.with_weak(false);
  Shape merged = x.shape();
  merged[axis] = checked_product(operation, merged[axis], count);
  // So few neighbours would not fill a vector, but interleaving whole vectors does.
  constexpr std::int64_t kMostInterleaved = 4;
  if (position == x.ndim() && count > 1 && count <= kMostInterleaved)
    return reshape(stack(std::vector(count, x), position), std::move(merged));
  Shape stretched = x.shape();
  stretched.insert(stretched.begin() + position, count);
  return reshape(broadcast_to(expand_dims(x, position), std::move(stretched)), std::move(merged));
}

Array repeat_unevenly(const Array& x, const std::vector<std::int64_t>& counts, int axis) {
  std::int64_t total = 0;
  for (const std::int64_t count : counts) {
    if (__builtin_add_overflow(total, checked_product("repeat", 1, count), &total)) {
      fail(ErrorKind::Value, "repeat: the counts add up to more than 63 bits");
    }
  }
  const Type type{DType::Int64, {total}};
  check_representable(type);
  Storage sources = Storage::allocate(type.bytes());
  auto* next = reinterpret_cast<std::int64_t*>(sources.data());
  for (std::int64_t i = 0; i < std::ssize(counts); ++i) next = std::fill_n(next, counts[i], i);
  return take(x, Array(graph::stored(type, std::move(sources))), axis, TakeMode::Clip);
}

Array roll_axis(const Array& x, int axis, std::int64_t shift) {
  const std::int64_t length = x.shape()[axis];
  if (length == 0) return x;
  const std::int64_t moved = (shift % length) + (shift % length < 0 ? length : 0);
  return concatenate(
      {slice_axis(x, axis, length - moved, moved), slice_axis(x, axis, 0, length - moved)}, axis);
}

Array roll_axis_by(const Array& x, int axis, const Array& shift) {
  const Array length = ops::constant(x.shape()[axis]);
  if (x.size() == 0) return x;
  const Array moved =
      remainder(shift.astype(is_signed(shift.dtype()) ? DType::Int64 : DType::UInt64), length);
  const Array sources = ops::positions(x.shape()[axis]) - moved.astype(DType::Int64);
  return take(x, where(sources < ops::constant(0), sources + length, sources), axis,
              TakeMode::Clip);
}

// Pairs the shifts with the axes. One of either goes with all of the other.
Array roll_axes(const Array& x, std::size_t shifts, const Axes& axes,
                FunctionRef<Array(const Array&, int axis, std::size_t shift)> roll_one) {
  const Dims listed = axes.listed.value_or(Dims{0});
  if (shifts != listed.size() && shifts != 1 && listed.size() != 1) {
    fail(ErrorKind::Value, "roll: ", shifts, " shifts do not match axes ", listed);
  }
  const ops::Composition composition;
  Array rolled = axes.listed ? x : ravel(x);
  for (std::size_t i = 0; i < (shifts == 1 ? listed.size() : shifts); ++i) {
    const int axis = ops::normalize_axis("roll", listed[i % listed.size()], rolled.ndim());
    rolled = roll_one(rolled, axis, i % shifts);
  }
  return composition.finish(reshape(rolled, x.shape()));
}

// One period of the endless sequence that padding along `axis` is cut from. It starts with `x`.
Array period(const Array& x, int axis, PadMode mode) {
  const std::int64_t length = x.shape()[axis];
  if (mode == PadMode::Symmetric) return concatenate({x, flip(x, axis)}, axis);
  if (mode == PadMode::Wrap || length <= 2) return x;
  return concatenate({x, slice_axis(x, axis, length - 2, length - 2, -1)}, axis);
}

// The `count` elements from position `start`, which is outside `x`.
Array border(const Array& x, int axis, std::int64_t start, std::int64_t count, PadMode mode,
             const Array& value) {
  Shape shape = x.shape();
  const std::int64_t length = std::exchange(shape[axis], count);
  if (mode == PadMode::Constant || count == 0) return full(std::move(shape), value, x.dtype());
  if (length == 0)
    fail(ErrorKind::Value, "pad: axis ", axis, " of shape ", x.shape(),
         " is empty, so only a constant can pad it");
  if (mode == PadMode::Edge)
    return broadcast_to(slice_axis(x, axis, start < 0 ? 0 : length - 1, 1), std::move(shape));
  const Array cycle = period(x, axis, mode);
  const std::int64_t cycle_length = cycle.shape()[axis];
  const std::int64_t first = ((start % cycle_length) + cycle_length) % cycle_length;
  return slice_axis(
      stretch("pad", cycle, axis, axis,
              (count / cycle_length) + (first + (count % cycle_length) > cycle_length ? 2 : 1)),
      axis, first, count);
}

void require_some(std::string_view operation, const std::vector<Array>& arrays) {
  if (arrays.empty()) fail(ErrorKind::Value, operation, ": needs at least one array");
}

}  // namespace

Array repeat(const Array& x, const Array& repeats, std::optional<int> axis) {
  if (repeats.size() > 0) ops::require_integers("repeat", "the counts", repeats);
  const ops::Composition composition;
  const auto [values, along] = ops::along_axis("repeat", x, axis);
  if (repeats.ndim() > 1 || (repeats.size() != 1 && repeats.size() != values.shape()[along])) {
    fail(ErrorKind::Value, "repeat: counts of shape ", repeats.shape(),
         " do not match an axis of length ", values.shape()[along]);
  }
  return composition.finish(
      repeats.size() == 1
          ? stretch("repeat", values, along, along + 1, repeats.item<std::int64_t>())
          : repeat_unevenly(values, repeats.to_vector<std::int64_t>(), along));
}

Array tile(const Array& x, const Dims& repeats) {
  const int count = static_cast<int>(repeats.size());
  const int rank = std::max(x.ndim(), count);
  const ops::Composition composition;
  Array tiled = reshape(x, concatenated(Shape(rank - x.ndim(), 1), x.shape()));
  for (int axis = rank - count; axis < rank; ++axis) {
    tiled = stretch("tile", tiled, axis, axis, repeats[axis - rank + count]);
  }
  return composition.finish(tiled);
}

Array roll(const Array& x, const Dims& shifts, const Axes& axes) {
  return roll_axes(x, shifts.size(), axes, [&](const Array& rolled, int axis, std::size_t shift) {
    return roll_axis(rolled, axis, shifts[shift]);
  });
}

Array roll_by(const Array& x, const Array& shifts, const Axes& axes) {
  ops::require_integers("roll", "the shifts", shifts);
  if (shifts.ndim() > 1) {
    fail(ErrorKind::Value, "roll: the shifts must be a number or a vector, not ", shifts.type());
  }
  const std::vector<Array> each = unstack(ravel(shifts));
  return roll_axes(x, each.size(), axes, [&](const Array& rolled, int axis, std::size_t shift) {
    return roll_axis_by(rolled, axis, each[shift]);
  });
}

Array pad(const Array& x, const std::vector<std::pair<std::int64_t, std::int64_t>>& widths,
          PadMode mode, const Array& constant_value) {
  if (widths.size() != 1 && std::ssize(widths) != x.ndim()) {
    fail(ErrorKind::Value, "pad: ", widths.size(), " pairs of widths do not match shape ",
         x.shape());
  }
  const ops::Composition composition;
  Array padded = x.with_weak(false);
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const auto [before, after] = widths[axis % widths.size()];
    if (before < 0 || after < 0)
      fail(ErrorKind::Value, "pad: widths must not be negative, and are ", Dims{before, after});
    padded = concatenate({border(padded, axis, -before, before, mode, constant_value), padded,
                          border(padded, axis, x.shape()[axis], after, mode, constant_value)},
                         axis);
  }
  return composition.finish(padded);
}

Array concatenate(const std::vector<Array>& arrays, std::optional<int> axis) {
  require_some("concatenate", arrays);
  const Array& first = arrays[0];
  if (axis && first.ndim() == 0)
    fail(ErrorKind::Value, "concatenate: scalars have no axis to join along. Use stack");
  const int along = axis ? ops::normalize_axis("concatenate", *axis, first.ndim()) : 0;
  const Dims others = other_axes(first.ndim(), {along});
  const DType dtype = result_type(arrays);
  graph::Nodes parts;
  for (const Array& x : arrays) {
    if (axis && (x.ndim() != first.ndim() ||
                 select_axes(x.shape(), others) != select_axes(first.shape(), others))) {
      fail(ErrorKind::Value, "concatenate: shapes ", first.shape(), " and ", x.shape(),
           " must be equal except on axis ", along);
    }
    graph::NodePtr part = ops::coerce("concatenate", x, dtype);
    if (!axis) part = graph::reshape(std::move(part), {x.size()});
    if (!parts.empty() && parts.back()->shape()[along] == 0) parts.pop_back();
    if (parts.empty() || part->shape()[along] > 0) parts.push_back(std::move(part));
  }
  return Array(graph::concatenate(std::move(parts), along));
}

Array stack(const std::vector<Array>& arrays, int axis) {
  require_some("stack", arrays);
  axis = ops::normalize_axis("stack", axis, arrays[0].ndim() + 1);
  const ops::Composition composition;
  std::vector<Array> parts;
  for (const Array& x : arrays) {
    if (x.shape() != arrays[0].shape()) {
      fail(ErrorKind::Value, "stack: all arrays must have the same shape, and two have ",
           arrays[0].shape(), " and ", x.shape());
    }
    parts.push_back(expand_dims(x, axis));
  }
  return composition.finish(concatenate(parts, axis));
}

std::vector<Array> unstack(const Array& x, int axis) {
  axis = ops::normalize_axis("unstack", axis, x.ndim());
  std::vector<Array> parts;
  parts.reserve(x.shape()[axis]);
  for (std::int64_t i = 0; i < x.shape()[axis]; ++i)
    parts.push_back(squeeze(slice_axis(x, axis, i, 1), axis));
  return parts;
}

std::vector<Array> split(const Array& x, std::int64_t parts, int axis) {
  const std::int64_t length = x.shape()[ops::normalize_axis("split", axis, x.ndim())];
  if (parts <= 0 || length % parts != 0) {
    fail(ErrorKind::Value, "split: an axis of length ", length, " does not divide into ", parts,
         " equal parts. Give the positions instead");
  }
  Dims positions;
  for (std::int64_t i = 1; i < parts; ++i) positions.push_back(length / parts * i);
  return split(x, positions, axis);
}

std::vector<Array> split(const Array& x, const Dims& positions, int axis) {
  Indices indices(ops::normalize_axis("split", axis, x.ndim()) + 1, Slice{});
  std::vector<Array> parts;
  Slice part;
  for (std::size_t i = 0; i <= positions.size(); ++i) {
    part = {part.stop, i < positions.size() ? std::optional(positions[i]) : std::nullopt};
    indices.back() = part;
    parts.push_back(index(x, indices));
  }
  return parts;
}

}  // namespace frit
