// Building a recipe. recipe_layout.cpp and recipe_values.cpp follow one.
#include "recipe.h"

#include <algorithm>

#include "base/fail.h"
#include "base/shape_math.h"
#include "graph/complex.h"
#include "ops/core/axes.h"

namespace frit::python {
namespace {

using graph::NodePtr;
using graph::Primitive;

bool is_same_index(const Index& first, const Index& second) {
  if (first.index() != second.index()) return false;
  if (const auto* array = std::get_if<Array>(&first))
    return array->node() == std::get<Array>(second).node();
  if (const auto* slice = std::get_if<Slice>(&first)) {
    const auto& [start, stop, step] = std::get<Slice>(second);
    return slice->start == start && slice->stop == stop && slice->step == step;
  }
  const auto* position = std::get_if<std::int64_t>(&first);
  return position == nullptr || *position == std::get<std::int64_t>(second);
}

}  // namespace

NodePtr Recipe::probe(Type type) {
  if (is_complex(type.dtype)) {
    type.dtype = real_dtype(type.dtype);
    return graph::pair(probe(type), probe(type));
  }
  return std::make_shared<graph::Node>(graph::Operation{}, std::move(type), graph::Nodes{});
}

Recipe Recipe::of_one_step(const Type& parent, Step step) {
  step.shape = apply(step, probe(parent))->shape();
  Recipe recipe;
  recipe.steps_.push_back(std::move(step));
  return recipe;
}

Recipe Recipe::diagonal(const Type& parent, std::int64_t offset, int axis1, int axis2) {
  if (parent.rank() < 2)
    fail(ErrorKind::Value, "diagonal: needs at least two axes, and got shape ", parent.shape);
  const Dims axes = ops::normalize_axes("diagonal", {axis1, axis2}, parent.rank());
  const std::int64_t rows = parent.shape[axes[0]];
  const std::int64_t columns = parent.shape[axes[1]];
  offset = std::clamp(offset, -rows, columns);
  Shape shape = select_axes(parent.shape, other_axes(parent.rank(), axes));
  shape.push_back(offset < 0 ? std::min(rows + offset, columns) : std::min(rows, columns - offset));
  Recipe recipe;
  recipe.steps_.push_back(
      {.kind = Kind::Diagonal, .dims = {offset, axes[0], axes[1]}, .shape = std::move(shape)});
  recipe.make_read_only();
  return recipe;
}

Recipe Recipe::sliding_window_view(const Type& parent, const Shape& window, const Axes& axes) {
  Dims listed = axes.listed.value_or(other_axes(parent.rank(), {}));
  for (std::int64_t& axis : listed)
    axis = ops::normalize_axis("sliding_window_view", axis, parent.rank());
  return of_one_step(parent, {.kind = Kind::Windows, .dims = std::move(listed), .steps = window});
}

Recipe Recipe::as_strided(const Type& parent, const Shape& shape, const Dims& strides,
                          std::int64_t offset) {
  return of_one_step(parent,
                     {.kind = Kind::Strided, .dims = {offset}, .steps = strides, .shape = shape});
}

Recipe Recipe::view_as(const Type& parent, DType dtype) {
  if (dtype == parent.dtype) return {};
  return of_one_step(parent, {.kind = Kind::Reinterpret, .dtype = dtype});
}

bool Recipe::extend(const NodePtr& probe, const NodePtr& result) {
  if (!is_complex(probe->dtype())) return append_chain(probe, result);
  const graph::Parts whole = graph::parts(probe);
  if (is_complex(result->dtype())) {
    const graph::Parts selected = graph::parts(result);
    Recipe of_imag = *this;
    return append_chain(whole.real, selected.real) &&
           of_imag.append_chain(whole.imag, selected.imag) && of_imag == *this;
  }
  const bool is_real = append_chain(whole.real, result);
  append({.kind = is_real ? Kind::Real : Kind::Imaginary});
  return is_real || append_chain(whole.imag, result);
}

void Recipe::extend(const Indices& indices, const Shape& shape) {
  steps_.push_back({.kind = Kind::Subscript, .shape = shape, .subscript = {indices}});
}

void Recipe::extend(const Shape& source, const Indices& positions, const Dims& axes,
                    const Dims& steps) {
  const Shape shape =
      concatenated(std::get<Array>(positions[0]).shape(), drop_leading(source, positions.size()));
  steps_.push_back({.kind = Kind::Picks,
                    .dims = axes,
                    .steps = steps,
                    .shape = shape,
                    .subscript = {positions}});
}

void Recipe::extend(const Recipe& inner) {
  for (const Step& step : inner.steps_) append(Step(step));
  is_read_only_ |= inner.is_read_only_;
}

// A step is shorter than its axis, so a stride belongs to the outermost axis that is no wider.
void Recipe::extend_to_box(const Shape& whole, const Layout& of_whole, const Shape& box,
                           const Layout& of_box) {
  const Dims& strides = of_whole.strides;
  Step slice{.kind = Kind::Slice, .steps = Dims(whole.size(), 1), .shape = Dims(whole.size(), 1)};
  const std::int64_t offset = of_box.offset - of_whole.offset;
  for (std::size_t axis = 0; axis < whole.size(); ++axis)
    slice.dims.push_back(whole[axis] == 1 ? 0 : offset / strides[axis] % whole[axis]);
  Dims order;
  for (std::size_t own = 0; own < box.size(); ++own) {
    if (box[own] == 1) continue;
    const auto width = [&](std::int64_t axis) {
      return whole[axis] > 1 && strides[axis] <= std::abs(of_box.strides[own]) ? strides[axis] : 0;
    };
    const std::int64_t axis =
        std::ranges::max(other_axes(static_cast<int>(whole.size()), {}), {}, width);
    slice.steps[axis] = of_box.strides[own] / strides[axis];
    slice.shape[axis] = box[own];
    order.push_back(axis);
  }
  Shape shape = slice.shape;
  if (shape != whole || slice.steps != Dims(whole.size(), 1)) append(std::move(slice));
  if (!std::ranges::is_sorted(order)) {
    order = concatenated(order, other_axes(static_cast<int>(whole.size()), order));
    shape = select_axes(shape, order);
    append({.kind = Kind::Transpose, .dims = std::move(order), .shape = shape});
  }
  if (shape != box) append({.kind = Kind::Reshape, .shape = box});
}

bool Recipe::has_traced_positions() const {
  return std::ranges::any_of(steps_,
                             [](const Step& each) { return !each.subscript.indices.empty(); });
}

Type Recipe::type(Type parent) const {
  for (const Step& step : steps_) {
    if (step.kind == Kind::Reinterpret) parent.dtype = step.dtype;
    if (step.is_part()) {
      parent.dtype = real_dtype(parent.dtype);
    } else {
      parent.shape = step.shape;
    }
  }
  return parent;
}

bool Recipe::Subscript::operator==(const Subscript& other) const {
  return std::ranges::equal(indices, other.indices, is_same_index);
}

// The same subscript, with a number in the place of each traced integer.
Recipe Recipe::at_positions(const Subscript& subscript, const Shape& source,
                            TracedPositions positions) {
  Indices basic = subscript.indices;
  for (Index& each : basic) {
    if (const auto* traced = std::get_if<Array>(&each))
      each = positions == TracedPositions::Read ? traced->item<std::int64_t>() : 0;
  }
  const Array whole(probe({.dtype = DType::Bool, .shape = source}));
  Recipe recipe;
  ensure(recipe.append_chain(whole.node(), index(whole, basic).node()),
         "a subscript is not a view");
  return recipe;
}

bool Recipe::append_chain(const NodePtr& probe, const NodePtr& result) {
  SmallVector<const graph::Node*, 4> chain;
  for (const graph::Node* node = result.get(); node != probe.get();) {
    if (!is_view(node->primitive()) || node->is_stored()) return false;
    chain.push_back(node);
    node = node->operands[0].get();
  }
  for (; !chain.empty(); chain.pop_back()) {
    const graph::Node& node = *chain.back();
    Step step{.kind = Kind::Reshape, .shape = node.shape()};
    if (node.primitive() == Primitive::Transpose) {
      step.kind = Kind::Transpose;
      step.dims = node.operation.axes();
    }
    if (node.primitive() == Primitive::Broadcast) step.kind = Kind::Broadcast;
    if (node.primitive() == Primitive::Slice) {
      step.kind = Kind::Slice;
      step.dims = node.operation.window().starts();
      step.steps = node.operation.window().steps();
    }
    append(std::move(step));
  }
  return true;
}

void Recipe::append(Step&& step) {
  // Most views have one or two steps.
  steps_.reserve(2);
  is_read_only_ |= step.kind == Kind::Broadcast;
  if (step.is_part()) {
    // A part is taken as early as can be, so that a write leaves the other one alone.
    const auto last =
        std::ranges::find(steps_.rbegin(), steps_.rend(), Kind::Reinterpret, &Step::kind);
    steps_.insert(last.base(), std::move(step));
  } else if (step.kind == Kind::Slice) {
    append_slice(std::move(step));
  } else {
    merge(std::move(step));
  }
}

// Steps of one kind merge, so that `x = x[1:]` in a loop keeps a short recipe.
void Recipe::merge(Step&& step) {
  if (steps_.empty() || steps_.back().kind != step.kind || step.kind > Kind::Broadcast) {
    steps_.push_back(std::move(step));
    return;
  }
  if (step.kind == Kind::Transpose) step.dims = select_axes(steps_.back().dims, step.dims);
  if (step.kind == Kind::Slice) {
    const Step& outer = steps_.back();
    for (std::size_t axis = 0; axis < step.shape.size(); ++axis) {
      const std::int64_t length = step.shape[axis];
      step.dims[axis] = length == 0 ? 0 : outer.dims[axis] + (step.dims[axis] * outer.steps[axis]);
      step.steps[axis] = length <= 1 ? 1 : step.steps[axis] * outer.steps[axis];
    }
  }
  steps_.back() = std::move(step);
}

// A slice moves ahead of a transpose, so that a write transposes only what it changes.
void Recipe::append_slice(Step&& slice) {
  if (steps_.empty() || steps_.back().kind != Kind::Transpose) {
    merge(std::move(slice));
    return;
  }
  Step transpose = std::move(steps_.back());
  steps_.pop_back();
  transpose.shape = slice.shape;
  const Dims back = inverse(transpose.dims);
  merge({Kind::Slice, select_axes(slice.dims, back), select_axes(slice.steps, back),
         select_axes(slice.shape, back)});
  steps_.push_back(std::move(transpose));
}

}  // namespace frit::python
