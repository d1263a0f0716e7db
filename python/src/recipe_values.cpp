// Reading and writing through each step of a recipe.
#include <algorithm>

#include "base/shape_math.h"
#include "frit/elementwise.h"
#include "frit/manipulation.h"
#include "frit/placing.h"
#include "frit/strided.h"
#include "graph/build.h"
#include "graph/complex.h"
#include "ops/core/operands.h"
#include "ops/indexing/selection.h"
#include "recipe.h"

namespace frit::python {
namespace {

using graph::NodePtr;

// A byte that is read as true keeps its value, unless it is set to false.
Array reinterpreted_back(const Array& source, const Array& value) {
  if (value.dtype() != DType::Bool) return view_as(value, source.dtype());
  const Array bytes = view_as(source, DType::UInt8);
  return view_as(where(equal(bytes.astype(DType::Bool), value), bytes, value.astype(DType::UInt8)),
                 source.dtype());
}

NodePtr along(std::int64_t start, std::int64_t step, const NodePtr& offset) {
  const Array distance = step == 1 ? Array(offset) : Array(offset) * ops::constant(step);
  return (start == 0 ? distance : distance + ops::constant(start)).node();
}

graph::Nodes before_subscript(const ops::Selection& selection, const graph::Nodes& position) {
  graph::Nodes outer;
  for (const std::int64_t start : selection.starts)
    outer.push_back(graph::constant(DType::Int64, start));
  for (std::size_t i = 0; i < selection.kept.size(); ++i) {
    const std::int64_t axis = selection.kept[i];
    outer[axis] = along(selection.starts[axis], selection.steps[axis], position[i]);
  }
  for (std::size_t i = 0; i < selection.indexed.size(); ++i)
    outer[selection.indexed[i]] = selection.positions[i].node();
  return outer;
}

graph::Nodes nodes_in(const Indices& positions) {
  graph::Nodes nodes;
  for (const Index& each : positions) nodes.push_back(std::get<Array>(each).node());
  return nodes;
}

graph::Nodes before_unit_axes_moved(const Shape& source, const Shape& result,
                                    const graph::Nodes& position) {
  graph::Nodes outer;
  for (std::size_t axis = 0; const std::int64_t length : source) {
    while (length != 1 && result[axis] == 1) ++axis;
    outer.push_back(length == 1 ? graph::constant(DType::Int64, 0) : position[axis++]);
  }
  return outer;
}

}  // namespace

NodePtr Recipe::apply(const Step& step, NodePtr x) {
  const Dims& dims = step.dims;
  switch (step.kind) {
    case Kind::Slice: return graph::slice(std::move(x), dims, step.steps, step.shape);
    case Kind::Transpose: return graph::transpose(std::move(x), dims);
    case Kind::Reshape: return graph::reshape(std::move(x), step.shape);
    case Kind::Broadcast: return graph::broadcast(std::move(x), step.shape);
    case Kind::Picks: return graph::gather(std::move(x), nodes_in(step.subscript.indices));
    case Kind::Real: return graph::parts(x).real;
    case Kind::Imaginary: return graph::parts(x).imag;
    case Kind::Subscript:
    case Kind::Diagonal:
    case Kind::Windows:
    case Kind::Strided:
    case Kind::Reinterpret: break;
  }
  // Later steps may keep only a little of the result, so none of it is computed yet.
  const ops::Composition composition;
  const Array source(std::move(x));
  if (step.kind == Kind::Subscript) return index(source, step.subscript.indices).node();
  if (step.kind == Kind::Reinterpret) return frit::view_as(source, step.dtype).node();
  if (step.kind == Kind::Windows) return frit::sliding_window_view(source, step.steps, dims).node();
  if (step.kind == Kind::Strided)
    return frit::as_strided(source, step.shape, step.steps, dims[0]).node();
  return frit::diagonal(source, dims[0], static_cast<int>(dims[1]), static_cast<int>(dims[2]))
      .node();
}

// `source`, with `value` in the place that the step reads.
NodePtr Recipe::undo(const Step& step, const NodePtr& source, NodePtr value) {
  switch (step.kind) {
    case Kind::Slice: return graph::update_slice(source, std::move(value), step.dims, step.steps);
    case Kind::Transpose: return graph::transpose(std::move(value), inverse(step.dims));
    case Kind::Reshape:
    case Kind::Broadcast: return graph::reshape(std::move(value), source->shape());
    case Kind::Real: return graph::pair(std::move(value), graph::parts(source).imag);
    case Kind::Imaginary: return graph::pair(graph::parts(source).real, std::move(value));
    case Kind::Subscript:
      return update(Array(source), step.subscript.indices, Array(std::move(value))).node();
    case Kind::Picks:
      return graph::scatter(graph::Combine::Replace, source, std::move(value),
                            nodes_in(step.subscript.indices));
    case Kind::Reinterpret:
      return reinterpreted_back(Array(source), Array(std::move(value))).node();
    case Kind::Diagonal:
    case Kind::Windows:
    case Kind::Strided: break;
  }
  const std::int64_t size = source->type.size();
  const NodePtr positions = apply(step, graph::reshape(graph::iota(size), source->shape()));
  return graph::reshape(graph::scatter(graph::Combine::Replace, graph::reshape(source, {size}),
                                       std::move(value), {positions}),
                        source->shape());
}

std::optional<graph::Nodes> Recipe::position_in(const Shape& parent, graph::Nodes position) const {
  const auto is_simple = [](const Step& each) {
    return each.kind <= Kind::Reshape || each.kind == Kind::Subscript;
  };
  if (!std::ranges::all_of(steps_, is_simple)) return std::nullopt;
  for (std::size_t i = steps_.size(); i-- > 0;) {
    const Step& step = steps_[i];
    const Shape& source = i == 0 ? parent : steps_[i - 1].shape;
    graph::Nodes outer;
    if (step.kind == Kind::Slice) {
      for (std::size_t axis = 0; axis < source.size(); ++axis)
        outer.push_back(along(step.dims[axis], step.steps[axis], position[axis]));
    } else if (step.kind == Kind::Transpose) {
      for (const std::int64_t axis : inverse(step.dims)) outer.push_back(position[axis]);
    } else if (step.kind == Kind::Subscript) {
      outer = before_subscript(ops::select(source, step.subscript.indices, ops::Reporting::OnRead),
                               position);
      if (outer.size() != source.size()) return std::nullopt;
    } else {
      if (!only_moves_unit_axes(source, step.shape)) return std::nullopt;
      outer = before_unit_axes_moved(source, step.shape, position);
    }
    position = std::move(outer);
  }
  return position;
}

NodePtr Recipe::read(NodePtr parent) const {
  for (const Step& step : steps_) parent = apply(step, std::move(parent));
  return parent;
}

NodePtr Recipe::write(NodePtr parent, NodePtr value) const {
  graph::Nodes inputs = {std::move(parent)};
  for (std::size_t i = 0; i + 1 < steps_.size(); ++i) {
    inputs.push_back(apply(steps_[i], inputs.back()));
  }
  for (std::size_t i = steps_.size(); i-- > 0;)
    value = undo(steps_[i], inputs[i], std::move(value));
  return value;
}

}  // namespace frit::python
