#include "frit/assembly.h"

#include <algorithm>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "frit/sorting.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"

namespace frit {
namespace {

using ops::constant;

std::vector<Array> each(std::vector<Array> arrays, Array (*change)(const Array&)) {
  for (Array& array : arrays) array = change(array);
  return arrays;
}

Array as_columns(const Array& x) { return x.ndim() < 2 ? reshape(asarray(x), {x.size(), 1}) : x; }

// The positions counted from the front. `last` is the greatest that is allowed.
std::vector<std::int64_t> read_positions(std::string_view operation, const Array& positions,
                                         std::int64_t length, std::int64_t last) {
  if (positions.size() > 0) ops::require_integers(operation, "the positions", positions);
  std::vector<std::int64_t> result = positions.to_vector<std::int64_t>();
  for (std::int64_t& position : result) {
    if (position < -length || position > last) {
      fail(ErrorKind::Index, operation, ": position ", position,
           " is out of bounds for an axis of length ", length);
    }
    if (position < 0) position += length;
  }
  return result;
}

// The same for traced positions, as a vector. One out of bounds is an error when the result is
// read.
Array traced_positions(std::string_view operation, const Array& positions, std::int64_t length,
                       std::int64_t last) {
  ops::require_integers(operation, "the positions", positions);
  const Array given = ravel(asarray(positions)).astype(DType::Int64);
  return ops::checked(
      where(given < constant(0), given + constant(length), given),
      (given < constant(-length)) | (given > constant(last)),
      {ErrorKind::Index,
       concat(operation, ": position {} is out of bounds for an axis of length ", length)},
      given);
}

// For each element of the result, where it is among the old elements followed by the new ones.
Array merged_order(const Array& positions, std::int64_t length) {
  return argsort(
      concatenate({(ops::positions(length) * constant(2)) + constant(1), positions * constant(2)}));
}

}  // namespace

Array atleast_1d(const Array& x) { return x.ndim() >= 1 ? x : reshape(asarray(x), {1}); }

Array atleast_2d(const Array& x) { return x.ndim() >= 2 ? x : reshape(asarray(x), {1, x.size()}); }

Array atleast_3d(const Array& x) { return x.ndim() >= 3 ? x : expand_dims(atleast_2d(x), -1); }

Array vstack(const std::vector<Array>& arrays) { return concatenate(each(arrays, atleast_2d), 0); }

Array hstack(const std::vector<Array>& arrays) {
  return concatenate(each(arrays, atleast_1d), !arrays.empty() && arrays[0].ndim() > 1 ? 1 : 0);
}

Array dstack(const std::vector<Array>& arrays) { return concatenate(each(arrays, atleast_3d), 2); }

Array column_stack(const std::vector<Array>& arrays) {
  return concatenate(each(arrays, as_columns), 1);
}

std::vector<Array> array_split(const Array& x, std::int64_t parts, int axis) {
  if (parts <= 0) fail(ErrorKind::Value, "array_split: cannot make ", parts, " parts");
  const std::int64_t length = x.shape()[ops::normalize_axis("array_split", axis, x.ndim())];
  Dims cuts;
  for (std::int64_t part = 1; part < parts; ++part) {
    cuts.push_back((part * (length / parts)) + std::min(part, length % parts));
  }
  return split(x, cuts, axis);
}

Array flipud(const Array& x) { return flip(x, ops::normalize_axis("flipud", 0, x.ndim())); }

Array fliplr(const Array& x) { return flip(x, ops::normalize_axis("fliplr", 1, x.ndim())); }

Array rot90(const Array& x, int k, const Dims& axes) {
  if (axes.size() != 2) fail(ErrorKind::Value, "rot90: needs two axes, not ", axes);
  const Dims plane = ops::normalize_axes("rot90", axes, x.ndim());
  const int first = static_cast<int>(plane[0]);
  const int second = static_cast<int>(plane[1]);
  const int quarters = ((k % 4) + 4) % 4;
  if (quarters == 0) return x;
  if (quarters == 2) return flip(x, plane);
  return swapaxes(flip(x, quarters == 1 ? second : first), first, second);
}

Array append(const Array& x, const Array& values, std::optional<int> axis) {
  return concatenate({asarray(x), asarray(values)}, axis);
}

Array insert(const Array& x, const Array& positions, const Array& values, std::optional<int> axis) {
  if (positions.ndim() > 1) {
    fail(ErrorKind::Value, "insert: the positions must be a vector, not ", positions.type());
  }
  if (positions.dtype() == DType::Bool && positions.ndim() == 1) {
    return insert(x, nonzero(positions)[0], values, axis);
  }
  const ops::Composition composition;
  const auto [old, along] = ops::along_axis("insert", x, axis);
  const std::int64_t length = old.shape()[along];

  Array added = asarray(values, x.dtype());
  while (added.ndim() < old.ndim()) added = expand_dims(added, 0);
  // A single position takes whole slices, which the values list along their first axis.
  if (positions.ndim() == 0) added = moveaxis(added, 0, along);
  Shape shape = old.shape();
  shape[along] = positions.size() == 1 ? added.shape()[along] : positions.size();
  added = broadcast_to(added, shape);

  const auto known = [&] { return read_positions("insert", positions, length, length); };
  const bool is_traced = positions.node()->abstract;
  if (positions.size() == 1 && !is_traced) {
    const std::vector<Array> halves = split(old, Dims{known()[0]}, along);
    return composition.finish(concatenate({halves[0], added, halves[1]}, along));
  }
  const Array places =
      is_traced ? traced_positions("insert", positions, length, length) : asarray(known());
  const Array order = merged_order(broadcast_to(places, {shape[along]}), length);
  return composition.finish(take(concatenate({old, added}, along), order, along));
}

Array erase(const Array& x, const Array& positions, std::optional<int> axis) {
  const auto [old, along] = ops::along_axis("delete", x, axis);
  const std::int64_t length = old.shape()[along];
  if (positions.dtype() == DType::Bool && positions.shape() != Shape{length}) {
    fail(ErrorKind::Value, "delete: a mask of shape ", positions.shape(),
         " does not fit an axis of length ", length);
  }
  if (positions.node()->abstract && positions.size() == 1 && is_integer(positions.dtype()) &&
      length > 0) {
    const Array kept = ops::positions(length - 1);
    return take(old, kept + (kept >= traced_positions("delete", positions, length, length - 1)),
                along);
  }
  if (positions.size() == 1 && is_integer(positions.dtype())) {
    const std::int64_t position = read_positions("delete", positions, length, length - 1)[0];
    const std::vector<Array> parts = split(old, Dims{position, position + 1}, along);
    return concatenate({parts[0], parts[2]}, along);
  }
  const Array dropped =
      positions.dtype() == DType::Bool
          ? positions
          : update(zeros({length}, DType::Bool),
                   {asarray(read_positions("delete", positions, length, length - 1))}, true);
  return take(old, nonzero(~dropped)[0], along);
}

}  // namespace frit
