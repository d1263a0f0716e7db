#include "frit/indexing.h"

#include <algorithm>
#include <limits>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/creation.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "ops/core/at_once.h"
#include "ops/core/axes.h"
#include "ops/core/beside.h"
#include "ops/core/operands.h"
#include "ops/indexing/selection.h"
#include "ops/sorting/bisect.h"
#include "routines/searching.h"

namespace frit {
namespace {

using graph::NodePtr;
using ops::constant;
using ops::Reporting;

// Moves the first `count` axes behind the `behind` axes that follow them.
NodePtr move_leading(NodePtr x, int count, int behind) {
  Dims permutation = other_axes(x->type.rank(), {});
  std::rotate(permutation.begin(), permutation.begin() + count,
              permutation.begin() + count + behind);
  return graph::transpose(std::move(x), std::move(permutation));
}

Array gather_axis(const Array& x, const Array& positions, int axis) {
  const NodePtr picked = graph::gather(moveaxis(x, axis, 0).node(), {positions.node()});
  return Array(move_leading(picked, positions.ndim(), axis));
}

Array default_fill(DType dtype) {
  if (is_inexact(dtype)) return constant(std::numeric_limits<double>::quiet_NaN());
  return Array(graph::constant_bits(dtype, is_signed(dtype) ? lowest(dtype) : highest(dtype)));
}

Array take_or_fill(const Array& x, const Array& given, int axis, const Array& fill) {
  const std::int64_t length = x.shape()[axis];
  const Array positions = where(given < constant(0), given + constant(length), given);
  const Array inside = reshape(positions.astype(DType::UInt64) < constant(length),
                               concatenated(given.shape(), Shape(x.ndim() - 1 - axis, 1)));
  // An empty axis has no element to read in vain.
  Shape readable = x.shape();
  readable[axis] = 1;
  const Array picked = gather_axis(length == 0 ? zeros(readable, x.dtype()) : x, positions, axis);
  return where(inside, picked, asarray(fill, x.dtype()));
}

// The order of sorting, in which NaN comes last.
Array sorts_before(const Array& x, const Array& y) {
  if (!is_inexact(x.dtype()) && !is_inexact(y.dtype())) return x < y;
  if (!is_complex(x.dtype()) && !is_complex(y.dtype())) return (x < y) | (isnan(y) & ~isnan(x));
  // As `sort` has them: numbers first, then by the real part, then by the imaginary part.
  const auto by_parts = sorts_before(real(x), real(y)) |
                        (~sorts_before(real(y), real(x)) & sorts_before(imag(x), imag(y)));
  return where(isnan(x) == isnan(y), by_parts, isnan(y));
}

}  // namespace

Array index(const Array& x, const Indices& indices) {
  if (const Array* key = indices.size() == 1 ? std::get_if<Array>(indices.data()) : nullptr) {
    if (auto selected = ops::select_at_once(x, *key)) return *std::move(selected);
  }
  const ops::Composition composition;
  if (const std::optional<Shape> merged = ops::merged_by_mask(x.shape(), indices))
    return composition.finish(index(reshape(x, *merged), {ravel(std::get<Array>(indices[0]))}));
  const ops::Selection selection = ops::select(x.shape(), indices, Reporting::OnRead);
  NodePtr window = graph::slice(graph::reshape(x.node(), selection.source), selection.starts,
                                selection.steps, selection.lengths);
  if (selection.positions.empty()) {
    return composition.finish(Array(graph::reshape(std::move(window), selection.result_shape())));
  }
  const Dims order =
      concatenated(selection.indexed, other_axes(window->type.rank(), selection.indexed));
  window = graph::reshape(
      graph::transpose(std::move(window), order),
      select_axes(selection.lengths, concatenated(selection.indexed, selection.kept)));
  graph::Nodes positions;
  for (const Array& each : selection.positions)
    positions.push_back(graph::broadcast(each.node(), selection.picked));
  const int picked_rank = static_cast<int>(selection.picked.size());
  return composition.finish(Array(
      move_leading(graph::gather(std::move(window), positions), picked_rank, selection.picked_at)));
}

Array take(const Array& x, const Array& indices, std::optional<int> axis, TakeMode mode,
           const std::optional<Array>& fill_value) {
  if (indices.size() > 0 && indices.dtype() != DType::Bool)
    ops::require_integers("take", "the indices", indices);
  const ops::Composition composition;
  const auto [values, along] = ops::along_axis("take", x, axis);
  const std::int64_t length = values.shape()[along];
  Array positions = ops::as_positions(indices);
  if (mode == TakeMode::Fill) {
    return composition.finish(
        take_or_fill(values, positions, along, fill_value.value_or(default_fill(x.dtype()))));
  }
  if (mode == TakeMode::Raise || length == 0) {
    positions = ops::checked_positions("take", indices, along, length, Reporting::OnRead);
  } else if (mode == TakeMode::Wrap) {
    positions = remainder(indices.dtype() == DType::UInt64 ? indices : positions, constant(length))
                    .astype(DType::Int64);
  } else {
    // Gather would clamp by itself, but its transpose drops what is out of range.
    positions = clip(positions, constant(0), constant(length - 1));
  }
  return composition.finish(gather_axis(values, positions, along));
}

Array take_along_axis(const Array& x, const Array& indices, std::optional<int> axis) {
  const ops::Composition composition;
  const auto [values, along] = ops::along_axis("take_along_axis", x, axis);
  if (!is_integer(indices.dtype())) {
    fail(ErrorKind::Index, "take_along_axis: the indices must be of an integer type, not ",
         indices.dtype());
  }
  if (indices.ndim() != values.ndim()) {
    fail(ErrorKind::Value, "take_along_axis: indices of shape ", indices.shape(),
         " must have as many axes as the array of shape ", values.shape());
  }
  Shape shape = values.shape();
  shape[along] = 1;
  shape = ops::broadcast_shapes("take_along_axis", shape, indices.shape());
  graph::Nodes positions;
  for (int each = 0; each < values.ndim(); ++each) {
    const std::int64_t length = values.shape()[each];
    const Array along_each =
        each == along
            ? ops::checked_positions("take_along_axis", indices, along, length, Reporting::OnRead)
            : ops::positions(length, values.ndim() - 1 - each);
    positions.push_back(graph::broadcast(along_each.node(), shape));
  }
  return composition.finish(Array(graph::gather(values.node(), positions)));
}

Array segment_sum(const Array& x, const Array& ids, std::int64_t count) {
  ops::require_integers("segment_sum", "the ids", ids);
  if (count < 0 || ids.ndim() > x.ndim() ||
      !std::equal(ids.shape().begin(), ids.shape().end(), x.shape().begin())) {
    fail(ErrorKind::Value, "segment_sum: ids of shape ", ids.shape(),
         " cannot sort an array of shape ", x.shape(), " into ", count, " segments");
  }
  const ops::Composition composition;
  const Array values = x.astype(x.dtype() == DType::Bool ? DType::Int64 : x.dtype());
  Array totals = zeros(concatenated({count}, drop_leading(x.shape(), ids.ndim())), values.dtype());
  if (count == 0) return totals;
  return composition.finish(Array(graph::scatter(graph::Combine::Add, totals.node(), values.node(),
                                                 {ids.astype(DType::Int64).node()})));
}

std::vector<Array> nonzero(const Array& x) {
  if (x.ndim() == 0)
    fail(ErrorKind::Value, "nonzero: needs at least one axis. Reshape the scalar to (1,)");
  if (x.node()->abstract) {
    fail(ErrorKind::Tracer,
         "nonzero and boolean selection give a shape that depends on the values of a traced ",
         x.type(),
         ", but traced shapes are static. Use frit.where(mask, a, b), or select outside the traced "
         "function");
  }
  const std::shared_ptr<const void> elements = x.astype(DType::Bool).data();
  const auto* mask = static_cast<const std::byte*>(elements.get());
  const std::int64_t count = routines::count_true(mask, x.size());
  Storage storage = Storage::allocate(count * item_size(DType::Int64));
  routines::compact(mask, x.size(), nullptr, item_size(DType::Int64), storage.data());
  Array flat = ops::beside(x, Array(graph::stored({DType::Int64, {count}}, std::move(storage))));
  std::vector<Array> positions(x.ndim(), flat);
  for (int axis = x.ndim() - 1; axis > 0; --axis) {
    positions[axis] = remainder(flat, constant(x.shape()[axis]));
    flat = floor_divide(flat, constant(x.shape()[axis]));
  }
  positions[0] = flat;
  return positions;
}

Array searchsorted(const Array& sorted, const Array& values, Side side) {
  if (sorted.ndim() != 1)
    fail(ErrorKind::Value, "searchsorted: the sorted array must be a vector, and has shape ",
         sorted.shape());
  if (auto found = ops::search_at_once(sorted, values, side == Side::Right))
    return *std::move(found);
  const ops::Composition composition;
  const Array sought = values.with_weak(false);
  const auto goes_after = [&](const Array& count) {
    const Array last(graph::gather(sorted.node(), {(count - constant(1)).node()}));
    return side == Side::Left ? sorts_before(last, sought) : ~sorts_before(sought, last);
  };
  return composition.finish(ops::bisect(sorted.size(), {DType::Int64, values.shape()}, goes_after));
}

}  // namespace frit
