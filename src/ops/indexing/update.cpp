#include <algorithm>

#include "base/fail.h"
#include "base/shape_math.h"
#include "frit/elementwise.h"
#include "frit/indexing.h"
#include "frit/manipulation.h"
#include "graph/trace.h"
#include "ops/core/axes.h"
#include "ops/core/operands.h"
#include "ops/indexing/selection.h"
#include "ops/mathematical/accumulate.h"

namespace frit {
namespace {

using graph::Combine;
using graph::NodePtr;
using ops::constant;
using ops::Selection;

Combine combine_of(Update how) {
  switch (how) {
    case Update::Set: break;
    case Update::Add: return Combine::Add;
    case Update::Multiply: return Combine::Multiply;
    case Update::Min: return Combine::Minimum;
    case Update::Max: return Combine::Maximum;
  }
  return Combine::Replace;
}

NodePtr combined(Combine combine, NodePtr old, NodePtr values) {
  if (combine == Combine::Replace) return values;
  return ops::record("update", graph::scalar_op(combine), {std::move(old), std::move(values)})
      .node();
}

NodePtr fit_values(NodePtr values, const Shape& shape) {
  Shape given = values->shape();
  while (given.size() > shape.size() && given[0] == 1) given.erase(given.begin());
  if (!ops::broadcasts_to(given, shape)) {
    fail(ErrorKind::Value, "update: could not broadcast values of shape ", values->shape(),
         " into the selected shape ", shape);
  }
  return graph::broadcast(graph::reshape(std::move(values), std::move(given)), shape);
}

NodePtr update_window(Combine combine, const NodePtr& source, const Selection& selection,
                      NodePtr values) {
  values = graph::reshape(std::move(values), selection.lengths);
  if (combine != Combine::Replace) {
    values = combined(combine,
                      graph::slice(source, selection.starts, selection.steps, selection.lengths),
                      std::move(values));
  }
  return graph::update_slice(source, std::move(values), selection.starts, selection.steps);
}

// The position along `axis` of the source, for each element of the result's first `rank` axes.
Array positions_along(const Selection& selection, std::int64_t axis, int rank) {
  const int picked_rank = static_cast<int>(selection.picked.size());
  if (const auto* indexed = std::ranges::find(selection.indexed, axis);
      indexed != selection.indexed.end()) {
    const Array& positions = selection.positions[indexed - selection.indexed.begin()];
    return reshape(positions, concatenated(positions.shape(),
                                           Shape(rank - selection.picked_at - picked_rank, 1)));
  }
  Array start = selection.starts[axis];
  const auto* kept = std::ranges::find(selection.kept, axis);
  if (kept == selection.kept.end()) return start;
  int place = static_cast<int>(kept - selection.kept.begin());
  if (place >= selection.picked_at) place += picked_rank;
  return (ops::positions(selection.lengths[axis], rank - 1 - place) *
          constant(selection.steps[axis])) +
         start;
}

// Slices become positions too. The scatter then works on the array itself and not on a view of it,
// so it can be done in place, at a cost that depends on the update alone.
NodePtr update_positions(Combine combine, const NodePtr& source, const Selection& selection,
                         const NodePtr& values) {
  std::int64_t count = source->type.rank();
  const auto is_whole = [&](std::int64_t axis) {
    return selection.lengths[axis] == selection.source[axis] && selection.steps[axis] == 1 &&
           std::ranges::find(selection.kept, axis) != selection.kept.end();
  };
  while (is_whole(count - 1)) --count;
  const int rank = values->type.rank() - static_cast<int>(source->type.rank() - count);
  const Shape shape(values->shape().begin(), values->shape().begin() + rank);
  graph::Nodes positions;
  for (std::int64_t axis = 0; axis < count; ++axis) {
    positions.push_back(graph::broadcast(positions_along(selection, axis, rank).node(), shape));
  }
  return graph::scatter(combine, source, values, positions);
}

// Writing one value under one mask needs no positions, so the mask can stay pending or traced.
std::optional<Array> update_under_mask(Combine combine, const Array& x, const Indices& indices,
                                       const NodePtr& value) {
  const auto is_array = [](const Index& index) { return std::holds_alternative<Array>(index); };
  if (value->type.size() != 1 || std::ranges::count_if(indices, is_array) != 1) return std::nullopt;
  const auto entry = std::ranges::find_if(indices, is_array);
  const Array* mask = ops::as_mask(*entry);
  const int spare = x.ndim() - ops::consumed_axes(indices);
  if (mask == nullptr || spare < 0) return std::nullopt;

  Indices window(indices.begin(), entry);
  int first_axis = 0;
  for (const Index& index : window) {
    if (std::holds_alternative<Ellipsis>(index)) first_axis += spare;
    if (std::holds_alternative<Slice>(index) || std::holds_alternative<NewAxis>(index))
      ++first_axis;
  }
  window.insert(window.end(), mask->ndim(), Slice{});
  window.insert(window.end(), entry + 1, indices.end());
  const Array old = index(x, window);
  if (!std::equal(mask->shape().begin(), mask->shape().end(), old.shape().begin() + first_axis))
    return std::nullopt;
  const Array aligned =
      reshape(*mask, concatenated(mask->shape(), Shape(old.ndim() - first_axis - mask->ndim(), 1)));
  return update(
      x, window,
      where(aligned, Array(combined(combine, old.node(), graph::reshape(value, {}))), old));
}

}  // namespace

Array update(const Array& x, const Indices& indices, const Array& values, Update how) {
  const ops::Composition composition;
  const Combine combine = ops::combine_for(combine_of(how), x.dtype());
  NodePtr converted = ops::coerce("update", values, x.dtype());
  if (const auto masked = update_under_mask(combine, x, indices, converted))
    return composition.finish(*masked);

  if (const std::optional<Shape> merged = ops::merged_by_mask(x.shape(), indices)) {
    const Array mask = ravel(std::get<Array>(indices[0]));
    return composition.finish(reshape(update(reshape(x, *merged), {mask}, values, how), x.shape()));
  }

  const bool is_traced = graph::Trace::current() != nullptr;
  const Selection selection =
      ops::select(x.shape(), indices, is_traced ? ops::Reporting::OnRead : ops::Reporting::AtCall);
  converted = fit_values(std::move(converted), selection.result_shape());
  const NodePtr source = graph::reshape(x.node(), selection.source);
  NodePtr updated = selection.positions.empty()
                        ? update_window(combine, source, selection, std::move(converted))
                        : update_positions(combine, source, selection, converted);
  return composition.finish(Array(graph::reshape(std::move(updated), x.shape())));
}

}  // namespace frit
